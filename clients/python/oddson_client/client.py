"""The two clients. They differ only in which calls are awaited."""

import asyncio
import os
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple, NotRequired, Self, TypedDict, Unpack

from oddson_client.allocation import AllocateOptions, Allocation, Allocator, Attributes, Unit
from oddson_client.outbox import DropHandler, Outbox
from oddson_client.transport import Transport


class TrackOptions(TypedDict):
    value: NotRequired[float | Decimal | None]
    """An amount, such as an order's total."""
    id: NotRequired[Unit | None]
    """Your own name for the event, such as an order number. It then counts only once."""
    timestamp: NotRequired[datetime | None]
    """When it happened, with a time zone. The default is now."""
    experiment: NotRequired[str | None]
    """Credit only this experiment, and not all that the unit is in."""
    reverses: NotRequired[Unit | None]
    """The id of an earlier event to take back: all of it, or `value` of it."""


class _Process(NamedTuple):
    """All that a fork must not share: sockets, locks, threads and queued events."""

    transport: Transport
    allocator: Allocator
    outbox: Outbox


class _BaseClient:
    def __init__(
        self,
        url: str,
        key: str,
        *,
        timeout: float = 0.5,
        flush_timeout: float = 3.0,
        max_queue: int = 100_000,
        on_drop: DropHandler | None = None,
    ) -> None:
        """Make one client and share it. Nothing connects until the first call.

        `timeout` bounds the wait for a variant and `flush_timeout` the wait in `flush`, in `close`
        and at exit, both in seconds. Past `max_queue` waiting events, new ones are dropped.
        Whatever is dropped is logged to the "oddson" logger and told to `on_drop(count, why)`.
        """
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"url must start with http:// or https://, but is {url!r}")
        self._url = url
        self._key = key.strip()
        self._timeout = timeout
        self._flush_timeout = flush_timeout
        self._max_queue = max_queue
        self._on_drop = on_drop
        self._by_pid: dict[int, _Process] = {}

    def track(self, event: str, unit: Unit, **options: Unpack[TrackOptions]) -> None:
        """Queue an event and return at once."""
        fields: dict[str, object] = {"event": event, "unit": unit, "id": None, **options}
        fields["timestamp"] = options.get("timestamp") or time.time()
        self._process().outbox.add_event(fields)

    def identify(self, unit: Unit, *, anonymous: Unit) -> None:
        """Say that `anonymous` has signed in as `unit`, and return at once."""
        self._process().outbox.add_link(unit, anonymous)

    @property
    def dropped(self) -> int:
        """How many events and links this process has given up on."""
        return self._process().outbox.dropped

    def _process(self) -> _Process:
        # Fork hooks would miss servers that fork from C, such as uWSGI; the pid cannot.
        pid = os.getpid()
        process = self._by_pid.get(pid)
        if process is None:
            transport = Transport(self._url, self._key)
            outbox = Outbox(transport, self._max_queue, self._flush_timeout, self._on_drop)
            fresh = _Process(transport, Allocator(transport, self._timeout), outbox)
            process = self._by_pid.setdefault(pid, fresh)
            self._by_pid = {pid: process}
        return process

    def _with_unsent_link(self, unit: Unit, options: AllocateOptions) -> AllocateOptions:
        """A request that overtook `identify` would draw the user a second variant."""
        anonymous = self._process().outbox.unsent_links.get(str(unit))
        if isinstance(anonymous, Unit) and options.get("anonymous") is None:
            return {**options, "anonymous": anonymous}
        return options

    def _flush(self, timeout: float | None) -> bool:
        return self._process().outbox.flush(self._flush_timeout if timeout is None else timeout)

    def _close(self) -> None:
        self._flush(None)
        self._process().transport.close()


class Client(_BaseClient):
    """Safe across threads and forks. No call raises because of the server or the network."""

    def variant(self, experiment: str, unit: Unit, **options: Unpack[AllocateOptions]) -> str:
        """The key of the variant to show to this unit."""
        return self.allocate(experiment, unit, **options).variant

    def allocate(
        self, experiment: str, unit: Unit, **options: Unpack[AllocateOptions]
    ) -> Allocation:
        """The variant together with its payload and the reason for it."""
        options = self._with_unsent_link(unit, options)
        return self._process().allocator.allocate(experiment, unit, options)

    def allocate_many[AnyUnit: Unit](
        self,
        experiment: str,
        units: Iterable[AnyUnit] | Mapping[AnyUnit, Attributes],
        *,
        fallback: str,
    ) -> dict[AnyUnit, Allocation]:
        """Allocate any number of units, or a mapping of units to their attributes, in batches."""
        return self._process().allocator.allocate_many(experiment, units, fallback)

    def flush(self, timeout: float | None = None) -> bool:
        """Send what is queued. False if time ran out; the events then stay queued."""
        return self._flush(timeout)

    def close(self) -> None:
        """Flush, and close the connections."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(_BaseClient):
    """`Client` for asyncio, tied to no one loop. `track` and `identify` need no `await`."""

    async def variant(self, experiment: str, unit: Unit, **options: Unpack[AllocateOptions]) -> str:
        """The key of the variant to show to this unit."""
        return (await self.allocate(experiment, unit, **options)).variant

    async def allocate(
        self, experiment: str, unit: Unit, **options: Unpack[AllocateOptions]
    ) -> Allocation:
        """The variant together with its payload and the reason for it."""
        options = self._with_unsent_link(unit, options)
        return await self._process().allocator.allocate_async(experiment, unit, options)

    async def allocate_many[AnyUnit: Unit](
        self,
        experiment: str,
        units: Iterable[AnyUnit] | Mapping[AnyUnit, Attributes],
        *,
        fallback: str,
    ) -> dict[AnyUnit, Allocation]:
        """Allocate any number of units, or a mapping of units to their attributes, in batches."""
        allocator = self._process().allocator
        return await asyncio.to_thread(allocator.allocate_many, experiment, units, fallback)

    async def flush(self, timeout: float | None = None) -> bool:
        """Send what is queued. False if time ran out; the events then stay queued."""
        return await asyncio.to_thread(self._flush, timeout)

    async def close(self) -> None:
        """Flush, and close the connections."""
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
