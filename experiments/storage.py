"""Bulk reads and writes that run alike on SQLite and PostgreSQL.

Rows travel as one JSON text in each direction. A statement is then one round trip and one release
of the GIL, however many rows it moves. Statements go straight to the driver, on Django's connection
and in its transaction, which spares a small commit the cost of Django's cursor.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model

from experiments.rows import Row

_POSTGRES = "django.db.backends.postgresql"
_SQLITE_JSON = ("json_group_array", "json_array")

_encode = msgspec.json.Encoder().encode


def is_postgres() -> bool:
    # Not `connection.vendor`: finding the thread's connection costs microseconds each time.
    return bool(connections.settings[DEFAULT_DB_ALIAS]["ENGINE"] == _POSTGRES)


def as_json(value: Any) -> str:
    return _encode(value).decode()


def among(column: str, kind: str = "text") -> str:
    """A condition that holds when `column` is in a list, which is passed through `as_json`."""
    if is_postgres():
        return f"{column} = ANY(ARRAY(SELECT json_array_elements_text(%s)::{kind}))"
    return f"{column} IN (SELECT value FROM json_each(%s))"


def in_order_of(column: str, value: int) -> str:
    """`column = value`, for a query that is ordered by that column and then by id.

    Given the plain condition, PostgreSQL may walk the whole table by id to find a few rows.
    A second value, which no row has, keeps it on the column's index.
    """
    return f"{column} IN ({value:d}, 0)"


def execute(sql: str, *parameters: Any) -> int:
    """Runs a statement and returns how many rows it changed."""
    return int(_run(sql, parameters).rowcount)


def first_row(sql: str, *parameters: Any) -> tuple[Any, ...]:
    return tuple(_run(sql, parameters).fetchone())


def page_by_index() -> None:
    """Call in a transaction. With stale statistics, PostgreSQL would sort a table for each page."""
    if is_postgres():
        execute("SET LOCAL enable_sort = off")


class Query[T](NamedTuple):
    """The `columns` of `source` (what follows FROM), each row to be decoded as `shape`."""

    shape: Callable[..., T]
    columns: Iterable[str]
    source: str
    parameters: Sequence[Any]

    def read(self) -> list[T]:
        return read_together(self)[0]


def query[R: Row](model: type[Model], shape: type[R], where: str, *parameters: Any) -> Query[R]:
    source = f"{model._meta.db_table} WHERE {where}"
    return Query(shape, shape.__struct_fields__, source, parameters)


def read_together(*queries: Query[Any]) -> list[list[Any]]:
    """The rows of each query, in one statement."""
    gather, array = ("json_agg", "json_build_array") if is_postgres() else _SQLITE_JSON
    parts, parameters = [], list[Any]()
    for _, columns, source, own in queries:
        row = f"{array}({', '.join(columns)})"
        parts.append(f"(SELECT CAST({gather}({row}) AS text) FROM {source})")
        parameters += own
    texts = first_row(f"SELECT {', '.join(parts)}", *parameters)
    return [
        _decoder(each.shape).decode(text or "[]") for each, text in zip(queries, texts, strict=True)
    ]


def select(shape: Any, columns: Iterable[str], source: str, *parameters: Any) -> list[Any]:
    return Query(shape, columns, source, parameters).read()


def fetch[R: Row](model: type[Model], shape: type[R], where: str, *parameters: Any) -> list[R]:
    return query(model, shape, where, *parameters).read()


def insert(model: type[Model], rows: Sequence[Row], *, replace_on: tuple[str, ...] = ()) -> int:
    """Inserts rows in order, and returns how many were written.

    A row that is already there stays as it is, unless `replace_on` names the key to replace it by.
    """
    if not rows:
        return 0
    sql = _insert_sql(is_postgres(), model, rows[0].__struct_fields__, replace_on)
    return execute(sql, as_json(rows))


def insert_together(tables: dict[type[Model], Sequence[Row]]) -> bool:
    """Like `insert` for each table in turn. Returns whether every row was written."""
    filled = {model: rows for model, rows in tables.items() if rows}
    if not is_postgres() or len(filled) < 2:
        return all(insert(model, rows) == len(rows) for model, rows in filled.items())
    steps = (
        f"t{at} AS ({_insert_sql(True, model, rows[0].__struct_fields__, ())} RETURNING 1)"
        for at, (model, rows) in enumerate(filled.items())
    )
    counts = (f"(SELECT count(*) FROM t{at})" for at in range(len(filled)))
    sql = f"WITH {', '.join(steps)} SELECT {', '.join(counts)}"
    return first_row(sql, *map(as_json, filled.values())) == tuple(map(len, filled.values()))


def update(model: type[Model], column: str, values: Sequence[tuple[int, Any]]) -> None:
    """Sets one column of many rows, given as (id, value)."""
    if values:
        table, given = model._meta.db_table, _unpack_sql(is_postgres(), model, ("id", column))
        sql = f"UPDATE {table} SET {column} = given.{column} FROM ({given}) AS given"
        execute(f"{sql} WHERE {table}.id = given.id", as_json(values))


def matching(model: type[Model], *columns: str) -> str:
    """Like `among`, for several columns at once and a list of tuples."""
    return f"({', '.join(columns)}) IN ({_unpack_sql(is_postgres(), model, columns)})"


def delete(model: type[Model], where: str, *parameters: Any) -> int:
    return execute(f"DELETE FROM {model._meta.db_table} WHERE {where}", *parameters)


def _run(sql: str, parameters: Sequence[Any]) -> Any:
    database = connections[DEFAULT_DB_ALIAS]
    if database.connection is None or database.closed_in_transaction:
        database.ensure_connection()
    database.validate_no_broken_transaction()
    if database.vendor == "sqlite":
        sql = sql.replace("%s", "?")
    with database.wrap_database_errors:
        return database.connection.execute(sql, parameters)


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[list[Any]]:
    # Not strict: SQLite hands over truth values as numbers.
    return msgspec.json.Decoder(list[shape], strict=False)


@cache
def _unpack_sql(postgres: bool, model: type[Model], columns: tuple[str, ...]) -> str:
    if not postgres:
        values = (f"json_extract(value, '$[{at}]') AS {name}" for at, name in enumerate(columns))
        return f"SELECT {', '.join(values)} FROM json_each(%s)"
    fields: Iterable[Any] = model._meta.fields
    kinds = {field.column: field.cast_db_type(connection) for field in fields}
    values = (f"(item->>{at})::{kinds[name]} AS {name}" for at, name in enumerate(columns))
    return f"SELECT {', '.join(values)} FROM jsonb_array_elements(%s) AS item"


@cache
def _insert_sql(
    postgres: bool, model: type[Model], columns: tuple[str, ...], replace_on: tuple[str, ...]
) -> str:
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in replace_on)
    conflict = f"({', '.join(replace_on)}) DO UPDATE SET {changes}" if replace_on else "DO NOTHING"
    # Without a WHERE, SQLite would read ON as the start of a join condition.
    return (
        f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) "
        f"{_unpack_sql(postgres, model, columns)} WHERE true ON CONFLICT {conflict}"
    )
