"""From the way facts are stored to the way they are exported."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from experiments.models import Experiment, Metric, Period, Variant

INTEGER, TEXT, FLAG = pa.int64(), pa.string(), pa.bool_()
MOMENT = pa.timestamp("us", "UTC")


def moments(micros: pa.Array) -> pa.Array:
    return micros.cast(MOMENT)


def local_dates(micros: pa.Array, zone: str) -> pa.Array:
    return pc.local_timestamp(micros.cast(pa.timestamp("us", zone))).cast(pa.date32())


def amounts(millionths: pa.Array) -> pa.Array:
    return millionths.cast(pa.decimal128(19, 0)).view(pa.decimal128(19, 6))


class Lookup:
    """Turns a column of ids into what they stand for; an unknown id becomes null."""

    def __init__(self, values: Mapping[int, Any], kind: pa.DataType) -> None:
        self.ids = pa.array(values.keys(), INTEGER)
        self.values = pa.array(values.values(), kind)

    def __call__(self, ids: pa.Array) -> pa.Array:
        return self.values.take(pc.index_in(ids, self.ids))


class Draws:
    """Names the variant and period of assignments, and the chance that each had."""

    def __init__(self, variants: Sequence[Variant], periods: Sequence[Period]) -> None:
        self._keys = {variant.pk: variant.key for variant in variants}
        self._weights = {period.pk: period.weights for period in periods}
        self._variant = Lookup(self._keys, TEXT)
        self._period = Lookup({period.pk: period.number for period in periods}, INTEGER)
        self._span = max(self._keys, default=0) + 1

    def __call__(self, variant_ids: pa.Array, period_ids: pa.Array) -> dict[str, pa.Array]:
        pairs = pa.array(period_ids.to_numpy() * np.int64(self._span) + variant_ids.to_numpy())
        encoded = pairs.dictionary_encode()
        chances = [
            self._weights.get(period, {}).get(self._keys.get(variant))
            for period, variant in (divmod(n, self._span) for n in encoded.dictionary.to_pylist())
        ]
        return {
            "variant": self._variant(variant_ids),
            "period": self._period(period_ids),
            "propensity": pa.array(chances, pa.float64()).take(encoded.indices),
        }


def metric_columns(experiment: Experiment) -> dict[str, Metric]:
    """A column name for each metric beside the goal, such as `metric_purchase_value`."""
    named: dict[str, Metric] = {}
    for metric in experiment.metrics.all():
        if metric.role != Metric.Role.GOAL:
            name = f"metric_{metric.event}_{metric.kind}"
            named[f"{name}_{metric.pk}" if name in named else name] = metric
    return named
