"""A project's new facts since a cursor, for loading into a warehouse.

A cursor is the highest id of one table that a reader has been given.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
from django.db import connection
from django.db.models import Max, Model

from experiments.exports.columns import INTEGER, MOMENT, TEXT, Draws, moments
from experiments.exports.events import experiment_keys, project_events
from experiments.exports.formats import Rows
from experiments.exports.scan import Scan
from experiments.models import (
    Assignment,
    AuditEntry,
    Erasure,
    Event,
    Link,
    Period,
    Project,
    Variant,
)
from experiments.problems import Problem, Unavailable
from experiments.services.definitions import describe, with_parts
from experiments.storage import is_postgres

PATIENCE_SECONDS = 20

_WRITERS = """
    SELECT virtualtransaction FROM pg_locks
    WHERE relation = %s::regclass AND mode = 'RowExclusiveLock' AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class Page(NamedTuple):
    project: Project
    table: str
    after: int
    cursor: int
    """Where to go on from next time."""

    def select(self) -> Rows:
        """Call, and read the rows, inside one `locks.reading()`."""
        return TABLES[self.table][1](self.project, self.after, self.cursor)

    def filename(self, extension: str) -> str:
        """Named by where it begins, so that a page which is fetched again replaces itself."""
        return f"{self.table}-{self.after:012d}.{extension}"


def next_page(project: Project, table: str, after: int) -> Page:
    """Call outside any transaction: the snapshot must begin after the cursor is settled."""
    model = TABLES[table][0]
    if not 0 <= after <= _highest_issued(model):
        raise Problem(
            "is not a cursor of this table. After a restore from backup, start again from 0",
            field="after",
        )
    return Page(project, table, after, max(after, _settled_id(model)))


def _highest_issued(model: type[Model]) -> int:
    sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
    if is_postgres():
        sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))"
    with connection.cursor() as cursor:
        cursor.execute(sql, [model._meta.db_table])
        return int(cursor.fetchone()[0] or 0)


def _settled_id(model: type[Model]) -> int:
    """An id at or below which no more rows can appear.

    PostgreSQL hands out ids before the commit, so a lower id may yet turn up. But whoever holds
    one took the table's write lock first, and keeps it to the end: wait for those transactions.
    """
    highest: int = model._default_manager.aggregate(id=Max("id"))["id"] or 0
    if is_postgres():
        deadline = time.monotonic() + PATIENCE_SECONDS
        writers = _writers(model)
        while writers:
            if time.monotonic() > deadline:
                raise Unavailable("A long transaction is still writing these rows. Try again.")
            time.sleep(0.02)
            writers &= _writers(model)
    return highest


def _writers(model: type[Model]) -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(_WRITERS, [model._meta.db_table])
        return {transaction for (transaction,) in cursor.fetchall()}


def _assignments(project: Project, after: int, until: int) -> Rows:
    # `exposed_at` is left out: activation and links change it after the row has been fed.
    stored = dict.fromkeys(("id", "experiment_id", "variant_id", "period_id"), INTEGER)
    stored |= {"unit": TEXT, "assigned_at": INTEGER, "segments": TEXT}
    experiment = experiment_keys(project)
    draws = Draws(
        list(Variant.objects.filter(experiment__project=project).only("key")),
        list(Period.objects.filter(experiment__project=project).only("number", "weights")),
    )
    source = "experiments_assignment WHERE project_id = %s"
    return Scan(stored, source, (project.pk,), after, until).rows(
        "assignments",
        lambda chunk: {
            "sequence": chunk["id"],
            "experiment": experiment(chunk["experiment_id"]),
            "unit": chunk["unit"],
            **draws(chunk["variant_id"], chunk["period_id"]),
            "assigned_at": moments(chunk["assigned_at"]),
            "segments": chunk["segments"],
        },
    )


def _plain(name: str, model: type[Model], *texts: str, at: str) -> _Source:
    """A table of some texts and a time, which is fed as it is stored."""
    stored = {"id": INTEGER, at: INTEGER, **dict.fromkeys(texts, TEXT)}
    source = f"{model._meta.db_table} WHERE project_id = %s"

    def shape(chunk: pa.RecordBatch) -> dict[str, pa.Array]:
        return {"sequence": chunk["id"], **{t: chunk[t] for t in texts}, at: moments(chunk[at])}

    def rows(project: Project, after: int, until: int) -> Rows:
        return Scan(stored, source, (project.pk,), after, until).rows(name, shape)

    return model, rows


def _experiments(project: Project, after: int, until: int) -> Rows:
    """Each experiment that has changed, as it stands now."""
    changed = with_parts(
        project.experiments.filter(audit__id__gt=after, audit__id__lte=until)
        .annotate(sequence=Max("audit__id"))
        .order_by("sequence")
    )
    columns = {"sequence": INTEGER, "key": TEXT, "name": TEXT, "status": TEXT}
    columns |= dict.fromkeys(("created_at", "started_at", "ended_at"), MOMENT)
    rows = [
        {name: getattr(each, name) for name in columns}
        | {
            "shipped_variant": each.shipped_variant.key if each.shipped_variant else None,
            "definition": describe(each).model_dump_json(),
        }
        for each in changed
    ]
    schema = pa.schema({**columns, "shipped_variant": TEXT, "definition": TEXT})
    return Rows.of("experiments", pa.Table.from_pylist(rows, schema))


_Source = tuple[type[Model], Callable[[Project, int, int], Rows]]

# Erasures come last, so that a reader who goes in this order applies them to all it has loaded.
TABLES: dict[str, _Source] = {
    "assignments": (Assignment, _assignments),
    "events": (Event, project_events),
    "links": _plain("links", Link, "anonymous", "unit", "scope", at="linked_at"),
    "experiments": (AuditEntry, _experiments),
    "erasures": _plain("erasures", Erasure, "unit_sha256", at="erased_at"),
}
