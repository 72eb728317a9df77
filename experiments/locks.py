"""Transactions and locks that hold across processes, and die with their process."""

import fcntl
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.db import Error, connection, transaction

from experiments.storage import execute, first_row, is_postgres


@contextmanager
def writing() -> Iterator[None]:
    """A transaction that writes. Keep it short: SQLite has one writer."""
    with ExitStack() as stack:
        if not is_postgres() and not connection.in_atomic_block:
            # SQLite's own lock is polled with ever longer sleeps, so a busy writer starves the
            # rest. The turnstile makes the last writer queue behind one that is already waiting.
            with _file_lock("turnstile", wait=True):
                stack.enter_context(_file_lock("write", wait=True))
        with transaction.atomic():
            # Let go before any other commit hook runs, since one of them may write.
            transaction.on_commit(stack.close)
            yield


@contextmanager
def reading() -> Iterator[None]:
    """One consistent view of the database, which holds no writer up."""
    if _in_transaction():
        yield
        return
    execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if is_postgres() else "BEGIN")
    try:
        yield
    finally:
        with suppress(Error):
            execute("ROLLBACK")


def hold_until_commit(name: str) -> None:
    """Makes the transactions that ask for `name` run one after another, as SQLite's all do."""
    if is_postgres():
        execute("SELECT pg_advisory_xact_lock(%s)", _number(name))


@contextmanager
def exclusive(name: str, *, wait: bool = True) -> Iterator[bool]:
    """A lock that spans transactions. Yields whether it was taken."""
    if not is_postgres():
        with _file_lock(name, wait=wait) as taken:
            yield taken
        return
    function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
    taken = first_row(f"SELECT {function}(%s)", _number(name))[0] is not False
    try:
        yield taken
    finally:
        # A lost connection has let go of the lock already.
        with suppress(Error):
            if taken:
                execute("SELECT pg_advisory_unlock(%s)", _number(name))


def _in_transaction() -> bool:
    connection.ensure_connection()
    driver = connection.connection
    return bool(driver.info.transaction_status if is_postgres() else driver.in_transaction)


def _number(name: str) -> int:
    return zlib.crc32(name.encode())


@contextmanager
def _file_lock(name: str, *, wait: bool) -> Iterator[bool]:
    path = f"{connection.settings_dict['NAME']}-{name}.lock"
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            taken = False
        else:
            taken = True
        yield taken
    finally:
        os.close(descriptor)
