"""Read-only views for BI tools. docs/exports.md describes them.

Neither database lets a column change under a view: a later migration that alters one of these
tables calls `drop_views` first and `create_views` last.
"""

from typing import Any

from django.db import migrations

_NAMES = "project.key AS project, experiment.key AS experiment, variant.key AS variant"
_METRIC = "metric.id AS metric_id, metric.role, metric.event, metric.kind"


def _placed(table: str) -> str:
    return f"""
        JOIN experiments_experiment AS experiment ON experiment.id = {table}.experiment_id
        JOIN experiments_project AS project ON project.id = experiment.project_id
        JOIN experiments_variant AS variant ON variant.id = {table}.variant_id
        JOIN experiments_period AS period ON period.id = {table}.period_id"""


def _views(*, postgres: bool) -> dict[str, str]:
    def moment(micros: str) -> str:
        if postgres:
            return f"timestamptz 'epoch' + {micros} * interval '1 microsecond'"
        return f"strftime('%Y-%m-%d %H:%M:%f', {micros} / 1e6, 'unixepoch')"

    def amount(millionths: str) -> str:
        return f"{millionths} * 0.000001" if postgres else f"{millionths} / 1e6"

    propensity = "json_extract(period.weights, '$.\"' || variant.key || '\"')"
    if postgres:
        propensity = "(period.weights ->> variant.key)::double precision"
    return {
        "oddson_experiments": """
            SELECT project.key AS project, experiment.key AS experiment, experiment.name,
                experiment.status, experiment.mode, experiment.started_at, experiment.ended_at,
                project.time_zone, results.units, results.verdict, results.leader,
                results.prob_best, results.final, results.updated_at
            FROM experiments_experiment AS experiment
            JOIN experiments_project AS project ON project.id = experiment.project_id
            JOIN experiments_results AS results ON results.experiment_id = experiment.id""",
        "oddson_tallies": f"""
            SELECT {_NAMES}, period.number AS period, {moment("exposed.bucket")} AS exposed_from,
                {_METRIC}, exposed.count AS units, coalesce(tally.count, 0) AS conversions,
                {amount("coalesce(tally.total, 0)")} AS total
            FROM experiments_tally AS exposed {_placed("exposed")}
            JOIN experiments_metric AS metric ON metric.experiment_id = experiment.id
            LEFT JOIN experiments_tally AS tally ON tally.experiment_id = exposed.experiment_id
                AND tally.segment_id = 0 AND tally.bucket = exposed.bucket
                AND tally.period_id = exposed.period_id AND tally.variant_id = exposed.variant_id
                AND tally.metric_id = metric.id
            WHERE exposed.segment_id = 0 AND exposed.metric_id = 0""",
        "oddson_outcomes": f"""
            SELECT {_NAMES}, assignment.unit, period.number AS period, {propensity} AS propensity,
                {moment("assignment.exposed_at")} AS exposed_at,
                nullif(assignment.segments, ''){"::jsonb" if postgres else ""} AS segments,
                {_METRIC}, outcome.converted_at IS NOT NULL AS converted,
                {moment("outcome.converted_at")} AS converted_at,
                {amount("coalesce(outcome.value, 0)")} AS value
            FROM experiments_assignment AS assignment {_placed("assignment")}
            JOIN experiments_metric AS metric ON metric.experiment_id = experiment.id
            LEFT JOIN experiments_outcome AS outcome
                ON outcome.assignment_id = assignment.id AND outcome.metric_id = metric.id
            WHERE assignment.exposed_at IS NOT NULL""",
        "oddson_events": f"""
            SELECT project.key AS project, event.unit, event.name AS event,
                {amount("event.value")} AS value, {moment("event.occurred_at")} AS occurred_at,
                {moment("event.received_at")} AS received_at, event.key AS id, event.reverses,
                experiment.key AS experiment, event.scope
            FROM experiments_event AS event
            JOIN experiments_project AS project ON project.id = event.project_id
            LEFT JOIN experiments_experiment AS experiment ON experiment.id = event.experiment_id""",
    }


def create_views(apps: Any, editor: Any) -> None:
    for name, query in _views(postgres=editor.connection.vendor == "postgresql").items():
        editor.execute(f"CREATE VIEW {name} AS {query}", params=None)


def drop_views(apps: Any, editor: Any) -> None:
    for name in _views(postgres=False):
        editor.execute(f"DROP VIEW {name}")


class Migration(migrations.Migration):
    dependencies = [("experiments", "0001_initial")]
    operations = [migrations.RunPython(create_views, drop_views)]
