"""Everything that a results page shows, apart from its charts."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from bandit import quoted
from dashboard.results import figures
from dashboard.results.advice import verdict_label
from dashboard.results.rows import FEATURED, Lineup, Row
from experiments.models import Experiment
from experiments.results.document import ResultsDocument

_CONTENDERS = 4
_LUCK = 4
"""Standard deviations."""


class Figure(NamedTuple):
    name: str
    value: str
    meaning: str


def report(experiment: Experiment, results: ResultsDocument) -> dict[str, Any]:
    lineup = Lineup(experiment.variants.all(), results)
    goal = lineup.table(results.goal, results.variants)
    contenders, others = _contenders(goal.rows)
    eligible = [each for each in results.variants if not (each.retired or each.harmed)]
    return {
        "experiment": experiment,
        "results": results,
        "label": verdict_label(results.verdict.status, ended=experiment.ended_at is not None),
        "units": sum(variant.units for variant in results.variants),
        "goal": goal,
        "featured": FEATURED,
        "contenders": contenders,
        "highest": max(variant.prob_best for variant in results.variants),
        "likeliest": max(eligible, key=lambda variant: variant.prob_best),
        "others": len(others),
        "others_chance": sum(row.variant.prob_best for row in others),
        "figures": list(_figures(experiment, results)),
        "guardrails": [lineup.table(each, each.variants) for each in results.guardrails],
        "metrics": [lineup.table(each, each.variants) for each in results.metrics],
        "alarms": [finding for finding in results.health if finding.severity == "alarm"],
        "harms": [
            (variant, guardrail)
            for guardrail in results.guardrails
            for variant in guardrail.variants
            if variant.harmed and not variant.retired
        ],
    }


def _contenders(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """A few variants keep their places, so that they do not swap as the lead changes."""
    live = [row for row in rows if not row.variant.retired]
    if len(live) <= _CONTENDERS + 1:
        return live, []
    live.sort(key=lambda row: -row.variant.prob_best)
    return live[:_CONTENDERS], live[_CONTENDERS:]


def _is_uneven(results: ResultsDocument) -> bool:
    """By more than the luck of the draw, which alone would show up as a gain or a loss."""
    units = [variant.units for variant in results.variants]
    even = sum(units) / len(units)
    return any(abs(each - even) > _LUCK * math.sqrt(even) for each in units)


def _figures(experiment: Experiment, results: ResultsDocument) -> Iterator[Figure]:
    verdict, leader, event = results.verdict, results.leader, results.goal.event
    if verdict.status == "unhealthy":
        return
    if (
        experiment.mode != "fixed"
        and _is_uneven(results)
        and any(map(round, results.gain_interval))
    ):
        low, high = (figures.rough(end, signed=True) for end in results.gain_interval)
        noun = f"{event} value" if results.goal.kind == "value" else f"{event} events"
        verb = "gained" if results.goal.direction == "up" else "avoided"
        yield Figure(
            f"{verb.capitalize()} over an even split",
            figures.rough(results.gain, signed=True),
            f"A cautious estimate of the {noun} {verb} by moving traffic. "
            f"It could be {low} to {high}.",
        )
    if verdict.variant is None:
        return
    yield Figure(
        "Risk in choosing the leader",
        figures.cost(verdict.evidence["risk"]),
        f"What you can expect to lose on {event} with {quoted(leader.name)}, "
        "allowing for the chance that it is not the best.",
    )
    if leader.lift:
        yield Figure(
            "Lift to expect after shipping",
            figures.Format.of_lift(leader.lift)(leader.lift.shrunken),
            "Nearer to zero than the measured lift, because a leader has usually had some luck.",
        )
    if verdict.chance_real is not None:
        yield Figure(
            "Chance that the win is real",
            figures.chance(verdict.chance_real),
            f"Going by how often ideas work{' here' if results.base_rate.experiments else ''} "
            f"(about {results.base_rate.win_rate:.0%}), even a proven win is sometimes luck.",
        )
