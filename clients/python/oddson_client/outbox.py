"""Events and identity links on their way to the server."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from multiprocessing.util import Finalize
from uuid import uuid4

from oddson_client.transport import (
    BATCH_ITEMS,
    RefusedError,
    Transport,
    UnavailableError,
    batches,
    encode,
    logger,
)

Fields = dict[str, object]
DropHandler = Callable[[int, str], object]

LINGER_SECONDS = 0.1
IDLE_SECONDS = 60.0
SEND_TIMEOUT = 10.0
FIRST_BACKOFF = 0.25
LONGEST_BACKOFF = 30.0
LINKS_PER_TURN = 20
OVERFLOW_REPORT_SECONDS = 10.0

_jitter = random.SystemRandom()  # leaves the app's seeded generator alone


class _Queue:
    """An item is settled once it is delivered or given up. Until then it takes up room."""

    def __init__(self) -> None:
        self.items: deque[Fields] = deque()
        self.added = 0
        self.settled = 0

    @property
    def unsettled(self) -> int:
        return self.added - self.settled

    def take(self, limit: int) -> list[Fields]:
        return [self.items.popleft() for _ in range(min(limit, len(self.items)))]


class Outbox:
    """A bounded queue and the one thread that empties it, in order, retrying until it can.

    The app's thread only appends; ids and JSON are made on the sender's. Links have a queue of
    their own, so that a flood of events cannot crowd out a sign-in.
    """

    def __init__(
        self, transport: Transport, capacity: int, exit_timeout: float, on_drop: DropHandler | None
    ) -> None:
        self._transport = transport
        self._capacity = capacity
        self._exit_timeout = exit_timeout
        self._on_drop = on_drop
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._events = _Queue()
        self._links = _Queue()
        self._sender: threading.Thread | None = None
        self._idle = False
        self._flushing = 0
        self._overflow = 0
        self._overflow_report_due = 0.0
        self.dropped = 0
        self.unsent_links: dict[str, object] = {}

    def add_event(self, event: Fields) -> None:
        self._add(self._events, event)

    def add_link(self, unit: object, anonymous: object) -> None:
        with self._changed:
            if self._links.unsettled < self._capacity:
                self.unsent_links[str(unit)] = anonymous
        self._add(self._links, {"unit": unit, "anonymous": anonymous})

    def flush(self, timeout: float) -> bool:
        """Wait until all that was queued before this call has been answered for."""
        self._report_overflow()
        with self._changed:
            events, links = self._events.added, self._links.added
            self._flushing += 1
            self._changed.notify_all()
            try:
                return self._changed.wait_for(
                    lambda: self._events.settled >= events and self._links.settled >= links, timeout
                )
            finally:
                self._flushing -= 1

    def _add(self, queue: _Queue, item: Fields) -> None:
        with self._lock:  # Entering the condition would add two Python calls to each `track`.
            if queue.unsettled < self._capacity:
                queue.items.append(item)
                queue.added += 1
                if self._sender is None:
                    self._start_sender()
                elif self._idle:
                    self._idle = False
                    self._changed.notify_all()
                return
            self.dropped += 1
            self._overflow += 1
        if time.monotonic() >= self._overflow_report_due:
            self._report_overflow()

    def _start_sender(self) -> None:
        # Unlike atexit, this also runs when a child of multiprocessing ends.
        at_exit = Finalize(None, self._flush_at_exit, exitpriority=0)
        sender = threading.Thread(target=self._run, args=[at_exit.cancel], daemon=True)
        try:
            sender.start()
        except RuntimeError as error:
            at_exit.cancel()
            logger.warning("Events are waiting for a thread to send them: %s", error)
        else:
            self._sender = sender

    def _flush_at_exit(self) -> None:
        if not self.flush(self._exit_timeout):
            unsent = self._events.unsettled + self._links.unsettled
            self._drop(unsent, "the process ended while the server was away")

    def _run(self, cancel_exit_flush: Callable[[], None]) -> None:
        while self._wait_for_work():
            self._send_links()
            self._send_events()
            if time.monotonic() >= self._overflow_report_due:
                self._report_overflow()
        cancel_exit_flush()

    def _wait_for_work(self) -> bool:
        """False after a long silence, so that a forgotten client does not keep a thread."""
        with self._changed:
            self._idle = True
            if not self._changed.wait_for(
                lambda: self._events.items or self._links.items, IDLE_SECONDS
            ):
                self._sender = None
                return False
            self._idle = False
            self._changed.wait_for(
                lambda: (
                    self._flushing or self._links.items or len(self._events.items) >= BATCH_ITEMS
                ),
                LINGER_SECONDS,
            )
            return True

    def _send_links(self) -> None:
        for link in self._links.take(LINKS_PER_TURN):
            for body in self._encoded([link]):
                self._deliver("identify", partial(bytes, body), 1)
            with self._changed:
                if self.unsent_links.get(str(link["unit"])) is link["anonymous"]:
                    self.unsent_links.pop(str(link["unit"]), None)
            self._settle(self._links, 1)

    def _send_events(self) -> None:
        events = self._events.take(BATCH_ITEMS)
        for event in events:
            if event["id"] is None:
                event["id"] = uuid4().hex
            if isinstance(event["timestamp"], float):
                event["timestamp"] = datetime.fromtimestamp(event["timestamp"], UTC)
        for batch in batches(self._encoded(events)):
            self._send_batch(batch)
        self._settle(self._events, len(events))

    def _send_batch(self, batch: list[bytes]) -> None:
        def body() -> bytes:
            # Stamped anew at each attempt: the server takes the difference for our clock's error.
            sent_at = datetime.now(UTC).isoformat().encode()
            return b'{"events":[%b],"sent_at":"%b"}' % (b",".join(batch), sent_at)

        self._deliver("events", body, len(batch))

    def _encoded(self, items: list[Fields]) -> list[bytes]:
        encoded = []
        for item in items:
            try:
                encoded.append(encode(item))
            except Exception as error:
                self._drop(1, f"{item.get('event', 'identify')!r} is not valid: {error}")
        return encoded

    def _deliver(self, path: str, body: Callable[[], bytes], count: int) -> None:
        backoff = FIRST_BACKOFF
        while True:
            try:
                reply = self._transport.post(path, body(), SEND_TIMEOUT)
                for rejection in reply.get("rejected", ()):
                    self._drop(1, f"the server rejected it: {rejection['detail']}")
                return
            except UnavailableError as error:
                if backoff == FIRST_BACKOFF:
                    logger.warning("Keeping events until the server is back: %s", error)
                self._back_off(backoff, error.retry_after)
                backoff = min(backoff * 2, LONGEST_BACKOFF)
            except Exception as error:
                cause = "the server refused" if isinstance(error, RefusedError) else "cannot send"
                self._drop(count, f"{cause}: {error}")
                return

    def _back_off(self, backoff: float, retry_after: float) -> None:
        """A flush cuts our own back-off short, but not the pause that the server asked for."""
        time.sleep(max(retry_after, FIRST_BACKOFF))
        with self._changed:
            self._changed.wait_for(lambda: self._flushing, _jitter.uniform(0, backoff))

    def _settle(self, queue: _Queue, count: int) -> None:
        with self._changed:
            queue.settled += count
            self._changed.notify_all()

    def _drop(self, count: int, why: str) -> None:
        with self._changed:
            self.dropped += count
        self._report(count, why)

    def _report_overflow(self) -> None:
        with self._changed:
            count, self._overflow = self._overflow, 0
        if count:
            self._overflow_report_due = time.monotonic() + OVERFLOW_REPORT_SECONDS
            self._report(count, f"the queue is full at max_queue={self._capacity}")

    def _report(self, count: int, why: str) -> None:
        logger.error("Dropped %d: %s", count, why)
        if self._on_drop:
            try:
                self._on_drop(count, why)
            except Exception:
                logger.exception("on_drop failed")
