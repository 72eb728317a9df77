"""Group commit: whatever arrived while the last commit ran goes into the next one."""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import chain
from time import monotonic
from typing import Any, Literal, get_args

from django.db import DataError, IntegrityError, InterfaceError, OperationalError, connection
from msgspec import Struct

from experiments.facts.commit import FactStore
from experiments.fastpath.meter import Meter
from experiments.fastpath.threads import DatabaseThread, disconnect
from experiments.problems import Unavailable

logger = logging.getLogger(__name__)

COMMIT_ITEMS = 1000
QUEUE_ITEMS = 70_000
_CROWD = 4
_LARGE_COMMIT_ITEMS = 200
_LONGEST_PAUSE_SECONDS = 0.008
_SWEEP_SECONDS = 0.015
_OUTAGE_SECONDS = 0.5
_LOG_SECONDS = 10

Kind = Literal["claims", "events", "links"]


class DatabaseAway(Unavailable):
    def __init__(self) -> None:
        super().__init__("The database is not answering. Send the same request again.")


class _Abandoned(Exception):
    pass


class _Submission(Struct, gc=False):
    kind: Kind
    items: Sequence[Any]
    future: asyncio.Future[list[Any]]
    submitted_at: float
    patience: float


class _Lane(Struct, gc=False):
    """Each kind has its own, so that a flood of events neither delays nor refuses allocation."""

    waiting: deque[_Submission]
    items: int = 0

    def take(self, items: int) -> list[_Submission]:
        taken, until = [], self.items - items
        while self.waiting and self.items > until:
            taken.append(self.waiting.popleft())
            self.items -= len(taken[-1].items)
        return taken

    def drop_answered(self) -> None:
        self.waiting = deque(each for each in self.waiting if not each.future.done())
        self.items = sum(len(each.items) for each in self.waiting)


class Committer:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._loop = asyncio.get_running_loop()
        self._thread = DatabaseThread("commit", repetitive=True)
        self._store = FactStore()
        self._lanes = {kind: _Lane(deque()) for kind in get_args(Kind)}
        self._batch: list[_Submission] = []
        self._busy = False
        self._pause: asyncio.TimerHandle | None = None
        self._awaited = 0
        self._started_at = 0.0
        self._stalled_for = 0.0
        self._in_doubt = False
        self._logged_at = float("-inf")
        self._sweeper: asyncio.TimerHandle | None = None

    def submit(
        self, kind: Kind, items: Sequence[Any], patience: float
    ) -> asyncio.Future[list[Any]]:
        """One result for each item, once it is on disk.

        Fails with `DatabaseAway` when a single commit keeps it waiting for `patience` seconds,
        and at once when a commit has been stuck for much longer than that.
        """
        if self._stalled_for > patience + _OUTAGE_SECONDS:
            self._meter.refusal(kind, "database", len(items))
            raise DatabaseAway
        lane = self._lanes[kind]
        if lane.items + len(items) > QUEUE_ITEMS:
            self._meter.refusal(kind, "overload", len(items))
            raise Unavailable("The server is overloaded. Send the same request again shortly.")
        future = self._loop.create_future()
        lane.waiting.append(_Submission(kind, items, future, monotonic(), patience))
        lane.items += len(items)
        if not self._busy:
            self._busy = True
            self._loop.call_soon(self._start)
        elif self._pause:
            self._awaited -= 1
            if not self._awaited:
                self._pause.cancel()
                self._loop.call_soon(self._start)
        return future

    def stop(self) -> None:
        self._thread.stop()

    def _start(self) -> None:
        self._pause = None
        lanes = [lane for lane in self._lanes.values() if lane.waiting]
        batch, size = [], 0
        for lane in lanes:
            size += lane.items
            batch += lane.take(COMMIT_ITEMS // len(lanes))
            size -= lane.items
        self._batch, self._busy, self._started_at = batch, bool(batch), monotonic()
        if batch:
            done = self._thread.run(partial(self._commit_or_isolate, batch))
            done.add_done_callback(partial(self._finish, size))
            self._sweeper = self._sweeper or self._loop.call_later(_SWEEP_SECONDS, self._sweep)

    def _finish(self, size: int, done: asyncio.Future[list[list[Any] | Exception]]) -> None:
        seconds = monotonic() - self._started_at
        self._meter.commit(size, seconds)
        batch, self._batch, self._stalled_for = self._batch, [], 0.0
        if len(batch) >= _CROWD and size < _LARGE_COMMIT_ITEMS:
            # Most of a small commit's cost is fixed, and under load these callers are soon back.
            # Waiting for them, for at most two commits' time, halves the number of commits.
            self._awaited, pause = len(batch), min(2 * seconds, _LONGEST_PAUSE_SECONDS)
            self._pause = self._loop.call_later(pause, self._start)
        else:
            self._start()
        for submission, result in zip(batch, done.result(), strict=True):
            if submission.future.done():
                continue
            if isinstance(result, Exception):
                self._fail(submission, result)
            else:
                submission.future.set_result(result)

    def _sweep(self) -> None:
        now = monotonic()
        if self._batch and now - self._started_at > _SWEEP_SECONDS:
            self._stalled_for = now - self._started_at
            for each in chain(self._batch, *(lane.waiting for lane in self._lanes.values())):
                waited = now - max(each.submitted_at, self._started_at)
                if waited > each.patience and not each.future.done():
                    self._fail(each, DatabaseAway())
            for lane in self._lanes.values():
                lane.drop_answered()
        self._sweeper = self._loop.call_later(_SWEEP_SECONDS, self._sweep) if self._busy else None

    def _fail(self, submission: _Submission, error: Exception) -> None:
        cause = "database" if isinstance(error, DatabaseAway) else "invalid"
        self._meter.refusal(submission.kind, cause, len(submission.items))
        submission.future.set_exception(error)

    # What follows runs on the database thread.

    def _commit_or_isolate(self, batch: list[_Submission]) -> list[list[Any] | Exception]:
        was_connected, self._in_doubt = connection.connection is not None, False
        try:
            return list(self._commit(batch))
        except _Abandoned:
            return self._commit_or_isolate(batch)
        except (OperationalError, InterfaceError, OSError) as error:
            disconnect()
            # An idle connection may have died in an outage that is over. A commit that was sent
            # may have landed, though, and repeating it would store events without ids twice.
            if was_connected and not self._in_doubt:
                return self._commit_or_isolate(batch)
            if monotonic() - self._logged_at > _LOG_SECONDS:
                self._logged_at = monotonic()
                logger.error("The database failed a commit: %s", error)
            return [DatabaseAway() for _ in batch]
        except Exception as error:
            if len(batch) > 1:
                # One request's bad row must not fail the others.
                return [self._commit_or_isolate([each])[0] for each in batch]
            logger.exception("A request could not be stored.")
            return [error if isinstance(error, DataError | IntegrityError) else DatabaseAway()]

    def _commit(self, batch: list[_Submission]) -> list[list[Any]]:
        items: dict[Kind, list[Any]] = {"claims": [], "events": [], "links": []}
        wanted, spans = [], []
        for each in batch:
            start = len(items[each.kind])
            if not each.future.done():
                wanted.append(each.future)
                items[each.kind] += each.items
            spans.append(slice(start, len(items[each.kind])))

        def before_commit() -> None:
            # A unit that was told `degraded` saw the control, and must not be enrolled.
            if any(future.done() for future in wanted):
                raise _Abandoned
            self._in_doubt = True

        committed = self._store.commit(
            items["claims"], items["events"], items["links"], before_commit=before_commit
        )
        return [
            getattr(committed, each.kind)[span] for each, span in zip(batch, spans, strict=True)
        ]
