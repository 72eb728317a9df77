"""The jobs: plain functions that are safe to run twice, or at once in several processes.

Each returns whether it left work undone.
"""

import logging
from time import monotonic

from django.db import InterfaceError, OperationalError

from experiments import changes, clock
from experiments.counting import inbox
from experiments.counting.backfill import backfill_slice
from experiments.counting.recount import recount_marked
from experiments.counting.thinning import thin
from experiments.locks import exclusive, writing
from experiments.models import Change, Results, Sighting
from experiments.results.refresh import batches, refresh
from experiments.services import automation

logger = logging.getLogger(__name__)

_TURN_SECONDS = 0.5
_RETRY_AFTER = clock.MINUTE
_SIGHTINGS_KEPT = 2000


def tick() -> bool:
    """Counts new facts, then analyses what changed. Each gets a turn, so neither starves."""
    with exclusive("tick", wait=False) as taken:
        if not taken:
            return False
        unfinished = [_count(), backfill_slice()]
        automation.follow_schedules()
        return _analyse() or any(unfinished)


def tidy() -> bool:
    with exclusive("tidy", wait=False) as taken:
        if taken:
            recount_marked()
            _forget()
    return False


def _count() -> bool:
    deadline = monotonic() + _TURN_SECONDS
    while inbox.count_oldest():
        if monotonic() > deadline:
            return True
    return False


def _analyse() -> bool:
    deadline = monotonic() + _TURN_SECONDS
    due = Results.objects.filter(due_at__lte=clock.now()).order_by("due_at")
    for batch in batches(due.values_list("experiment", flat=True)):
        if monotonic() > deadline:
            return True
        _refresh(batch)
    return False


def _refresh(experiment_ids: list[int]) -> None:
    try:
        for experiment, results in refresh(experiment_ids):
            automation.act_on(experiment, results)
            thin(experiment)
    except OperationalError, InterfaceError:
        raise
    except Exception:
        if len(experiment_ids) > 1:
            # One experiment must not hold up the others.
            for experiment_id in experiment_ids:
                _refresh([experiment_id])
            return
        logger.exception("Experiment %d could not be analysed.", *experiment_ids)
        with writing():
            Results.objects.filter(pk__in=experiment_ids).update(due_at=clock.now() + _RETRY_AFTER)


def _forget() -> None:
    old_changes = Change.objects.filter(at__lt=clock.now() - changes.KEPT_FOR)
    newest = Sighting.objects.order_by("-id").values_list("id", flat=True).first() or 0
    old_sightings = Sighting.objects.filter(id__lte=newest - _SIGHTINGS_KEPT)
    old_sightings |= Sighting.objects.filter(at__lt=clock.now() - clock.DAY)
    for rows in (old_changes, old_sightings):
        if rows.exists():
            with writing():
                rows.delete()
