"""Fills in a metric that was added after the start, from the stored events."""

from experiments import storage
from experiments.changes import mark_results_due
from experiments.counting.inbox import SLICE
from experiments.counting.settlement import Settlement, counting_lock
from experiments.locks import reading, writing
from experiments.models import Assignment, Backfill

NEXT_ASSIGNMENTS = (
    f"(SELECT * FROM {Assignment._meta.db_table} WHERE experiment_id = %s AND id > %s"
    " ORDER BY experiment_id, id LIMIT %s) AS chunk"
)
"""A source that takes an experiment's id, the last id done, and how many to give."""


def backfill_slice() -> bool:
    """Returns whether there was work."""
    with counting_lock():
        backfill = Backfill.objects.select_related("experiment").order_by("id").first()
        if backfill is None:
            return False
        place = backfill.experiment_id, backfill.after, SLICE
        with reading():
            storage.page_by_index()
            units = dict(storage.select(tuple[int, str], ["id", "unit"], NEXT_ASSIGNMENTS, *place))
        settlement = Settlement(backfill.experiment.project_id)
        settlement.settle(set(units.values()), [backfill.experiment_id])
        with writing():
            progress = Backfill.objects.filter(id=backfill.id)
            if units:
                progress.update(after=max(units))
            else:
                progress.delete()
                mark_results_due([backfill.experiment_id])
            settlement.write()
    return True
