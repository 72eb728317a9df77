"""Raw events, as they were received."""

from collections.abc import Mapping

import pyarrow as pa

from experiments import storage
from experiments.exports.columns import FLAG, INTEGER, TEXT, Lookup, amounts, local_dates, moments
from experiments.exports.formats import Rows
from experiments.exports.scan import Scan
from experiments.models import Experiment, Project

_STORED = {
    "id": INTEGER,
    "unit": TEXT,
    "name": TEXT,
    "value": INTEGER,
    "occurred_at": INTEGER,
    "received_at": INTEGER,
    "client_timed": FLAG,
    "scope": TEXT,
    "key": TEXT,
    "reverses": TEXT,
    "experiment_id": INTEGER,
}
_USER = """coalesce((
    SELECT link.unit FROM experiments_link AS link
    WHERE link.anonymous = event.unit AND link.project_id = event.project_id
), event.unit)"""
# "+ 0" keeps the planner on the unit's index.
_COUNTS = "own.experiment_id + 0 = %s AND own.exposed_at IS NOT NULL"
_WITH_COUNTED_UNIT = f"""(
    SELECT event.*, coalesce((
        SELECT own.unit FROM experiments_assignment AS own WHERE own.unit = {_USER} AND {_COUNTS}
    ), (
        SELECT min(own.unit)
        FROM experiments_link AS sibling JOIN experiments_assignment AS own
        ON own.unit = sibling.anonymous
        WHERE sibling.unit = {_USER} AND sibling.project_id = event.project_id AND {_COUNTS}
    )) AS counted_unit
    FROM experiments_event AS event
) AS event"""


def project_events(project: Project, after: int, until: int) -> Rows:
    source = "experiments_event WHERE project_id = %s"
    return _rows(project, Scan(_STORED, source, (project.pk,), after, until))


def experiment_events(experiment: Experiment) -> Rows:
    """The events that can bear on its metrics, each with the id that its person counts under."""
    names = [experiment.activation_event, *(metric.event for metric in experiment.metrics.all())]
    source = (
        f"{_WITH_COUNTED_UNIT} WHERE project_id = %s AND coalesce(experiment_id, %s) = %s"
        f" AND ({storage.among('name')} OR reverses IS NOT NULL) AND counted_unit IS NOT NULL"
    )
    own, project = (experiment.pk, experiment.pk), experiment.project
    parameters = (*own, project.pk, *own, storage.as_json(names))
    return _rows(project, Scan({**_STORED, "counted_unit": TEXT}, source, parameters))


def experiment_keys(project: Project) -> Lookup:
    keys: Mapping[int, str] = dict(project.experiments.values_list("id", "key"))
    return Lookup(keys, TEXT)


def _rows(project: Project, scan: Scan) -> Rows:
    experiment, zone = experiment_keys(project), project.time_zone

    def shape(chunk: pa.RecordBatch) -> dict[str, pa.Array]:
        return {
            "sequence": chunk["id"],
            **{name: chunk[name] for name in ("unit", "counted_unit") if name in scan.columns},
            "event": chunk["name"],
            "value": amounts(chunk["value"]),
            "occurred_at": moments(chunk["occurred_at"]),
            "received_at": moments(chunk["received_at"]),
            "local_date": local_dates(chunk["occurred_at"], zone),
            "time_zone": pa.repeat(zone, len(chunk)),
            "id": chunk["key"],
            "reverses": chunk["reverses"],
            "experiment": experiment(chunk["experiment_id"]),
            "scope": chunk["scope"],
            "client_timed": chunk["client_timed"],
        }

    return scan.rows("events", shape)
