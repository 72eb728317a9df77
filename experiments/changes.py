"""The change log, which every API process polls."""

from collections.abc import Iterable

from django.db.models import F, Value
from django.db.models.functions import Coalesce, Least

from experiments import clock
from experiments.locks import hold_until_commit
from experiments.models import Change, Results

KEPT_FOR = 10 * clock.MINUTE


def publish(
    project_id: int, *, experiment_id: int | None = None, units: Iterable[str] = ()
) -> None:
    """Call last in the transaction that makes the change.

    The lock makes ids grow in the order of commits, so a reader can ask for those above its last.
    """
    hold_until_commit("changes")
    Change.objects.create(
        project_id=project_id, experiment_id=experiment_id, units=list(units), at=clock.now()
    )


def mark_results_due(experiment_ids: Iterable[int]) -> None:
    now = Value(clock.now())
    Results.objects.filter(experiment_id__in=list(experiment_ids)).update(
        revision=F("revision") + 1, due_at=Least(Coalesce("due_at", now), now)
    )
