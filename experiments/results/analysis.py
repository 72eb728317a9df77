"""From an experiment's tallies to its results. Reads the database and writes nothing."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

import bandit
from experiments import clock
from experiments.counting.rules import PROPAGATION
from experiments.models import Experiment, Metric
from experiments.results import health
from experiments.results.backdrop import Backdrop
from experiments.results.document import MetricResult, ResultsDocument
from experiments.results.presentation import metric_result, results_document
from experiments.results.tables import Tables


@dataclass(frozen=True)
class Analysed:
    document: ResultsDocument
    curves: dict[str, list[list[float]]]
    """Variant key to the x and the y of its posterior."""
    new_weights: dict[str, float] | None
    """Set when they are worth a new period; the document already shows them."""
    due_at: int | None
    """When the results could change with no new fact."""


def analyse(
    experiment: Experiment, backdrop: Backdrop | None = None, *, steer: bool = False
) -> Analysed:
    """Read `experiment` and `backdrop` within the same `locks.reading()` as this call."""
    backdrop = backdrop or Backdrop([experiment])
    tables, goal, now = Tables(experiment), experiment.goal, backdrop.now
    variants, keys = tables.variants, [variant.key for variant in tables.variants]
    counts, metrics = tables.counts(goal), experiment.metrics.all()
    quiet = health.silence(tables, counts, backdrop.goal_last_heard(experiment), now)
    base_rate = backdrop.base_rate(experiment)
    retired = [variant.retired_at is not None for variant in variants]
    guardrails = _metrics(experiment, Metric.Role.GUARDRAIL)
    flagged = _flagged(experiment, keys) if guardrails else {}
    closed = {each.id: tables.counts(each, tables.closed(each, now)) for each in metrics}
    analysis = bandit.analyze(
        counts,
        mode=cast(bandit.Mode, experiment.mode),
        closed=closed[goal.id],
        **_sense(goal),
        prior=bandit.Prior(**experiment.prior),
        period_weights=tables.period_weights,
        fixed_weights=[variant.weight for variant in variants],
        retired=retired,
        guardrails=[
            bandit.Guardrail(closed[each.id], **_sense(each), flagged=flagged.get(each.id, ()))
            for each in guardrails
        ],
        thresholds=bandit.Thresholds(**experiment.thresholds),
        base_rate=base_rate,
        min_units=experiment.min_units,
        days=_days_run(experiment, now),
        min_days=experiment.min_days,
        window_days=goal.window / clock.DAY,
        previous=_previous_verdict(experiment, keys),
        events_stopped=quiet.stopped,
    )
    if experiment.status != Experiment.Status.RUNNING:
        # The forecast counts on new units.
        verdict = replace(analysis.verdict, days_left=None, days_to_winner=None)
        analysis = replace(analysis, verdict=verdict)

    def other(metric: Metric, finding: bandit.GuardrailFinding | None = None) -> MetricResult:
        own = tables.counts(metric)
        estimate = bandit.estimate(
            own, closed=closed[metric.id], **_sense(metric), retired=retired, base_rate=base_rate
        )
        return metric_result(metric, variants, own, estimate, finding)

    is_worth_a_period = steer and _is_worth_a_period(tables, counts, analysis)
    keeps_weights = len(tables.period_weights) and not is_worth_a_period
    weights = (tables.period_weights[-1] if keeps_weights else analysis.weights).tolist()
    final_at = _final_at(experiment)
    document = results_document(
        goal,
        variants,
        counts,
        analysis,
        base_rate=base_rate,
        health=[
            *health.statistical_findings(analysis.health, [v.name for v in variants], goal.event),
            *health.unchecked_guardrails(analysis.verdict, guardrails, closed),
            *health.intake_findings(experiment, quiet, experiment.id in backdrop.filling_in),
        ],
        final=experiment.sealed or (final_at is not None and final_at <= now),
        weights=weights,
        metrics=[other(metric) for metric in _metrics(experiment, Metric.Role.SECONDARY)],
        guardrails=list(map(other, guardrails, analysis.guardrails, strict=True)),
    )
    curves = np.stack(analysis.curves(), axis=1).tolist()
    live_weights = {key: weight for key, weight in zip(keys, weights, strict=True) if weight}
    return Analysed(
        document,
        dict(zip(keys, curves, strict=True)),
        live_weights if is_worth_a_period else None,
        _next_change(tables, now, [final_at, quiet.look_again_at]),
    )


def _metrics(experiment: Experiment, role: str) -> list[Metric]:
    return [metric for metric in experiment.metrics.all() if metric.role == role]


def _sense(metric: Metric) -> dict[str, Any]:
    return {"kind": metric.kind, "direction": metric.direction}


def _days_run(experiment: Experiment, now: int) -> float:
    if experiment.started_at is None:
        return 0
    until = clock.to_micros(experiment.ended_at) if experiment.ended_at else now
    return max(0, until - clock.to_micros(experiment.started_at)) / clock.DAY


def _previous_verdict(experiment: Experiment, keys: list[str]) -> bandit.Verdict:
    stored = experiment.results
    index = keys.index(stored.verdict_variant) if stored.verdict_variant in keys else None
    return bandit.Verdict(cast(bandit.Status, stored.verdict), index)


def _flagged(experiment: Experiment, keys: list[str]) -> dict[int, list[int]]:
    """Each guardrail's id to the columns of the variants that harmed it last time."""
    if not (stored := experiment.results.document):
        return {}
    return {
        guardrail.id: [keys.index(each.key) for each in guardrail.variants if each.harmed]
        for guardrail in ResultsDocument.model_validate_json(stored).guardrails
    }


def _is_worth_a_period(tables: Tables, counts: bandit.Counts, analysis: bandit.Analysis) -> bool:
    if tables.experiment.status != Experiment.Status.RUNNING:
        return False
    current = tables.period_weights[-1]
    # A variant that is proven harmful does not get to finish its period.
    if (current > 2 * analysis.weights)[analysis.harmed].any():
        return True
    return bandit.should_open_period(
        current,
        analysis.weights,
        period_units=counts.units[-1].sum(),
        total_units=counts.units.sum(),
    )


def _final_at(experiment: Experiment) -> int | None:
    if experiment.ended_at is None:
        return None
    longest = max(metric.window for metric in experiment.metrics.all())
    return clock.to_micros(experiment.ended_at) + PROPAGATION + longest


def _next_change(tables: Tables, now: int, moments: list[int | None]) -> int | None:
    experiment = tables.experiment
    if experiment.sealed:
        return None
    for metric in (experiment.goal, *_metrics(experiment, Metric.Role.GUARDRAIL)):
        closing = tables.bucket_ends()[~tables.closed(metric, now)]
        if closing.size:
            moments.append(int(closing.min()) + metric.window)
    if experiment.started_at and experiment.is_live:
        moments.append(
            clock.to_micros(experiment.started_at) + int(experiment.min_days * clock.DAY) + 1
        )
    return min((moment for moment in moments if moment and moment > now), default=None)
