"""Results by segment, from the stored tallies."""

from dataclasses import asdict
from typing import cast

from pydantic import BaseModel, Field

import bandit
from experiments.locks import reading
from experiments.models import Experiment, Metric
from experiments.results.document import Lift
from experiments.results.tables import Tables
from experiments.services.definitions import reload

NOT_SET = "(not set)"


class SegmentVariant(BaseModel):
    key: str
    name: str
    control: bool
    units: int = Field(description="A raw count, like `conversions`.")
    conversions: int
    total: float
    mean: float | None = Field(description="Adjusted for the periods. Null without units.")
    lift: Lift | None = Field(
        description="`estimate` is the segment's own. `shrunken` and `interval` are pooled."
    )
    highlighted: bool = Field(description="Its lift here is proven to differ from elsewhere.")


class SegmentResult(BaseModel):
    value: str
    is_other: bool = Field(description="Holds all the values past the limit.")
    variants: list[SegmentVariant]


class Breakdown(BaseModel):
    attribute: str
    segments: list[SegmentResult] = Field(description="The largest first, and the rest last.")


def breakdowns(experiment: Experiment, metric: Metric | None = None) -> list[Breakdown]:
    """One for each attribute that the experiment records; for the goal unless a metric is given."""
    with reading():
        experiment = reload(experiment)
        tables = Tables(experiment, by_segment=True)
        stored = list(experiment.segment_values.values_list("attribute", "value", "id"))
    # The attributes share the error rate: a reader looks at all of them.
    error_rate = bandit.Thresholds(**experiment.thresholds).error_rate
    return [
        _breakdown(
            attribute,
            {value: segment_id for name, value, segment_id in stored if name == attribute},
            tables,
            metric or experiment.goal,
            error_rate / len(experiment.segments),
        )
        for attribute in experiment.segments
    ]


def _breakdown(
    attribute: str, ids: dict[str | None, int], tables: Tables, metric: Metric, error_rate: float
) -> Breakdown:
    every = {value: tables.counts(metric, tables.segment == each) for value, each in ids.items()}
    counts = {value: own for value, own in every.items() if own.units.any()}
    values = sorted(counts, key=lambda value: (value is None, -counts[value].units.sum(), value))
    pooled = bandit.segments(
        [counts[value] for value in values],
        kind=cast(bandit.Kind, metric.kind),
        error_rate=error_rate,
    )
    other = "other (the rest)" if "other" in counts else "other"
    return Breakdown(
        attribute=attribute,
        segments=[
            SegmentResult(
                value=other if value is None else value or NOT_SET,
                is_other=value is None,
                variants=_variants(tables, counts[value], segment),
            )
            for value, segment in zip(values, pooled, strict=True)
        ],
    )


def _variants(
    tables: Tables, counts: bandit.Counts, segment: bandit.Segment
) -> list[SegmentVariant]:
    units, total, _ = (sums.sum(axis=0) for sums in counts.sums("value"))
    return [
        SegmentVariant(
            key=variant.key,
            name=variant.name,
            control=variant.is_control,
            units=round(units[column]),
            conversions=round(counts.conversions[:, column].sum()),
            total=round(total[column], 6),
            mean=segment.mean[column] if units[column] else None,
            lift=Lift(**asdict(lift)) if (lift := segment.lift[column]) else None,
            highlighted=segment.highlighted[column],
        )
        for column, variant in sorted(enumerate(tables.variants), key=lambda pair: pair[1].position)
    ]
