"""The backup file: gzipped JSON lines that any engine and any later version can load.

A header comes first. Each table follows, as a `Table` line and lines of `Rows`.
"""

import gzip
import zlib
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any

import msgspec
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils.crypto import salted_hmac
from msgspec import Struct

from experiments.problems import Problem

Migration = tuple[str, str]


class Header(Struct, tag="oddson-backup-1"):
    made_at: datetime
    migrations: list[Migration]
    secret_fingerprint: str


class Table(Struct, tag="table"):
    name: str
    columns: list[str]
    last_id: int | None
    """The highest id ever given out. Export cursors rely on no id being used twice."""


class Rows(Struct, tag="rows"):
    rows: list[Any]


class End(Struct, tag="end"):
    rows: int


Line = Header | Table | Rows | End


def write_lines(file: IO[bytes], lines: Iterator[Line]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed:
        for line in lines:
            packed.write(msgspec.json.encode(line) + b"\n")


def read_lines(file: IO[bytes]) -> Iterator[Line]:
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            yield from map(msgspec.json.Decoder(Line).decode, packed)
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise damaged() from error


def damaged() -> Problem:
    return Problem("This is not a whole backup made by `oddson backup`. Nothing was loaded.")


def secret_fingerprint() -> str:
    return salted_hmac("oddson backup", "", algorithm="sha256").hexdigest()[:16]


def applied_migrations() -> list[Migration]:
    return sorted(MigrationLoader(connection).applied_migrations)


def models_after(migrations: list[Migration]) -> dict[str, type[Model]]:
    """Table name to model, as these migrations left it."""
    loader = MigrationLoader(connection)
    if unknown := [".".join(each) for each in migrations if each not in loader.graph.nodes]:
        raise Problem(f"A later version of Oddson made this data ({unknown[0]}). Upgrade first.")
    models = loader.project_state(migrations).apps.get_models(include_auto_created=True)
    return {m._meta.db_table: m for m in models if m._meta.managed and not m._meta.proxy}
