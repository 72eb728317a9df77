"""Database work off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from django.db import Error, connection

T = TypeVar("T")


class DatabaseThread:
    """Runs calls one at a time on a connection of its own, which it replaces after a failure.

    It is a daemon, unlike an executor's threads, so a frozen database cannot keep the process alive.
    """

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = (
            SimpleQueue()
        )
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def run(self, call: Callable[[], T]) -> asyncio.Future[T]:
        future = asyncio.get_running_loop().create_future()
        self._calls.put((call, future))
        return future

    def stop(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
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


def _resolve(future: asyncio.Future[Any], result: Any, error: Exception | None) -> None:
    if future.done():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)
