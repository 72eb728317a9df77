"""Brings stored outcomes in line with the facts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager

from django.db.models import F

from experiments import changes, storage
from experiments.counting.outcomes import Standing, standings
from experiments.counting.rules import Rules, load_rules
from experiments.counting.tallies import Movement, move_tallies
from experiments.locks import exclusive
from experiments.models import Assignment, Event, Outcome, Results
from experiments.people import Person, links_query, people_and_assignments
from experiments.rows import AssignmentRow, EventRow, OutcomeRow

_OUTCOME_KEY = ("assignment_id", "metric_id")


def counting_lock() -> AbstractContextManager[bool]:
    """Whoever changes outcomes or tallies holds this, from first read to commit."""
    return exclusive("counting")


def events_of(project_id: int, units: Collection[str], names: Collection[str]) -> list[EventRow]:
    """The events that can bear on metrics with these names."""
    where = (
        f"{storage.among('unit')} AND project_id = %s"
        f" AND ({storage.among('name')} OR reverses IS NOT NULL)"
    )
    listed = storage.as_json(list(units)), project_id, storage.as_json(list(names))
    return storage.fetch(Event, EventRow, where, *listed)


def with_other_facts(project_id: int, units: list[str]) -> set[str]:
    """Those of `units` that have an event or a link, and perhaps the ids linked to them."""
    if not units:
        return set()
    # In order, so that neighbours share the index's pages.
    units = sorted(units)
    source = f"{Event._meta.db_table} WHERE {storage.among('unit')} AND project_id = %s"
    found = storage.select(tuple[str], ["unit"], source, storage.as_json(units), project_id)
    links = links_query(project_id, units).read()
    linked = (unit for link in links for unit in (link.unit, link.anonymous))
    return {unit for (unit,) in found}.union(linked)


def stored_outcomes(assignments: Sequence[AssignmentRow]) -> list[OutcomeRow]:
    listed = storage.as_json([assignment.id for assignment in assignments])
    return storage.fetch(Outcome, OutcomeRow, storage.among("assignment_id", "bigint"), listed)


def stored_standings(assignments: Sequence[AssignmentRow]) -> dict[int, Standing]:
    stored = {each.id: Standing(each, each.exposed_at) for each in assignments}
    for outcome in sorted(stored_outcomes(assignments), key=lambda outcome: outcome.metric_id):
        stored[outcome.assignment_id].outcomes.append(outcome)
    return stored


def due_standings(
    project_id: int,
    rules: Mapping[int, Rules],
    assignments: Sequence[AssignmentRow],
    people: Mapping[str, Person],
) -> Iterator[Standing]:
    """What the facts say. Of a linked person, `assignments` must hold all in each experiment."""
    grouped: dict[tuple[str, int], list[AssignmentRow]] = {}
    for assignment in assignments:
        person = people.get(assignment.unit)
        user = person.unit if person else assignment.unit
        grouped.setdefault((user, assignment.experiment_id), []).append(assignment)
    units = {assignment.unit for assignment in assignments}.union(people)
    names = {name for each in rules.values() for name in each.event_names}
    events = defaultdict(list)
    for event in events_of(project_id, units, names):
        person = people.get(event.unit)
        events[person.unit if person else event.unit].append(event)
    for (user, experiment_id), own in grouped.items():
        person = people.get(user) or Person(user)
        yield from standings(rules[experiment_id], person, own, events.get(user, ()))


class Settlement:
    """Computed outside a transaction, then written in a short one."""

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id
        self.movement = Movement()
        self._exposures: list[tuple[int, int | None]] = []
        self._outcomes: list[OutcomeRow] = []
        self._gone: list[tuple[int, int]] = []
        self._reassigned: set[str] = set()
        self._conflicts: Counter[int] = Counter()

    def settle(self, units: Collection[str], only: Collection[int] | None = None) -> None:
        """Recomputes these units, in every experiment or `only` in some."""
        if not units:
            return
        people, assignments = people_and_assignments(self.project_id, units, only)
        rules = load_rules({assignment.experiment_id for assignment in assignments})
        assignments = [each for each in assignments if each.experiment_id in rules]
        if not assignments:
            return
        stored = stored_standings(assignments)
        due = list(due_standings(self.project_id, rules, assignments, people))
        for new in due:
            if new != (old := stored[new.assignment.id]):
                self.replace(rules[new.assignment.experiment_id], old, new)
        if people:
            self._note_merges([each for each in due if each.assignment.unit in people], people)

    def replace(self, rules: Rules, old: Standing, new: Standing) -> None:
        self.movement.add(rules, old, -1)
        self.movement.add(rules, new)
        if new.exposed_at != old.exposed_at:
            self._exposures.append((new.assignment.id, new.exposed_at))
        self._outcomes += [outcome for outcome in new.outcomes if outcome not in old.outcomes]
        kept = {outcome.metric_id for outcome in new.outcomes}
        self._gone += [
            (each.assignment_id, each.metric_id)
            for each in old.outcomes
            if each.metric_id not in kept
        ]

    def _note_merges(self, due: list[Standing], people: Mapping[str, Person]) -> None:
        counted = {
            (people[each.assignment.unit].unit, each.assignment.experiment_id): each.assignment
            for each in due
            if each.exposed_at
        }
        for standing in due:
            assignment, person = standing.assignment, people[standing.assignment.unit]
            if standing.exposed_at != assignment.exposed_at:
                self._reassigned.update(person.ids)
                winner = counted.get((person.unit, assignment.experiment_id), assignment)
                if winner.variant_id != assignment.variant_id:
                    self._conflicts[assignment.experiment_id] += 1

    def write(self) -> None:
        """Call last in a transaction."""
        storage.insert(Outcome, self._outcomes, replace_on=_OUTCOME_KEY)
        if self._gone:
            matching = storage.matching(Outcome, *_OUTCOME_KEY)
            storage.delete(Outcome, matching, storage.as_json(self._gone))
        storage.update(Assignment, "exposed_at", self._exposures)
        move_tallies(self.movement.net(admit=True))
        for experiment_id, count in self._conflicts.items():
            Results.objects.filter(experiment=experiment_id).update(
                conflicts=F("conflicts") + count
            )
        if self._reassigned:
            changes.publish(self.project_id, units=self._reassigned)
