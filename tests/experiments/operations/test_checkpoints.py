import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from django.db import connection

from experiments import storage
from experiments.locks import writing
from experiments.operations import checkpoints

PAGE = 4096
ROWS = 500


@pytest.fixture
def path(transactional_db, monkeypatch):
    """Of a database with an empty log, and a table in which each row fills a page."""
    monkeypatch.setattr(checkpoints, "LOG_PAGES", 50)
    storage.execute("CREATE TABLE pages (id integer PRIMARY KEY, changes integer, filler blob)")
    for row in range(ROWS):
        storage.execute("INSERT INTO pages VALUES (%s, 0, zeroblob(3000))", row)
    storage.first_row("PRAGMA wal_checkpoint(TRUNCATE)")
    checkpoints.checkpoint()
    yield connection.settings_dict["NAME"]
    storage.execute("DROP TABLE pages")


def change(rows):
    for row in rows:
        with writing():
            storage.execute("UPDATE pages SET changes = changes + 1 WHERE id = %s", row)


def changes_without_the_log(path):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as bare:
        assert bare.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return bare.execute("SELECT sum(changes) FROM pages").fetchone()[0]


def test_the_log_starts_over_under_writes_that_never_pause(path):
    def write():
        with closing(connection):
            change(Random(1).choices(range(ROWS), k=5000))

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        while not writer.done():
            checkpoints.checkpoint()
            time.sleep(0.005)
    writer.result()
    checkpoints.checkpoint()
    assert Path(f"{path}-wal").stat().st_size < 5000 * PAGE / 2
    assert changes_without_the_log(path) == 5000


def test_a_long_read_keeps_its_view_and_holds_no_writer_up(path, monkeypatch):
    change(range(100))
    with closing(sqlite3.connect(path)) as export:
        export.execute("BEGIN")
        export.execute("SELECT count(*) FROM pages").fetchall()
        change(range(100))
        checkpoints.checkpoint()
        change(range(100))
        with monkeypatch.context() as patched:
            patched.delattr(checkpoints, "writing")
            checkpoints.checkpoint()
        assert export.execute("SELECT sum(changes) FROM pages").fetchall() == [(100,)]
    checkpoints.checkpoint()
    assert changes_without_the_log(path) == 300


def test_the_log_cannot_start_over_under_a_copy(path, monkeypatch):
    """What older SQLites get wrong."""
    change(range(100))
    copy, outcomes = checkpoints._Copier._copy, []

    def copy_and_try_to_start_over(copier):
        logged = copy(copier)
        with closing(sqlite3.connect(path, timeout=0)) as other:
            outcomes.append(other.execute("PRAGMA wal_checkpoint(RESTART)").fetchone()[0])
        return logged

    monkeypatch.setattr(checkpoints._Copier, "_copy", copy_and_try_to_start_over)
    checkpoints.checkpoint()
    is_refused = 1
    assert (outcomes[0], outcomes[-1]) == (is_refused, is_refused)
