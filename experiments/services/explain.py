"""Why a unit got its variant, or what it would get. Enrols nobody."""

from dataclasses import dataclass
from datetime import datetime

from experiments import clock
from experiments.audience import Attributes
from experiments.counting.events import Wanted, events_of
from experiments.counting.outcomes import follows
from experiments.facts.assignments import Claim, draft_assignments
from experiments.facts.draft import Draft
from experiments.fastpath.messages import Allocation, checked_id
from experiments.fastpath.plans import Plan
from experiments.fastpath.snapshot import ProjectView, load_plans
from experiments.models import Experiment, Metric, Period, Scope
from experiments.models.facts import MILLIONTHS
from experiments.people import ids_of
from experiments.rows import EventRow, NewAssignment

REASONS: dict[str, str] = {
    "forced": "It is pinned or forced to this variant, and is not counted.",
    "holdout": "It is in the project's holdout, so it sees the control and is not counted.",
    "shipped": "This variant was shipped to everybody.",
    "not_running": "The experiment is not running, so everybody sees the control.",
    "bot": "Its user agent is a crawler's, so it sees the control and is not counted.",
    "sticky": "It was assigned this variant earlier, and keeps it.",
    "retired": "Its variant was retired, so it now sees the control.",
    "not_targeted": "Its attributes do not match the audience.",
    "other_experiment": "It falls in a part of the layer that this experiment does not own.",
    "not_in_traffic": "It falls outside the experiment's share of traffic.",
    "assigned": "It is drawn by the current weights on its first visit.",
    "degraded": "The database did not answer in time, so it saw the control.",
}


@dataclass(frozen=True)
class SeenEvent:
    name: str
    value: float | None
    at: datetime
    not_counted: str
    """Why not, or empty."""


@dataclass(frozen=True)
class Explanation:
    allocation: Allocation
    """What it would be told now."""
    sentence: str
    ids: list[str]
    """The person's ids, the user's first."""
    variant: str | None
    """The key of the stored assignment's variant, if there is one."""
    assigned_at: datetime | None
    exposed_at: datetime | None
    period: Period | None
    events: list[SeenEvent]


def explain(experiment: Experiment, unit: str, attributes: Attributes) -> Explanation:
    unit = checked_id(unit, "unit")
    related = experiment.project.experiments.filter(
        id__in=[experiment.id, experiment.holdout_id or 0]
    )
    if experiment.layer:
        related |= experiment.layer.experiments.all()
    plans = {plan.id: plan for plan in load_plans(related)}
    project = ProjectView(experiment.project_id, plans={plan.key: plan for plan in plans.values()})
    plan, holdout = plans[experiment.id], plans.get(experiment.holdout_id or 0)

    def ask(plan: Plan) -> tuple[NewAssignment | None, Allocation]:
        claim = Claim(project, plan, unit, attributes, may_enrol=plan.is_running)
        [(row, reply)] = draft_assignments([claim], clock.now(), Draft())
        if reply or not row:
            return None, reply or plan.when_idle
        return row, plan.by_id[row.variant_id].returning if plan.is_running else plan.when_idle

    row, allocation = ask(plan)
    if holdout and holdout.is_running and ask(holdout)[1].variant == holdout.control_key:
        allocation = plan.fallback["holdout"]
    allocation = plan.pins.get(unit, allocation)
    ids = ids_of(experiment.project_id, unit)
    exposed_at = row.exposed_at if row else None
    metrics = {metric.event: metric for metric in reversed(list(experiment.metrics.all()))}
    events = sorted(
        events_of(project.id, ids, Wanted(metrics)), key=lambda event: -event.occurred_at
    )
    return Explanation(
        allocation,
        REASONS[allocation.reason],
        ids,
        plan.by_id[row.variant_id].assigned.variant if row else None,
        clock.to_datetime(row.assigned_at) if row else None,
        clock.to_datetime(exposed_at) if exposed_at else None,
        Period.objects.get(id=row.period_id) if row else None,
        [seen_event(event, metrics.get(event.name), row, experiment.id) for event in events[:50]],
    )


def seen_event(
    event: EventRow, metric: Metric | None, assignment: NewAssignment | None, experiment_id: int
) -> SeenEvent:
    value = None if event.value is None else event.value / MILLIONTHS
    why = _why_not_counted(event, metric, assignment, experiment_id)
    return SeenEvent(event.name, value, clock.to_datetime(event.occurred_at), why)


def _why_not_counted(
    event: EventRow, metric: Metric | None, assignment: NewAssignment | None, experiment_id: int
) -> str:
    if event.reverses is not None:
        return f"It takes back the event {event.reverses}."
    if metric is None:
        return "No metric of this experiment uses this event."
    if event.experiment_id not in (None, experiment_id):
        return "It names another experiment."
    if assignment is None:
        return "Its unit is not enrolled. Use the same id here as when asking for a variant."
    if assignment.exposed_at is None:
        return "Its unit is pinned, or has not sent the activation event."
    if metric.server_only and event.scope == Scope.BROWSER:
        return "It came from a browser, and the metric trusts only servers."
    if not follows(event, assignment.exposed_at):
        return "It happened before the unit saw its variant."
    if event.occurred_at > assignment.exposed_at + metric.window:
        return "It happened after the window."
    return ""
