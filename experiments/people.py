"""A person is a user's id together with the anonymous ids linked to it."""

from collections.abc import Callable, Collection, Sequence

from msgspec import Struct

from experiments import storage
from experiments.models import Assignment, Link, Scope
from experiments.rows import AssignmentRow, LinkRow, NewAssignment

NEVER = 2**63


class Person(Struct):
    unit: str
    links: Sequence[LinkRow] = ()
    """Earliest first."""

    @property
    def ids(self) -> list[str]:
        return [self.unit, *(link.anonymous for link in self.links)]

    @property
    def first_id(self) -> str:
        """What to hash, so that signing up does not roll the dice again."""
        return self.links[0].anonymous if self.links else self.unit

    def earliest[A: NewAssignment](
        self, assignments: Sequence[A], exposed_at: Callable[[A], int | None]
    ) -> A:
        """Which of the person's assignments in one experiment stands."""
        if len(assignments) == 1:
            return assignments[0]
        if any(assignment.unit == self.unit for assignment in assignments):
            # Anybody can use a browser key, so its links never move the user's own assignment.
            untrusted = {link.anonymous for link in self.links if link.scope == Scope.BROWSER}
            assignments = [each for each in assignments if each.unit not in untrusted]
        return min(
            assignments, key=lambda each: (exposed_at(each) or NEVER, each.assigned_at, each.unit)
        )


def links_query(project_id: int, units: Collection[str]) -> storage.Query[LinkRow]:
    """The links that name one of `units`, on either side."""
    listed = storage.as_json(list(units))
    where = f"({storage.among('anonymous')} OR {storage.among('unit')}) AND project_id + 0 = %s"
    return storage.query(Link, LinkRow, where, listed, listed, project_id)


def linked_people(project_id: int, units: Collection[str]) -> dict[str, Person]:
    """The person behind each of `units` that has links, under every one of their ids."""
    return _people(project_id, units, links_query(project_id, units).read())


def ids_of(project_id: int, unit: str) -> list[str]:
    """All the ids of the person behind `unit`."""
    return linked_people(project_id, [unit]).get(unit, Person(unit)).ids


def people_and_assignments(
    project_id: int, units: Collection[str], experiment_ids: Collection[int] | None = None
) -> tuple[dict[str, Person], list[AssignmentRow]]:
    """`linked_people`, and the assignments under any id of `units` or of those people."""
    links, assignments = storage.read_together(
        links_query(project_id, units), _assignments_query(project_id, units, experiment_ids)
    )
    people = _people(project_id, units, links)
    if other_ids := set(people).difference(units):
        assignments += assignments_of(project_id, other_ids, experiment_ids)
    return people, assignments


def assignments_of(
    project_id: int, units: Collection[str], experiment_ids: Collection[int] | None = None
) -> list[AssignmentRow]:
    return _assignments_query(project_id, units, experiment_ids).read()


def _people(project_id: int, units: Collection[str], links: list[LinkRow]) -> dict[str, Person]:
    if not links:
        return {}
    users = {link.unit for link in links}
    if not users.issubset(units):
        links = links_query(project_id, users).read()
    by_user: dict[str, list[LinkRow]] = {}
    for link in sorted(links, key=lambda link: (link.linked_at, link.anonymous)):
        by_user.setdefault(link.unit, []).append(link)
    people = (Person(user, own) for user, own in by_user.items())
    return {unit: person for person in people for unit in person.ids}


def _assignments_query(
    project_id: int, units: Collection[str], experiment_ids: Collection[int] | None
) -> storage.Query[AssignmentRow]:
    # "+ 0" keeps the planner on the unit's index even when its statistics are out of date.
    where = f"{storage.among('unit')} AND project_id = %s"
    parameters = [storage.as_json(list(units)), project_id]
    if experiment_ids is not None:
        where += f" AND {storage.among('experiment_id + 0', 'bigint')}"
        parameters.append(storage.as_json(list(experiment_ids)))
    return storage.query(Assignment, AssignmentRow, where, *parameters)
