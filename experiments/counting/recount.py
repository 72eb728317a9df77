"""Checks or rebuilds an experiment's tallies from its facts, while the server runs."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from experiments import storage
from experiments.counting import inbox
from experiments.counting.backfill import assignments_after
from experiments.counting.rules import Rules, load_rules
from experiments.counting.settlement import (
    Settlement,
    counting_lock,
    due_standings,
    stored_outcomes,
    stored_standings,
    with_other_facts,
)
from experiments.counting.tallies import Movement, TallyKey, move_tallies, stored_tallies
from experiments.locks import exclusive, reading, writing
from experiments.models import Backfill, Experiment, Inbox
from experiments.people import assignments_of, linked_people
from experiments.rows import AssignmentRow, InboxRow

_CHUNK = 20_000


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
    while chunk := assignments_after(experiment.id, after, _CHUNK):
        after = max(assignment.id for assignment in chunk)
        found.assignments_read += len(chunk)
        if rest := _add_bare_exposures(experiment.project_id, rules, chunk, movement):
            found.units |= _compare_chunk(experiment.project_id, rules, rest, waiting, movement)
    if Backfill.objects.filter(experiment=experiment).exists():
        found.units.clear()

    inbox.add_exposures(movement, letters, sign=-1)
    for key, sums in stored_tallies("experiment_id = %s", experiment.id):
        movement.add_sums(key, sums, -1)
    found.tallies = movement.net(admit=False)
    return found


def _add_bare_exposures(
    project_id: int, rules: Rules, chunk: list[AssignmentRow], movement: Movement
) -> list[AssignmentRow]:
    """Most units were exposed and did nothing else. Adds those in bulk, and returns the rest."""
    if rules.activation_event:
        return chunk
    eventful = with_other_facts(project_id, [each.unit for each in chunk]) | rules.pinned
    with_outcomes = {outcome.assignment_id for outcome in stored_outcomes(chunk)}
    bare, rest = [], []
    for each in chunk:
        if each.exposed_at != each.assigned_at or each.unit in eventful or each.id in with_outcomes:
            rest.append(each)
        else:
            at = each.assigned_at - each.assigned_at % rules.bucket_width
            bare.append((each.period_id, each.variant_id, at, each.segments))
    for place, count in Counter(bare).items():
        movement.add_units(rules, *place, count)
    return rest


def _compare_chunk(
    project_id: int, rules: Rules, chunk: list[AssignmentRow], waiting: set[str], movement: Movement
) -> set[str]:
    """Adds the chunk's stored standings to `movement`, and returns the units that are wrong."""
    stored = stored_standings(chunk)
    for standing in stored.values():
        movement.add(rules, standing)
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
    moves = iter(found.tallies.items())
    while some := dict(islice(moves, inbox.SLICE)):
        with counting_lock(), writing():
            move_tallies(some)
    units = iter(found.units)
    while chunk := list(islice(units, inbox.SLICE)):
        with counting_lock():
            settlement = Settlement(experiment.project_id)
            settlement.settle(chunk, [experiment.id])
            with writing():
                settlement.write()
