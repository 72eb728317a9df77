"""Column types that behave alike on SQLite and PostgreSQL."""

import secrets
from typing import Any

import django_stubs_ext
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

django_stubs_ext.monkeypatch()

# A reference from a table of facts or counts. Checking and indexing each one would halve the rate
# of inserts; only the fast path and the jobs write these rows.
UNCHECKED: dict[str, Any] = {
    "on_delete": models.DO_NOTHING,
    "db_constraint": False,
    "db_index": False,
    "related_name": "+",
}


def new_salt() -> str:
    return secrets.token_hex(16)


class IdField(models.TextField[Any, Any]):
    """An app's id, compared byte by byte whatever the database's locale."""

    def db_parameters(self, connection: BaseDatabaseWrapper) -> Any:
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}


class ExactIntegerField(models.Field[int, int]):
    """A whole number of any size: sums of squared millionths outgrow 64 bits."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "numeric" if connection.vendor == "postgresql" else "text"

    def get_prep_value(self, value: object) -> str:
        return str(value)

    def to_python(self, value: Any) -> int:
        return int(value)

    def from_db_value(self, value: Any, *_: object) -> int:
        return int(value)
