"""Finds each unit's stored assignment, or drafts a new one."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from experiments.audience import Attributes
from experiments.facts.draft import Draft
from experiments.fastpath.messages import Allocation
from experiments.fastpath.plans import Plan
from experiments.fastpath.snapshot import ProjectView
from experiments.people import Person, assignments_of, people_and_assignments
from experiments.rows import NewAssignment


class Claim(Struct, gc=False):
    """A unit asks for its place in an experiment."""

    project: ProjectView
    plan: Plan
    unit: str
    attributes: Attributes
    may_enrol: bool = True


Answer = tuple[NewAssignment | None, Allocation | None]
"""The unit's assignment, and the reply unless that assignment was already there."""

_Stored = dict[tuple[str, int], NewAssignment]


def draft_assignments(claims: Sequence[Claim], now: int, draft: Draft) -> list[Answer]:
    by_project = defaultdict(list)
    for claim in claims:
        by_project[claim.project.id].append(claim)
    known = {project_id: _read(project_id, own) for project_id, own in by_project.items()}
    return [_answer(claim, *known[claim.project.id], now, draft) for claim in claims]


def _read(project_id: int, claims: list[Claim]) -> tuple[dict[str, Person], _Stored]:
    units = {claim.unit for claim in claims}
    experiment_ids = {claim.plan.id for claim in claims}
    people, rows = people_and_assignments(project_id, units, experiment_ids)
    if people:
        layered = {each.plan for each in claims if each.plan.layer_id and each.unit in people}
        if rivals := {rival for plan in layered for rival in claims[0].project.rivals(plan)}:
            rows += assignments_of(project_id, people, rivals)
    return people, {(row.unit, row.experiment_id): row for row in rows}


def _answer(
    claim: Claim, people: dict[str, Person], stored: _Stored, now: int, draft: Draft
) -> Answer:
    plan, unit = claim.plan, claim.unit
    hashed = unit
    if person := people.get(unit):
        # A new row goes under the user's id, where two devices that race must meet.
        unit, hashed = person.unit, person.first_id
        if own := [stored[each, plan.id] for each in person.ids if (each, plan.id) in stored]:
            return person.earliest(own, lambda assignment: assignment.exposed_at), None
    elif row := stored.get((unit, plan.id)):
        return row, None
    if not claim.may_enrol:
        return None, None
    reason = plan.exclusion(hashed, claim.attributes)
    if person and plan.layer_id and reason != "not_targeted":
        rivals = claim.project.rivals(plan)
        if any((each, rival) in stored for each in person.ids for rival in rivals):
            reason = "other_experiment"
    if reason:
        return None, plan.fallback[reason]
    variant_id = plan.draw(hashed)
    exposed_at = now if plan.counts_on_assignment else None
    segments = plan.segments_of(claim.attributes)
    row = stored[unit, plan.id] = NewAssignment(
        unit, plan.id, plan.project_id, variant_id, plan.period_id, now, exposed_at, segments
    )
    draft.assignments.append(row)
    return row, plan.by_id[variant_id].assigned
