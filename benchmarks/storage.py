"""Bytes that each fact takes (and its indexes' part): `python -m benchmarks.storage`."""

import argparse
import random
import sqlite3
import tempfile
import uuid
from contextlib import closing

import httpx
import psycopg

from tests.support.api import Api
from tests.support.processes import Installation, Postgres, wait_for

TABLES = {name: f"experiments_{name}" for name in ("assignment", "event", "outcome")}
_SQLITE_BYTES = (
    "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) WHERE tbl_name = '{}'"
)
_SQLITE_SIZES = _SQLITE_BYTES, f"{_SQLITE_BYTES} AND type = 'index'"
_POSTGRES_SIZES = "SELECT pg_total_relation_size('{}')", "SELECT pg_indexes_size('{}')"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thousands", type=int, default=100, help="of units")
    thousands = parser.parse_args().thousands
    print("| | " + " | ".join(TABLES) + " | the three in a backup |\n| --- |" + " --: |" * 4)
    with tempfile.TemporaryDirectory() as folder:
        packed = _fill(folder, "", thousands)
        with closing(sqlite3.connect(f"{folder}/data/oddson.sqlite3")) as connection:
            _report("SQLite", connection, *_SQLITE_SIZES, packed)
    with tempfile.TemporaryDirectory() as folder, Postgres("fsync=off") as postgres:
        packed = _fill(folder, url := postgres.create_database(), thousands)
        with psycopg.connect(url) as connection:
            _report("PostgreSQL", connection, *_POSTGRES_SIZES, packed)


def _fill(folder, url, thousands):
    """Each unit is a UUID, and buys once with a UUID as the event's id. Returns backup bytes."""
    chance = random.Random(1)

    def new_id():
        return str(uuid.UUID(int=chance.getrandbits(128)))

    with Installation(folder, DATABASE_URL=url, ODDSON_DATABASE_PATIENCE_MS="60000") as oddson:
        with httpx.Client(base_url=oddson.serve().url, timeout=90) as client:
            api = Api(client, oddson.create_key())
            api.create()
            for _ in range(thousands):
                units = api.allocate_all(new_id() for _ in range(1000))
                events = [{"unit": unit, "event": "purchase", "id": new_id()} for unit in units]
                api.post("/events", {"events": [each | {"value": 19.9} for each in events]})
            wait_for(lambda: api.totals() == (1000 * thousands,) * 2, 600, pause=1)
        oddson.run("backup", backup := oddson.folder / "backup")
        return backup.stat().st_size / (1000 * thousands)


def _report(engine, connection, whole, indexes, packed):
    def per_row(size_of, table):
        [(size,)] = connection.execute(size_of.format(table))
        [(rows,)] = connection.execute(f"SELECT count(*) FROM {table}")
        return f"{size / rows:.0f}"

    cells = (f"{per_row(whole, table)} ({per_row(indexes, table)})" for table in TABLES.values())
    print(f"| {engine} | {' | '.join(cells)} | {packed:.0f} |")


if __name__ == "__main__":
    main()
