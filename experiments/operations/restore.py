"""Loads a backup into an empty database of either engine, whole or not at all."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from django.contrib.auth import get_user_model
from django.db import connection, models
from django.db.migrations.executor import MigrationExecutor

from experiments import changes, storage
from experiments.locks import exclusive, writing
from experiments.management.base import migrate
from experiments.models import Experiment, Project
from experiments.operations import archive
from experiments.problems import Conflict

_STORED_AS_READ = (models.IntegerField, models.CharField, models.TextField, models.BooleanField)


def restore(file: IO[bytes]) -> tuple[archive.Header, int]:
    """Builds the tables as they were, fills them, then migrates. Returns the number of rows too."""
    lines = archive.read_lines(file)
    header = next(lines, None)
    if not isinstance(header, archive.Header):
        raise archive.damaged()
    with exclusive("migrate"):
        tables = archive.models_after(header.migrations)
        _require_empty(header)
        _migrate_to(header.migrations)
        with writing():
            for name in tables:
                storage.execute(f"DELETE FROM {connection.ops.quote_name(name)}")
            rows = _load(lines, tables)
    migrate()
    _announce()
    storage.execute("ANALYZE")
    return header, rows


def _require_empty(header: archive.Header) -> None:
    existing = connection.introspection.table_names()
    for model in (Project, get_user_model()):
        if model._meta.db_table in existing and model._default_manager.exists():
            raise Conflict(
                f"This database already has {model._meta.verbose_name_plural}. Restore into an "
                "empty one: a new ODDSON_DATA_DIR, or a new database in DATABASE_URL."
            )
    if not set(archive.applied_migrations()) <= set(header.migrations):
        raise Conflict(
            "This database has the tables of a later version than the backup. Restore into a new "
            "one, before any server has started on it."
        )


def _migrate_to(migrations: list[archive.Migration]) -> None:
    executor = MigrationExecutor(connection)
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in everything if (step[0].app_label, step[0].name) in migrations]
    executor.migrate(list(migrations), plan)


def _load(lines: Iterator[archive.Line], tables: dict[str, type[models.Model]]) -> int:
    loader, rows, end = None, 0, None
    for line in lines:
        if isinstance(line, archive.Table) and line.name in tables:
            loader = _Loader(tables[line.name], line)
        elif isinstance(line, archive.Rows) and loader:
            loader.insert(line.rows)
            rows += len(line.rows)
        elif isinstance(line, archive.End):
            end = line
        else:
            raise archive.damaged()
    if end is None or end.rows != rows:
        raise archive.damaged()
    return rows


class _Loader:
    def __init__(self, model: type[models.Model], table: archive.Table) -> None:
        fields = {field.column: field for field in model._meta.local_concrete_fields}
        if set(table.columns) != set(fields):
            raise archive.damaged()
        quote = connection.ops.quote_name
        self._target = f"{quote(table.name)} ({', '.join(map(quote, table.columns))})"
        self._converters = [
            (at, _converter(fields[column]))
            for at, column in enumerate(table.columns)
            if not isinstance(
                getattr(fields[column], "target_field", fields[column]), _STORED_AS_READ
            )
        ]
        if table.last_id and model._meta.auto_field:
            _continue_ids(table.name, str(model._meta.auto_field.column), table.last_id)

    def insert(self, rows: list[list[Any]]) -> None:
        for at, convert in self._converters:
            for row in rows:
                row[at] = convert(row[at])
        with connection.cursor() as cursor, connection.wrap_database_errors:
            if storage.is_postgres():
                with cursor.copy(f"COPY {self._target} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
            else:
                marks = ", ".join(["%s"] * len(rows[0]))
                cursor.executemany(f"INSERT INTO {self._target} VALUES ({marks})", rows)


def _converter(field: models.Field[Any, Any]) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        # In a JSON column that takes no NULL, None is JSON's null.
        if value is None and field.null:
            return None
        return field.get_db_prep_value(field.to_python(value), connection)

    return convert


def _continue_ids(table: str, column: str, last_id: int) -> None:
    if storage.is_postgres():
        storage.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", table, column, last_id)
    else:
        storage.execute("DELETE FROM sqlite_sequence WHERE name = %s", table)
        storage.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", table, last_id)


def _announce() -> None:
    """For servers that were already running on the empty database."""
    with writing():
        for project_id in Project.objects.values_list("id", flat=True):
            changes.publish(project_id)
        for experiment_id, project_id in Experiment.objects.values_list("id", "project_id"):
            changes.publish(project_id, experiment_id=experiment_id)
