"""An experiment's tallies as the arrays that `bandit` takes."""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

import bandit
from experiments import clock, storage
from experiments.counting.rules import PROPAGATION, bucket_width
from experiments.counting.tallies import SUMS
from experiments.models import UNITS, Experiment, Metric, Period, Tally, Variant
from experiments.models.facts import MILLIONTHS

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_LONGEST_DAY = 25 * clock.HOUR
_KEYS = ("segment_id", "bucket", "period_id", "variant_id", "metric_id")
_PERIOD = ("number", "id", "CAST(weights AS text)")


class _Period(NamedTuple):
    number: int
    id: int
    weights: str


class Tables:
    """A row for each period and a column for each of `variants`, the control first.

    Read `experiment` and these tables within one `locks.reading()`.
    """

    def __init__(self, experiment: Experiment, *, by_segment: bool = False) -> None:
        self.experiment = experiment
        self.variants: list[Variant] = sorted(experiment.variants.all(), key=lambda v: v.number)
        columns = [*_KEYS, *(f"CAST({name} AS double precision)" for name in SUMS)]
        own = "WHERE experiment_id = %s"
        tallies = f"{Tally._meta.db_table} {own} AND segment_id {'>' if by_segment else '='} 0"
        periods, rows = storage.read_together(
            storage.Query(_Period, _PERIOD, f"{Period._meta.db_table} {own}", [experiment.id]),
            storage.Query(list[float], columns, tallies, [experiment.id]),
        )
        periods.sort()
        shares = [msgspec.json.decode(period.weights) for period in periods]
        self.period_weights: Floats = np.array(
            [[weights.get(each.key, 0) for each in self.variants] for weights in shares], float
        ).reshape(-1, len(self.variants))

        table = np.array(rows, float).reshape(-1, len(columns))
        self.segment, self.bucket, period, variant, self.metric = table[:, :5].astype(np.int64).T
        self.sums: Floats = table[:, 5:]
        # An erased unit can leave a tally before it has entered it.
        self.sums[:, 0] = np.maximum(self.sums[:, 0], 0)
        self.row = _indexes(period, [each.id for each in periods])
        self.column = _indexes(variant, [each.id for each in self.variants])

    def counts(self, metric: Metric, chosen: Flags | bool = True) -> bandit.Counts:
        """Over the `chosen` tallies, such as `closed(metric, now)` or `segment == id`."""
        converted, late, total, squares, delay, delay_squares = self._sum(metric.id, chosen)
        # For a moment, a unit's outcome can be counted ahead of its exposure.
        units = np.maximum(self._sum(UNITS, chosen)[0], converted + late)
        return bandit.Counts(
            units,
            converted,
            total=total / MILLIONTHS * (converted > 0),
            squares=squares / MILLIONTHS**2 * (converted > 0),
            late=late,
            delay=np.minimum(delay / metric.window, converted),
            delay_squares=np.minimum(delay_squares / metric.window**2, converted),
        )

    def closed(self, metric: Metric, now: int) -> Flags:
        closed: Flags = (self.bucket_ends() + metric.window <= now) | self.experiment.sealed
        return closed

    def bucket_ends(self) -> NDArray[np.int64]:
        experiment = self.experiment
        ends: NDArray[np.int64] = np.where(
            self.bucket < experiment.thinned_until,
            np.minimum(self.bucket + _LONGEST_DAY, experiment.thinned_until),
            self.bucket + bucket_width(experiment.goal.window),
        )
        if experiment.ended_at:
            ends = np.minimum(ends, clock.to_micros(experiment.ended_at) + PROPAGATION)
        return ends

    def _sum(self, metric_id: int, chosen: Flags | bool) -> Floats:
        taken = (self.metric == metric_id) & chosen
        periods, variants = self.period_weights.shape
        cells = self.row[taken] * variants + self.column[taken]
        sums = [np.bincount(cells, each, periods * variants) for each in self.sums[taken].T]
        return np.array(sums, float).reshape(len(SUMS), periods, variants)


def _indexes(ids: NDArray[np.int64], known: list[int]) -> NDArray[np.int64]:
    order = np.argsort(known)
    return order[np.searchsorted(known, ids, sorter=order)]
