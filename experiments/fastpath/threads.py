"""Database work off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from django.db import DEFAULT_DB_ALIAS, Error, connection, connections

from experiments.storage import is_postgres


class DatabaseThread:
    """Runs calls one at a time on a connection of its own, which it replaces after a failure.

    Unlike an executor's threads it is a daemon: a frozen database cannot keep the process alive.
    """

    def __init__(self, name: str, *, repetitive: bool = False) -> None:
        """A `repetitive` one runs a few statements over and over, each through an index."""
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = (
            SimpleQueue()
        )
        threading.Thread(target=self._work, args=[repetitive], name=name, daemon=True).start()

    def run[T](self, call: Callable[[], T]) -> asyncio.Future[T]:
        future = asyncio.get_running_loop().create_future()
        self._calls.put((call, future))
        return future

    def stop(self) -> None:
        self._calls.put(None)

    def _work(self, repetitive: bool) -> None:
        if is_postgres():
            _set_up_connection(repetitive)
        while item := self._calls.get():
            call, future = item
            result, error = None, None
            try:
                result = call()
            except Exception as failure:
                error = failure
                if isinstance(failure, Error):
                    disconnect()
            # The loop may have closed while the database was slow.
            with suppress(RuntimeError):
                future.get_loop().call_soon_threadsafe(_resolve, future, result, error)
        disconnect()


def disconnect() -> None:
    with suppress(Error):
        connection.close()


def renew_pool() -> None:
    """Replaces the pooled connections that an outage broke, before a page trips over them."""
    if pool := getattr(connections.create_connection(DEFAULT_DB_ALIAS), "pool", None):
        pool.open()
        pool.check()


def _set_up_connection(repetitive: bool) -> None:
    options = dict(connection.settings_dict["OPTIONS"])
    # Pages may use up the pool, and it is slow to reconnect: neither may hold up allocation.
    options.pop("pool", None)
    # A process that freezes inside a commit must not keep its locks from the others.
    settings = ["idle_in_transaction_session_timeout=30s"]
    if repetitive:
        options |= {"server_side_binding": True, "prepare_threshold": 0}
        # A plan that is made while a table is small is kept while it grows.
        settings += ["plan_cache_mode=force_generic_plan", "enable_seqscan=off"]
    options["options"] = " -c ".join([options.get("options", ""), *settings]).strip()
    connection.settings_dict = connection.settings_dict | {"OPTIONS": options}


def _resolve(future: asyncio.Future[Any], result: Any, error: Exception | None) -> None:
    if future.done():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)
