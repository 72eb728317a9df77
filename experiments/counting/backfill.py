"""Fills in a metric that was added after the start, from the stored events."""

from experiments import storage
from experiments.changes import mark_results_due
from experiments.counting.inbox import SLICE
from experiments.counting.settlement import Settlement, counting_lock
from experiments.locks import writing
from experiments.models import Assignment, Backfill
from experiments.rows import AssignmentRow


def assignments_after(experiment_id: int, after: int, limit: int) -> list[AssignmentRow]:
    source = (
        f"(SELECT * FROM {Assignment._meta.db_table} WHERE experiment_id = %s AND id > %s"
        " ORDER BY experiment_id, id LIMIT %s) AS chunk"
    )
    columns = AssignmentRow.__struct_fields__
    return storage.select(AssignmentRow, columns, source, experiment_id, after, limit)


def backfill_slice() -> bool:
    """Returns whether there was work."""
    with counting_lock():
        backfill = Backfill.objects.select_related("experiment").order_by("id").first()
        if backfill is None:
            return False
        assignments = assignments_after(backfill.experiment_id, backfill.after, SLICE)
        settlement = Settlement(backfill.experiment.project_id)
        settlement.settle({each.unit for each in assignments}, [backfill.experiment_id])
        with writing():
            progress = Backfill.objects.filter(id=backfill.id)
            if assignments:
                progress.update(after=max(assignment.id for assignment in assignments))
            else:
                progress.delete()
                mark_results_due([backfill.experiment_id])
            settlement.write()
    return True
