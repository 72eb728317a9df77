"""Checks or rebuilds an experiment's tallies from its facts, while the server runs."""

from dataclasses import dataclass, field
from itertools import batched
from typing import NamedTuple

from experiments import storage
from experiments.counting import inbox
from experiments.counting.paging import assignments_after
from experiments.counting.rules import Rules, load_rules
from experiments.counting.settlement import (
    Settlement,
    counting_lock,
    due_standings,
    stored_standings,
)
from experiments.counting.tallies import Movement, TallyKey, move_tallies, stored_tallies
from experiments.locks import exclusive, reading, writing
from experiments.models import Assignment, Backfill, Event, Experiment, Inbox, Link, Outcome
from experiments.people import assignments_of, linked_people
from experiments.rows import AssignmentRow, InboxRow

_CHUNK = 50_000


class _Exposures(NamedTuple):
    period_id: int
    variant_id: int
    bucket: int | None
    segments: str
    units: int
    last_id: int


@dataclass
class Discrepancies:
    """Facts that still wait in the inbox are no discrepancy."""

    assignments_read: int = 0
    units: set[str] = field(default_factory=set)
    """Their stored outcomes do not follow from their facts."""
    tallies: dict[TallyKey, list[int]] = field(default_factory=dict)
    """What to add to make them the sums of the stored outcomes."""

    def __bool__(self) -> bool:
        return bool(self.units or self.tallies)


def recount(experiment: Experiment, *, repair: bool) -> Discrepancies:
    # The lock keeps thinning, and a second recount, from moving what is about to be repaired.
    with exclusive("recount"):
        with reading():
            found = _compare(experiment)
        if repair:
            _repair(experiment, found)
    return found


def recount_marked() -> None:
    """Rebuilds the experiments whose days moved with their project's time zone."""
    for experiment in Experiment.objects.filter(needs_recount=True).select_related("project"):
        # Waits out a slice that read the old zone.
        with counting_lock():
            zone = experiment.project.time_zone
        recount(experiment, repair=True)
        Experiment.objects.filter(id=experiment.id, project__time_zone=zone).update(
            needs_recount=False
        )


def _compare(experiment: Experiment) -> Discrepancies:
    found = Discrepancies()
    rules = load_rules([experiment.id]).get(experiment.id)
    if rules is None:
        return found
    rows = storage.fetch(Inbox, InboxRow, "project_id = %s", experiment.project_id)
    letters = [inbox.decode_news(row.news) for row in rows]
    waiting: set[str] = set()
    for news in letters:
        waiting.update(news.enrolled, news.touched, *news.events.values())
        news.exposures = [each for each in news.exposures if each[0] == experiment.id]

    movement, after = Movement(), 0
    storage.page_by_index()
    while exposures := _exposures(rules, after):
        for period_id, variant_id, bucket, segments, units, _ in exposures:
            found.assignments_read += units
            if bucket is not None:
                movement.add_units(rules, period_id, variant_id, bucket, segments, units)
        until = max(each.last_id for each in exposures)
        if chunk := _eventful(rules, after, until):
            found.units |= _compare_chunk(experiment.project_id, rules, chunk, waiting, movement)
        after = until
    if Backfill.objects.filter(experiment=experiment).exists():
        found.units.clear()

    inbox.add_exposures(movement, letters, sign=-1)
    for key, sums in stored_tallies("experiment_id = %s", experiment.id):
        movement.add_sums(key, sums, -1)
    found.tallies = movement.net(admit=False)
    return found


def _exposures(rules: Rules, after: int) -> list[_Exposures]:
    """The stored exposures of the next chunk of assignments, summed by the database."""
    width = rules.bucket_width
    source = f"""(
        SELECT period_id, variant_id, exposed_at / {width} * {width} AS bucket, segments,
            count(*) AS units, max(id) AS last_id
        FROM {assignments_after(rules.experiment_id, after, _CHUNK)} GROUP BY 1, 2, 3, 4
    ) AS sums"""
    return storage.select(_Exposures, _Exposures._fields, source)


def _eventful(rules: Rules, after: int, until: int) -> list[AssignmentRow]:
    """Most units were assigned and did nothing else. These are the rest, in a range of ids."""
    assignment, event, link, outcome = (
        model._meta.db_table for model in (Assignment, Event, Link, Outcome)
    )
    bare_exposure = "-1" if rules.activation_event else "assigned_at"
    where = f"""experiment_id = %s AND id > %s AND id <= %s AND (
        coalesce(exposed_at, -1) <> {bare_exposure}
        OR {storage.among("unit")}
        OR EXISTS (SELECT 1 FROM {outcome} WHERE assignment_id = {assignment}.id)
        OR EXISTS (SELECT 1 FROM {link} WHERE anonymous = {assignment}.unit)
        OR EXISTS (SELECT 1 FROM {link} WHERE unit = {assignment}.unit)
        OR EXISTS (SELECT 1 FROM {event} WHERE unit = {assignment}.unit AND {storage.among("name")})
    )"""
    listed = map(storage.as_json, (rules.pinned, rules.event_names))
    return storage.fetch(
        Assignment, AssignmentRow, where, rules.experiment_id, after, until, *listed
    )


def _compare_chunk(
    project_id: int, rules: Rules, chunk: list[AssignmentRow], waiting: set[str], movement: Movement
) -> set[str]:
    """Adds the chunk's stored outcomes to `movement`, and returns the units that are wrong."""
    stored = stored_standings(chunk)
    for standing in stored.values():
        movement.add_outcomes(rules, standing)
    people = linked_people(project_id, {assignment.unit for assignment in chunk})
    if people:
        linked = assignments_of(project_id, people, [rules.experiment_id])
        chunk = chunk + [assignment for assignment in linked if assignment.id not in stored]
    wrong = {
        due.assignment.unit
        for due in due_standings(project_id, {rules.experiment_id: rules}, chunk, people)
        if due != stored.get(due.assignment.id, due)
    }
    return {
        unit for unit in wrong if waiting.isdisjoint(people[unit].ids if unit in people else [unit])
    }


def _repair(experiment: Experiment, found: Discrepancies) -> None:
    """Both steps add differences, so they commute with whatever the worker does meanwhile."""
    for moves in batched(found.tallies.items(), inbox.SLICE, strict=False):
        with counting_lock(), writing():
            move_tallies(dict(moves))
    for units in batched(found.units, inbox.SLICE, strict=False):
        with counting_lock():
            settlement = Settlement(experiment.project_id)
            settlement.settle(list(units), [experiment.id])
            with writing():
                settlement.write()
