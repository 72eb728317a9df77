"""A row for each unit that counts in an experiment."""

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from experiments import storage
from experiments.exports import columns
from experiments.exports.columns import INTEGER, TEXT
from experiments.exports.formats import Rows
from experiments.exports.scan import Scan
from experiments.models import Experiment, Metric
from experiments.results.backdrop import counted_until
from experiments.results.tables import Tables

_ASSIGNMENT = {
    **dict.fromkeys(("id", "variant_id", "period_id", "exposed_at"), INTEGER),
    "unit": TEXT,
}
_OUTCOME = dict.fromkeys(("assignment_id", "metric_id", "converted_at", "value"), INTEGER)

_decode_segments = msgspec.json.Decoder(dict[str, str]).decode


def units(experiment: Experiment) -> Rows:
    draws = columns.Draws(list(experiment.variants.all()), list(experiment.periods.all()))
    zone, others = experiment.project.time_zone, columns.metric_columns(experiment)
    open_from = _first_open_exposure(experiment)

    def shape(chunk: pa.RecordBatch) -> dict[str, pa.Array]:
        outcomes = _Outcomes(experiment, chunk["id"])
        goal, drawn = outcomes.of(experiment.goal), draws(chunk["variant_id"], chunk["period_id"])
        converted = goal["converted_at"].is_valid()
        return {
            "unit": chunk["unit"],
            "variant": drawn["variant"],
            "exposed_at": columns.moments(chunk["exposed_at"]),
            "period": drawn["period"],
            "propensity": drawn["propensity"],
            "converted": converted,
            "converted_at": columns.moments(goal["converted_at"]),
            "value": columns.amounts(goal["value"].fill_null(0)),
            "window_closed": pc.less(chunk["exposed_at"], open_from),
            "late": pc.and_not(goal["value"].is_valid(), converted),
            "exposure_date": columns.local_dates(chunk["exposed_at"], zone),
            "time_zone": pa.repeat(zone, len(chunk)),
            **(_segments(experiment, chunk["segments"]) if experiment.segments else {}),
            **{name: outcomes.measure(metric) for name, metric in others.items()},
        }

    stored = _ASSIGNMENT | ({"segments": TEXT} if experiment.segments else {})
    own = storage.in_order_of("experiment_id", experiment.pk)
    source = f"experiments_assignment WHERE {own} AND exposed_at IS NOT NULL"
    return Scan(stored, source, order="experiment_id, id").rows("units", shape)


def _first_open_exposure(experiment: Experiment) -> int:
    """As in the results, windows close a whole bucket at a time."""
    tables, goal, now = Tables(experiment), experiment.goal, counted_until()
    return int(tables.bucket[~tables.closed(goal, now)].min(initial=now - goal.window))


def _segments(experiment: Experiment, recorded: pa.Array) -> dict[str, pa.Array]:
    encoded = recorded.dictionary_encode()
    decoded = [_decode_segments(text or "{}") for text in encoded.dictionary.to_pylist()]
    return {
        f"segment_{name}": pa.array([own.get(name) or None for own in decoded], TEXT).take(
            encoded.indices
        )
        for name in experiment.segments
    }


class _Outcomes:
    """Of one chunk of assignments. Most have none, so joining here is cheaper than in SQL."""

    def __init__(self, experiment: Experiment, ids: pa.Array) -> None:
        metric_ids = ", ".join(str(metric.pk) for metric in experiment.metrics.all())
        source = (
            "experiments_outcome WHERE assignment_id BETWEEN %s AND %s"
            f" AND metric_id IN ({metric_ids})"
        )
        span = (ids[0].as_py(), ids[-1].as_py()) if len(ids) else (1, 0)
        self._ids, self._stored = ids, Scan(_OUTCOME, source, span).fetch()

    def of(self, metric: Metric) -> pa.RecordBatch:
        """A row for each assignment, of nulls where it has no outcome."""
        own = self._stored.filter(pc.equal(self._stored["metric_id"], metric.pk))
        return own.take(pc.index_in(self._ids, own["assignment_id"]))

    def measure(self, metric: Metric) -> pa.Array:
        return columns.amounts(self.of(metric)["value"].fill_null(0))
