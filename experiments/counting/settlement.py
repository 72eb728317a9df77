"""Brings stored outcomes in line with the facts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager

from django.db.models import F

from experiments import changes, storage
from experiments.counting.events import Wanted, events_by_person
from experiments.counting.outcomes import GRACE, Heard, Standing, can_change, standings
from experiments.counting.rules import Rules, load_rules
from experiments.counting.tallies import Movement, move_tallies
from experiments.locks import exclusive
from experiments.models import Assignment, Outcome, Results
from experiments.people import Person, people_and_assignments
from experiments.rows import AssignmentRow, OutcomeRow

_OUTCOME_KEY = ("assignment_id", "metric_id")


def counting_lock() -> AbstractContextManager[bool]:
    """Whoever changes outcomes or tallies holds this, from first read to commit."""
    return exclusive("counting")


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
    grouped: dict[str, dict[int, list[AssignmentRow]]] = defaultdict(dict)
    for assignment in assignments:
        user = _user(assignment.unit, people)
        grouped[user].setdefault(assignment.experiment_id, []).append(assignment)
    persons = [people.get(user) or Person(user) for user in grouped]
    wanted = Wanted(
        # Whether a reversal counts as harm depends on its event, however old.
        names={each.event for own in rules.values() for each in own.measures if each.is_harm},
        recent={name for own in rules.values() for name in own.event_names},
        since=min(assignment.assigned_at for assignment in assignments) - GRACE,
    )
    for person, events in events_by_person(project_id, persons, wanted):
        for experiment_id, own in grouped[person.unit].items():
            yield from standings(rules[experiment_id], person, own, events)


def _user(unit: str, people: Mapping[str, Person]) -> str:
    return people[unit].unit if unit in people else unit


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

    def settle(
        self,
        units: Collection[str],
        only: Collection[int] | None = None,
        heard: Mapping[str, Heard] | None = None,
    ) -> None:
        """Recomputes `units`, in every experiment or `only` in some.

        Units that are just `heard` of are recomputed where their new events can matter, so that
        one that has converted does not have all its events read again with each new one.
        """
        units, heard = set(units), heard or {}
        if not units and not heard:
            return
        people, assignments = people_and_assignments(self.project_id, units.union(heard), only)
        rules = load_rules({assignment.experiment_id for assignment in assignments})
        stored = stored_standings([each for each in assignments if each.experiment_id in rules])

        def place(assignment: AssignmentRow) -> tuple[str, int]:
            return _user(assignment.unit, people), assignment.experiment_id

        def is_stale(old: Standing) -> bool:
            unit, own = old.assignment.unit, rules[old.assignment.experiment_id]
            return any(
                each in units or (each in heard and can_change(own, old, heard[each]))
                for each in (people[unit].ids if unit in people else [unit])
            )

        stale = {place(old.assignment) for old in stored.values() if is_stale(old)}
        assignments = [each for each in assignments if place(each) in stale]
        if not assignments:
            return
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
