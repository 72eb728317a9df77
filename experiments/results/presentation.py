"""Names `bandit`'s arrays. Nothing here reads the database, so unsaved models will do."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.utils import timezone

import bandit
from experiments.models import Metric, Variant
from experiments.results import document


def results_document(
    goal: Metric,
    variants: Sequence[Variant],
    counts: bandit.Counts,
    analysis: bandit.Analysis,
    *,
    base_rate: bandit.BaseRate,
    health: list[document.Finding],
    final: bool,
    weights: Sequence[float],
    metrics: Sequence[document.MetricResult] = (),
    guardrails: Sequence[document.MetricResult] = (),
) -> document.ResultsDocument:
    """`variants` are in the order of the arrays' columns."""
    is_rate = goal.kind == "conversion"
    rows = [
        document.VariantResult(
            **fields,
            alpha=analysis.alpha[index] if is_rate else None,
            beta=analysis.beta[index] if is_rate else None,
            expected_loss=analysis.expected_loss[index],
            weight=weights[index],
        )
        for index, fields in _estimates(variants, counts, analysis, analysis.harmed.tolist())
    ]
    return document.ResultsDocument(
        goal=document.MetricName(**_metric_name(goal)),
        variants=rows,
        verdict=_verdict(goal, variants, analysis, base_rate),
        gain=analysis.gain,
        gain_interval=analysis.gain_interval,
        base_rate=document.BaseRate(**asdict(base_rate), summary=_track_record(base_rate)),
        metrics=list(metrics),
        guardrails=list(guardrails),
        health=health,
        final=final,
        updated_at=timezone.now(),
    )


def metric_result(
    metric: Metric,
    variants: Sequence[Variant],
    counts: bandit.Counts,
    estimate: bandit.Estimate,
    finding: bandit.GuardrailFinding | None = None,
) -> document.MetricResult:
    harmed, evidence = [False] * len(variants), None
    if finding:
        harmed = finding.harmed.tolist()
        e_values = zip(variants[1:], finding.e_values[1:].tolist(), strict=True)
        evidence = {
            "e_values": {variant.key: e_value for variant, e_value in e_values},
            "e_value_needed": finding.e_value_needed,
        }
    estimates = _estimates(variants, counts, estimate, harmed)
    rows = [document.VariantEstimate(**fields) for _, fields in estimates]
    return document.MetricResult(**_metric_name(metric), variants=rows, evidence=evidence)


def _track_record(base_rate: bandit.BaseRate) -> str:
    finished = base_rate.experiments
    source = "Until this project has a history, the default is that"
    if finished:
        source = f"Going by {finished:,} finished experiment{'s' * (finished > 1)},"
    return (
        f"{source} about {base_rate.win_rate:.0%} of ideas work. A challenger that is declared "
        f"the winner is really better about {min(base_rate.chance_real, 0.99):.0%} of the time."
    )


def _metric_name(metric: Metric) -> dict[str, Any]:
    return {name: getattr(metric, name) or 0 for name in document.MetricName.model_fields}


def _estimates(
    variants: Sequence[Variant],
    counts: bandit.Counts,
    estimate: bandit.Estimate,
    harmed: Sequence[bool],
) -> list[tuple[int, dict[str, Any]]]:
    """Each variant's column and figures, in the order of display."""
    units, conversions = counts.units.sum(axis=0), counts.conversions.sum(axis=0)
    late = 0 * units if counts.late is None else counts.late.sum(axis=0)
    total = conversions if counts.total is None else counts.total.sum(axis=0)
    rows = []
    for index, variant in sorted(enumerate(variants), key=lambda pair: pair[1].position):
        lift = estimate.lift[index]
        fields = {
            "key": variant.key,
            "name": variant.name,
            "control": index == 0,
            "retired": variant.retired_at is not None,
            "units": round(units[index]),
            "conversions": round(conversions[index]),
            "late": round(late[index]),
            "total": round(total[index], 6),
            "mean": estimate.mean[index],
            "interval": tuple(estimate.interval[index]),
            "prob_best": estimate.prob_best[index],
            "lift": lift and asdict(lift),
            "harmed": harmed[index],
        }
        rows.append((index, fields))
    return rows


def _verdict(
    goal: Metric, variants: Sequence[Variant], analysis: bandit.Analysis, base_rate: bandit.BaseRate
) -> document.Verdict:
    verdict, keys = analysis.verdict, [variant.key for variant in variants]
    evidence: dict[str, Any] = {"variants": keys}
    if verdict.evidence:
        evidence |= asdict(verdict.evidence) | {"leader": keys[verdict.evidence.leader]}
    challenger_won = verdict.status == "winner" and verdict.variant != 0
    return document.Verdict(
        status=verdict.status,
        variant=None if verdict.variant is None else keys[verdict.variant],
        summary=bandit.summarize(analysis, [variant.name for variant in variants], goal.event),
        reason=verdict.reason,
        days_left=verdict.days_left,
        days_to_winner=verdict.days_to_winner,
        chance_real=base_rate.chance_real if challenger_won else None,
        evidence=evidence,
    )
