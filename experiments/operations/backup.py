"""Copies the whole database as it stood at one moment, without holding up any writer."""

from collections.abc import Iterator
from itertools import batched
from typing import IO

from django.db import connection
from django.db.models import Model
from django.utils import timezone

from experiments import storage
from experiments.locks import reading
from experiments.operations import archive
from experiments.problems import Problem

_ROWS_PER_LINE = 500


def back_up(file: IO[bytes]) -> int:
    """Returns how many rows it copied. It never migrates, so it can run before an upgrade."""
    end = archive.End(0)
    with reading():
        migrations = archive.applied_migrations()
        if not migrations:
            raise Problem("There is no database here. Check ODDSON_DATA_DIR and DATABASE_URL.")
        archive.write_lines(file, _lines(migrations, end))
    return end.rows


def _lines(migrations: list[archive.Migration], end: archive.End) -> Iterator[archive.Line]:
    yield archive.Header(timezone.now(), migrations, archive.secret_fingerprint())
    for name, model in archive.models_after(migrations).items():
        fields = model._meta.local_concrete_fields
        yield archive.Table(name, [str(field.column) for field in fields], _last_id(model))
        values = model._base_manager.order_by().values_list(*(field.attname for field in fields))
        for rows in batched(values.iterator(_ROWS_PER_LINE), _ROWS_PER_LINE, strict=False):
            end.rows += len(rows)
            yield archive.Rows(list(rows))
    yield end


def _last_id(model: type[Model]) -> int | None:
    if (field := model._meta.auto_field) is None:
        return None
    with connection.cursor() as cursor:
        if storage.is_postgres():
            sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(sql, [model._meta.db_table, field.column])
        else:
            sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
            cursor.execute(sql, [model._meta.db_table])
        return cursor.fetchone()[0] or None
