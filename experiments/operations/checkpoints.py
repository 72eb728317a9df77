"""Copies SQLite's log into its database while commits go on. Left alone, a commit would do it.

Each copy runs while a transaction keeps the log from starting over. Before 3.51.3, SQLite can lose
pages when that happens under a copy: https://sqlite.org/wal.html#walresetbug
"""

import os
import sqlite3
import time
from functools import cache

from django.db import connection

from experiments import storage
from experiments.locks import exclusive, reading, writing

LOG_PAGES = 6000
"""A log this long has to start over, which it does only once all of it is copied."""

_ROUNDS = 5
_FEW_PAGES = 300
_READERS_SECONDS = 0.02


def checkpoint() -> bool:
    with exclusive("checkpoint", wait=False) as taken, connection.wrap_database_errors:
        if taken:
            _copier(connection.settings_dict["NAME"]).run()
    return False


class _Copier:
    def __init__(self, path: str) -> None:
        self._connection = sqlite3.connect(path, check_same_thread=False)
        # Never closed: that would drop all of this process's locks on the database.
        self._descriptor = os.open(path, os.O_RDONLY)
        self._copied = 0

    def run(self) -> None:
        # No progress means that nobody writes, or that a long read, such as an export, is open.
        if not self._copy_beside_writers() or self._copied < LOG_PAGES:
            return
        for _ in range(_ROUNDS):
            # SQLite would leave this to the last copy, for which writers wait.
            os.fsync(self._descriptor)
            if self._copy_beside_writers() < _FEW_PAGES:
                break
        with writing():
            deadline = time.monotonic() + _READERS_SECONDS
            while self._copy() > self._copied and time.monotonic() < deadline:
                time.sleep(0.001)

    def _copy_beside_writers(self) -> int:
        """Returns how many more pages are now copied; less than 0 if the log started over."""
        before = self._copied
        with reading():
            storage.first_row("PRAGMA schema_version")  # The transaction begins at its first read.
            self._copy()
        return self._copied - before

    def _copy(self) -> int:
        """Copies up to what the oldest reader sees. Returns the length of the log."""
        sql = "PRAGMA wal_checkpoint(PASSIVE)"
        _, logged, self._copied = self._connection.execute(sql).fetchone()
        return int(logged)


_copier = cache(_Copier)
