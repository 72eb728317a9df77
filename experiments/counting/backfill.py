"""Fills in a metric that was added after the start, from the stored events."""

from experiments.changes import mark_results_due
from experiments.counting.inbox import SLICE
from experiments.counting.paging import units_after
from experiments.counting.settlement import Settlement, counting_lock
from experiments.locks import writing
from experiments.models import Backfill


def backfill_slice() -> bool:
    """Returns whether there was work."""
    with counting_lock():
        backfill = Backfill.objects.select_related("experiment").order_by("id").first()
        if backfill is None:
            return False
        units = units_after(backfill.experiment_id, backfill.after, SLICE)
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
