"""The one function from a person's facts to their outcomes. It reads no database and no clock."""

from collections.abc import Sequence

from msgspec import Struct

from experiments import clock
from experiments.counting.rules import Measure, Rules
from experiments.models import Scope
from experiments.models.facts import MILLIONTHS
from experiments.people import NEVER, Person
from experiments.rows import AssignmentRow, EventRow, OutcomeRow

GRACE = 5 * clock.SECOND
"""How far an app's clock may run behind ours."""

Heard = dict[str, int]
"""The names of a unit's new events, each to a moment before which none occurred or arrived."""

_LARGEST_VALUE = 2**63 - 1


class Standing(Struct, gc=False):
    """What an assignment adds to the tallies."""

    assignment: AssignmentRow
    exposed_at: int | None
    outcomes: list[OutcomeRow] = []
    """In the order of their metrics' ids."""


def standings(
    rules: Rules, person: Person, assignments: Sequence[AssignmentRow], events: Sequence[EventRow]
) -> list[Standing]:
    """One for each of the person's assignments in an experiment. At most one of them counts."""
    if rules.pinned and not rules.pinned.isdisjoint(person.ids):
        return [Standing(assignment, None) for assignment in assignments]
    if events:
        events = [event for event in events if event.experiment_id in (None, rules.experiment_id)]
    chosen = assignments[0]
    if len(assignments) > 1:
        chosen = person.earliest(
            assignments, lambda each: _own_exposure(rules, person, each, events)
        )
    exposed_at = _exposure(rules, chosen, events)
    outcomes = []
    if events and exposed_at is not None:
        outcomes = [
            outcome
            for measure in rules.measures
            if (outcome := _outcome(rules, measure, chosen.id, exposed_at, events))
        ]
    return [
        Standing(each, exposed_at, outcomes) if each is chosen else Standing(each, None)
        for each in assignments
    ]


def can_change(rules: Rules, standing: Standing, heard: Heard) -> bool:
    """False only if these events, of which none is a reversal, leave `standing` as it is."""
    exposed_at = standing.exposed_at
    if exposed_at is None:
        return not rules.event_names.isdisjoint(heard)
    if heard.get(rules.activation_event, exposed_at) < exposed_at:
        return True
    outcomes = {outcome.metric_id: outcome for outcome in standing.outcomes}
    for measure in rules.measures:
        since, outcome = heard.get(measure.event), outcomes.get(measure.id)
        if since is None:
            continue
        if measure.is_harm:
            return True  # A reversal stops counting as harm once its event arrives.
        if since > exposed_at + measure.window:
            if outcome is None and _is_open(rules, measure, since):
                return True
        elif measure.kind != "conversion" or not outcome or since < (outcome.converted_at or NEVER):
            return True
    return False


def follows(event: EventRow, moment: int) -> bool:
    return event.occurred_at + GRACE * event.client_timed >= moment


def _exposure(rules: Rules, assignment: AssignmentRow, events: Sequence[EventRow]) -> int | None:
    assigned_at = assignment.assigned_at
    if not rules.activation_event:
        return assigned_at
    moments = (
        max(assigned_at, min(event.occurred_at, event.received_at))
        for event in events
        if event.name == rules.activation_event and follows(event, assigned_at)
    )
    seen = (at for at in moments if rules.was_serving(assignment.variant_id, assigned_at, at))
    return min(seen, default=None)


def _own_exposure(
    rules: Rules, person: Person, assignment: AssignmentRow, events: Sequence[EventRow]
) -> int | None:
    """When this id saw its own variant. Once linked, it saw the person's."""
    linked_at = next(
        link.linked_at for link in person.links if assignment.unit in (link.anonymous, link.unit)
    )
    own = [each for each in events if each.unit == assignment.unit and each.occurred_at < linked_at]
    return _exposure(rules, assignment, own)


def _outcome(
    rules: Rules, measure: Measure, assignment_id: int, exposed_at: int, events: Sequence[EventRow]
) -> OutcomeRow | None:
    trusted = [event for event in events if event.scope != measure.distrusted_scope]
    reversals = [event for event in trusted if event.reverses is not None]
    named = [event for event in trusted if event.name == measure.event]
    first, total, late = None, 0, False
    for event, value in _after_reversals(measure, named, reversals):
        if not follows(event, exposed_at):
            continue
        if event.occurred_at > exposed_at + measure.window:
            late |= _is_open(rules, measure, event.received_at)
            continue
        total += value if measure.kind == "value" else MILLIONTHS
        first = event.occurred_at if first is None else min(first, event.occurred_at)
    if first is None:
        return OutcomeRow(assignment_id, measure.id, None, 0) if late else None
    cap = MILLIONTHS if measure.kind == "conversion" else measure.cap or _LARGEST_VALUE
    return OutcomeRow(assignment_id, measure.id, first, max(-cap, min(total, cap)))


def _is_open(rules: Rules, measure: Measure, moment: int) -> bool:
    """Results are final one window after the end; not even the count of late units moves then."""
    return rules.ended_at is None or moment <= rules.ended_at + measure.window


def _after_reversals(
    measure: Measure, events: list[EventRow], reversals: list[EventRow]
) -> list[tuple[EventRow, int]]:
    """The events that still stand, each with what is left of its value."""
    if not reversals:
        return [(event, event.value or 0) for event in events]
    reversals_of: dict[str | None, list[EventRow]] = {}
    for reversal in reversals:
        reversals_of.setdefault(reversal.reverses, []).append(reversal)
    keys = {event.key for event in events}
    standing = []
    for event in events:
        # A refund is no purchase, whatever its name. Only a metric of harm counts refunds.
        if event.reverses is not None and (not measure.is_harm or event.reverses in keys):
            continue
        amounts = [
            reversal.value
            for reversal in reversals_of.get(event.key, ())
            if reversal.scope != Scope.BROWSER or event.scope == Scope.BROWSER
        ]
        value = event.value or 0
        taken = sum(abs(amount or 0) for amount in amounts)
        if None in amounts or 0 < value <= taken:
            continue
        standing.append((event, value - taken if value > 0 else value))
    return standing
