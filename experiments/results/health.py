"""Reasons to doubt an experiment's data, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import bandit
from experiments import clock
from experiments.counting.inbox import waiting_since
from experiments.models import UNITS, Experiment, Metric, Results
from experiments.results.document import Finding
from experiments.results.tables import Tables

OVERDUE = 30 * clock.SECOND
_MISSING_CONVERSIONS = 20
_UNITS_WITHOUT_EVENTS = 500


@dataclass(frozen=True)
class Silence:
    never_heard: bool = False
    stopped: bool = False
    look_again_at: int | None = None


def silence(tables: Tables, counts: bandit.Counts, last_heard: int | None, now: int) -> Silence:
    """Whether the goal's events are missing from the whole project while units keep coming."""
    experiment, goal = tables.experiment, tables.experiment.goal
    if experiment.sealed:
        return Silence()
    units, conversions = counts.units.sum(), counts.conversions.sum()
    if last_heard is None:
        return Silence(never_heard=bool(units >= _UNITS_WITHOUT_EVENTS))
    if not conversions or counts.delay is None:
        return Silence()
    # Units exposed after the last event have had time to convert once a few usual delays passed.
    due_at = tables.bucket_ends() + int(goal.window * min(1, 3 * counts.delay.sum() / conversions))
    since = (tables.metric == UNITS) & (tables.bucket > last_heard)
    rate = conversions / max(units - tables.sums[since, 0].sum(), conversions)
    missing = rate * tables.sums[since & (due_at <= now), 0].sum()
    pending = due_at[since & (due_at > now)]
    return Silence(
        stopped=bool(missing >= _MISSING_CONVERSIONS),
        look_again_at=int(pending.min()) if pending.size else None,
    )


def statistical_findings(
    health: bandit.Health, names: Sequence[str], goal: str
) -> Iterator[Finding]:
    if (ratio := health.sample_ratio) and ratio.failed:
        name = bandit.quoted(names[ratio.variant])
        got, due = ratio.observed[ratio.variant], ratio.expected[ratio.variant]
        yield _finding(
            "sample_ratio",
            "alarm",
            f"{name} has {got:,.0f} units where its share should have given "
            f"{due:,.0f}. Check whether it fails, redirects or is activated differently.",
        )
    if health.late_differs:
        text = f"Some variants get more of their {goal} events after the window. Use a longer one."
        yield _finding("late_differs", "warning", text)
    elif health.many_late:
        text = f"{health.late_share:.0%} of the units that reach {goal} do so after the window"
        yield _finding("many_late", "warning", f"{text}, and are not counted. Use a longer one.")
    if health.enrolled_blind:
        text = "Most units were enrolled before any outcome came back, so traffic could not adapt."
        yield _finding("enrolled_blind", "note", f"{text} Send a small share first next time.")
    if health.speed_differs:
        text = f"Some variants reach {goal} sooner, so only units whose window has closed steer"
        yield _finding("speed_differs", "note", f"{text} traffic and the probabilities.")
    if health.prior_sensitive:
        text = "Another variant would lead under a neutral prior. Wait for more data."
        yield _finding("prior_sensitive", "warning", text)


def unchecked_guardrails(
    verdict: bandit.Verdict, guardrails: Sequence[Metric], closed: Mapping[int, bandit.Counts]
) -> Iterator[Finding]:
    """A guardrail with a longer window than the goal's is silent when the verdict comes."""
    if verdict.variant and verdict.status != "leading":
        for guardrail in guardrails:
            if not closed[guardrail.id].units[:, verdict.variant].any():
                text = f"No window of the guardrail {guardrail.event} has closed yet"
                yield _finding("guardrail_pending", "warning", f"{text}, so harm may still show.")


def intake_findings(
    experiment: Experiment, quiet: Silence, is_filling_in: bool
) -> Iterator[Finding]:
    goal = experiment.goal.event
    if quiet.stopped:
        text = f"{goal} events have stopped while units keep coming. Check the app that sends them."
        yield _finding("no_events", "alarm", text)
    if quiet.never_heard:
        text = f"No {goal} event has ever arrived. Check that the app sends one with that name."
        yield _finding("no_events", "warning", text)
    if is_filling_in:
        yield _finding("filling_in", "note", "A new metric is being filled in from stored events.")
    if conflicts := experiment.results.conflicts:
        text = f"Linked ids had seen different variants {conflicts:,} times."
        yield _finding(
            "identity_conflicts", "note", f"{text} Each person counts once, by the first."
        )


def overdue_since(results: Results | None = None) -> int | None:
    """Since when facts or an analysis have been waiting, if that is too long."""
    waits = [at for at in (waiting_since(), results.due_at if results else None) if at is not None]
    return min(waits) if waits and clock.now() - min(waits) > OVERDUE else None


def overdue_finding(since: int) -> Finding:
    minutes = (clock.now() - since) // clock.MINUTE
    age = (
        f"{minutes:,} minutes"
        if minutes > 1
        else f"{(clock.now() - since) // clock.SECOND} seconds"
    )
    text = f"These results are {age} behind. Nothing is lost; check that the worker and Redis run."
    return _finding("jobs_overdue", "alarm", text)


def _finding(code: str, severity: str, summary: str) -> Finding:
    return Finding.model_validate({"code": code, "severity": severity, "summary": summary})
