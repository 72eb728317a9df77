"""The tables that come from tallies and posteriors: the same numbers as on the page."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from experiments import segments as segment_results
from experiments.exports.columns import FLAG, INTEGER, MOMENT, TEXT, metric_columns
from experiments.exports.formats import Rows
from experiments.models import Experiment
from experiments.results import reading
from experiments.results.document import Lift, MetricName, VariantEstimate

_FLOAT, _SUM = pa.float64(), pa.decimal128(38, 6)
_COUNTS = {"units": INTEGER, "conversions": INTEGER, "total": _SUM}
_LIFT = dict.fromkeys(("lift", "lift_low", "lift_high", "lift_shrunken"), _FLOAT)
_ESTIMATE = {
    "variant": TEXT,
    "name": TEXT,
    **_COUNTS,
    "late": INTEGER,
    **dict.fromkeys(("mean", "mean_low", "mean_high", "prob_best"), _FLOAT),
    **_LIFT,
    **dict.fromkeys(("control", "retired", "harmed"), FLAG),
}


def summary(experiment: Experiment) -> Rows:
    document = reading.current_results(experiment)
    posterior = dict.fromkeys(("alpha", "beta", "expected_loss", "weight"), _FLOAT)
    state = {"verdict": TEXT, "final": FLAG, "updated_at": MOMENT}
    verdict = document.verdict
    rows = (
        _estimate(variant)
        | {
            "verdict": verdict.status if verdict.variant in (None, variant.key) else None,
            "final": document.final,
            "updated_at": document.updated_at,
        }
        for variant in document.variants
    )
    return _rows("summary", _ESTIMATE | posterior | state, rows)


def metrics(experiment: Experiment) -> Rows:
    document = reading.current_results(experiment)
    listed: list[tuple[str, MetricName, Sequence[VariantEstimate]]] = [
        ("goal", document.goal, document.variants),
        *(("secondary", metric, metric.variants) for metric in document.metrics),
        *(("guardrail", metric, metric.variants) for metric in document.guardrails),
    ]
    rows = (
        dict(metric) | {"role": role} | _estimate(variant)
        for role, metric, variants in listed
        for variant in variants
    )
    names = dict.fromkeys(("role", "event", "kind", "direction"), TEXT) | {"window_hours": _FLOAT}
    return _rows("metrics", names | _ESTIMATE, rows)


def daily(experiment: Experiment) -> Rows:
    goal = reading.daily(experiment)
    others = {
        name: reading.daily(experiment, metric).variants
        for name, metric in metric_columns(experiment).items()
    }
    rows = (
        {
            "date": day,
            "time_zone": experiment.project.time_zone,
            "variant": key,
            "units": own.units[index],
            "conversions": own.conversions[index],
            "total": own.total[index],
            **{name: variants[key].total[index] for name, variants in others.items()},
        }
        for index, day in enumerate(goal.days)
        for key, own in goal.variants.items()
    )
    place = {"date": pa.date32(), "time_zone": TEXT, "variant": TEXT}
    return _rows("daily", place | _COUNTS | dict.fromkeys(others, _SUM), rows)


def segments(experiment: Experiment) -> Rows:
    rows = (
        dict(variant)
        | {"attribute": breakdown.attribute, "segment": segment.value, "variant": variant.key}
        | _lift(variant.lift)
        for breakdown in segment_results.breakdowns(experiment)
        for segment in breakdown.segments
        for variant in segment.variants
    )
    place = dict.fromkeys(("attribute", "segment", "variant"), TEXT)
    figures = _COUNTS | {"mean": _FLOAT} | _LIFT | {"highlighted": FLAG}
    return _rows("segments", place | figures, rows)


def periods(experiment: Experiment) -> Rows:
    stored = list(experiment.periods.all())
    ends = [*(period.started_at for period in stored[1:]), experiment.ended_at]
    rows = (
        {
            "period": period.number,
            "started_at": period.started_at,
            "ended_at": ended_at,
            "variant": variant.key,
            "weight": period.weights.get(variant.key, 0),
        }
        for period, ended_at in zip(stored, ends, strict=False)
        for variant in experiment.variants.all()
    )
    times = {"period": INTEGER, "started_at": MOMENT, "ended_at": MOMENT}
    return _rows("periods", times | {"variant": TEXT, "weight": _FLOAT}, rows)


def _estimate(variant: VariantEstimate) -> dict[str, Any]:
    low, high = variant.interval
    named = {"variant": variant.key, "mean_low": low, "mean_high": high}
    return dict(variant) | named | _lift(variant.lift)


def _lift(lift: Lift | None) -> dict[str, float | None]:
    figures = (lift.estimate, *lift.interval, lift.shrunken) if lift else (None,) * 4
    return dict(zip(_LIFT, figures, strict=True))


def _rows(name: str, kinds: Mapping[str, pa.DataType], rows: Iterable[dict[str, Any]]) -> Rows:
    sums = [column for column, kind in kinds.items() if kind == _SUM]
    exact = [row | {column: Decimal(f"{row[column]:.6f}") for column in sums} for row in rows]
    return Rows.of(name, pa.Table.from_pylist(exact, pa.schema(kinds)))
