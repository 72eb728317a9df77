"""Deletes the facts that a project no longer keeps. Results stay: the tallies become the record."""

from itertools import takewhile

from django.core.cache import cache
from django.db.models import F, Min, Model

from experiments import changes, clock, limits, storage
from experiments.counting.events import Wanted, events_of
from experiments.counting.inbox import waiting_since
from experiments.counting.outcomes import GRACE
from experiments.counting.paging import units_after
from experiments.counting.settlement import counting_lock
from experiments.locks import exclusive, writing
from experiments.models import Assignment, Event, Experiment, Outcome, Project
from experiments.people import linked_people
from experiments.services.audit import AUTOMATION, audit

SLICE = 2000
"""Rows to delete in one transaction."""


def apply_retention() -> bool:
    """One slice for each project. Returns whether it left work undone."""
    # A recount that read the facts must finish its repair before they go.
    with exclusive("recount", wait=False) as taken:
        if not taken:
            return False
        unfinished = False
        for project in Project.objects.filter(retention_days__isnull=False):
            kept_since = clock.now() - (project.retention_days or 0) * clock.DAY
            with counting_lock():
                _seal_finished(project, kept_since)
                unfinished |= _delete_events(project, kept_since)
        # Even if retention was switched off since: a sealed experiment keeps no facts.
        with counting_lock():
            return _delete_assignments() or unfinished


def _seal_finished(project: Project, kept_since: int) -> None:
    if kept_since < 0 or (waiting_since() or kept_since) < kept_since:
        return
    finished = project.experiments.filter(
        sealed=False,
        ended_at__lt=clock.to_datetime(kept_since),
        needs_recount=False,
        backfills=None,
        results__final=True,
        results__due_at=None,
    )
    for experiment in finished:
        with writing():
            unedited = Experiment.objects.filter(id=experiment.id, version=experiment.version)
            if unedited.update(sealed=True, version=F("version") + 1):
                summary = f"Deleted its facts {project.retention_days} days after its end."
                audit(experiment, AUTOMATION, "sealed", f"{summary} The results stay.")
                changes.publish(project.id, experiment_id=experiment.id)


def _delete_assignments() -> bool:
    for experiment_id in Experiment.objects.filter(sealed=True).values_list("id", flat=True):
        if ids := list(units_after(experiment_id, 0, SLICE)):
            with writing():
                _delete(Outcome, "assignment_id", ids)
                _delete(Assignment, "id", ids)
            return True
    return False


def _delete_events(project: Project, kept_since: int) -> bool:
    """Events have no index on time, but ids follow arrival: a bookmark walks the table once."""
    horizon = min(kept_since, _needed_since(project))
    bookmark = f"retention:{project.id}"
    following = Event.objects.filter(id__gt=cache.get(bookmark, 0)).order_by("id")
    rows = following.values_list("id", "project_id", "unit", "received_at")[:SLICE]
    passed = list(takewhile(lambda row: row[3] < horizon, rows))
    if not passed:
        return False
    last_id = passed[-1][0]
    units = {unit for _, project_id, unit, _ in passed if project_id == project.id}
    units.update(linked_people(project.id, units))
    old = storage.select(
        tuple[int, str | None, str | None],
        ["id", "key", "reverses"],
        f"{Event._meta.db_table} WHERE {storage.among('unit')} AND project_id = %s"
        " AND id <= %s AND received_at < %s",
        storage.as_json(list(units)),
        project.id,
        last_id,
        horizon,
    )
    # An event and its reversal go together, since either alone would count differently.
    tied = _kept_ties(project.id, units, horizon, {reverses for _, _, reverses in old if reverses})
    with writing():
        _delete(Event, "id", [id for id, key, reverses in old if tied.isdisjoint((key, reverses))])
        cache.set(bookmark, last_id, timeout=None)
    return len(passed) == SLICE


def _needed_since(project: Project) -> int:
    """No event that arrived before this can count in an experiment that still has its facts."""
    first = project.experiments.filter(sealed=False).aggregate(at=Min("started_at"))["at"]
    return (clock.to_micros(first) if first else clock.now()) - limits.EVENT_AHEAD - GRACE


def _kept_ties(project_id: int, units: set[str], horizon: int, reversed_keys: set[str]) -> set[str]:
    """The ids that a kept event reverses, and those of kept events that an old one reverses."""
    reversals = events_of(project_id, units, Wanted())
    targets = storage.select(
        tuple[str],
        ["key"],
        f"{Event._meta.db_table} WHERE {storage.among('key')} AND key IS NOT NULL"
        " AND project_id = %s AND received_at >= %s",
        storage.as_json(list(reversed_keys)),
        project_id,
        horizon,
    )
    kept = {each.reverses for each in reversals if each.reverses and each.received_at >= horizon}
    return kept.union(key for (key,) in targets)


def _delete(model: type[Model], column: str, ids: list[int]) -> None:
    storage.delete(model, storage.among(column, "bigint"), storage.as_json(ids))
