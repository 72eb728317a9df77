"""Polls the change log, and applies it to this process's snapshot and caches."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from experiments.fastpath.snapshot import Snapshot, Update
from experiments.fastpath.threads import DatabaseThread, renew_pool

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.4
_LEAST_GAP_SECONDS = 0.01


class Watcher:
    def __init__(self, snapshot: Snapshot, on_update: Callable[[Update], None]) -> None:
        self._snapshot = snapshot
        self._on_update = on_update
        self._thread = DatabaseThread("watch")
        self._hurry = asyncio.Event()
        self._next_poll: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._failing = False
        self._task = asyncio.create_task(self._watch())

    async def catch_up(self, patience: float) -> bool:
        """Waits for a poll that begins after this call. Returns whether it succeeded in time."""
        poll = self._next_poll
        self._hurry.set()
        await asyncio.wait([poll], timeout=patience)
        return poll.done() and poll.result()

    def stop(self) -> None:
        self._task.cancel()
        self._thread.stop()

    async def _watch(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurry.wait(), POLL_SECONDS)
            self._hurry.clear()
            poll, self._next_poll = self._next_poll, asyncio.get_running_loop().create_future()
            poll.set_result(await self._poll())
            await asyncio.sleep(_LEAST_GAP_SECONDS)

    async def _poll(self) -> bool:
        try:
            update = await self._thread.run(self._snapshot.read_update)
            if self._failing:
                await self._thread.run(renew_pool)
                logger.warning("The database is back.")
        except Exception as error:
            if not self._failing:
                logger.error("Cannot read changes; serving the last ones read: %s", error)
            self._failing = True
            return False
        self._failing = False
        self._snapshot.apply(update)
        self._on_update(update)
        return True
