"""Asking for variants, with a deadline and a fallback."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict
from uuid import UUID

from oddson_client.transport import (
    CONNECTIONS,
    RefusedError,
    Transport,
    UnavailableError,
    batches,
    encode,
    logger,
)

Unit = str | int | UUID
Attributes = Mapping[str, object]

FAILURES_BEFORE_REST = 3
REST_SECONDS = 1.0
BATCH_TIMEOUT = 10.0


class AllocateOptions(TypedDict):
    fallback: str
    """The variant to serve when Oddson cannot answer in time."""
    attributes: NotRequired[Attributes | None]
    """What the experiment's audience is matched against."""
    anonymous: NotRequired[Unit | None]
    """The id that this unit had before signing in, to link it in the same step."""
    user_agent: NotRequired[str | None]
    """The visitor's, so that crawlers are served and not counted."""
    force: NotRequired[str | None]
    """A variant to serve without counting it."""


@dataclass(frozen=True, slots=True)
class Allocation:
    """What to serve. `reason` is the server's, or "fallback" when it gave no answer."""

    experiment: str
    variant: str
    payload: Any = None
    enrolled: bool = False
    reason: str = "fallback"


def _sendable(attributes: Attributes) -> Attributes:
    """An attribute that JSON cannot hold matches no rule, and must not cost the variant."""
    kept = {}
    for name, value in attributes.items():
        with suppress(TypeError, ValueError):
            encode({name: value})
            kept[name] = value
    return kept


class Allocator:
    """Runs requests on threads of its own, so that one deadline also covers DNS and slow replies.

    After a few failures in a row it answers with the fallback at once, and lets one call a second
    find out whether the server is back: an outage must not add the time-out to every page.
    """

    def __init__(self, transport: Transport, timeout: float) -> None:
        self._transport = transport
        self._timeout = timeout
        self._threads = ThreadPoolExecutor(CONNECTIONS, thread_name_prefix="oddson-allocate")
        self._failures = 0
        self._rest_until = 0.0

    def allocate(self, experiment: str, unit: Unit, options: AllocateOptions) -> Allocation:
        try:
            if reply := self._ask(experiment, unit, options):
                try:
                    return self._answered(reply.result(self._timeout))
                finally:
                    reply.cancel()
        except Exception as error:
            self._failed(experiment, error)
        return Allocation(experiment, options["fallback"])

    async def allocate_async(
        self, experiment: str, unit: Unit, options: AllocateOptions
    ) -> Allocation:
        try:
            if reply := self._ask(experiment, unit, options):
                async with asyncio.timeout(self._timeout):
                    return self._answered(await asyncio.wrap_future(reply))
        except Exception as error:
            self._failed(experiment, error)
        return Allocation(experiment, options["fallback"])

    def allocate_many(
        self, experiment: str, units: Iterable[Unit] | Mapping[Any, Attributes], fallback: str
    ) -> dict[Any, Allocation]:
        allocations = dict.fromkeys(units, Allocation(experiment, fallback))
        requests = {}
        for unit in allocations:
            fields = {"attributes": _sendable(units[unit])} if isinstance(units, Mapping) else {}
            try:
                requests[unit] = encode({"experiment": experiment, "unit": unit, **fields})
            except (TypeError, ValueError) as error:
                self._failed(experiment, error)

        waiting = iter(requests)
        for batch in batches(requests.values()):
            asked = [next(waiting) for _ in batch]
            allocations.update(self._allocate_batch(experiment, asked, batch))
        return allocations

    def _allocate_batch(
        self, experiment: str, units: list[Unit], requests: list[bytes]
    ) -> dict[Unit, Allocation]:
        if not self._may_ask():
            return {}
        try:
            body = b'{"requests":[%b]}' % b",".join(requests)
            results = self._transport.post("allocate/batch", body, BATCH_TIMEOUT)["results"]
            if errors := [result["error"] for result in results if "error" in result]:
                self._failed(experiment, RefusedError(errors[0]["status"], errors[0]["detail"]))
            return {
                unit: self._answered(result)
                for unit, result in zip(units, results, strict=True)
                if "error" not in result
            }
        except Exception as error:
            self._failed(experiment, error)
            return {}

    def _ask(
        self, experiment: str, unit: Unit, options: AllocateOptions
    ) -> Future[dict[str, Any]] | None:
        if not self._may_ask():
            return None
        fields = {"experiment": experiment, "unit": unit, **options, "fallback": None}
        fields["attributes"] = _sendable(options.get("attributes") or {}) or None
        request = ("allocate", encode(fields), self._timeout)
        try:
            return self._threads.submit(self._transport.post, *request)
        except RuntimeError:
            # Pools close when the main thread ends, though the app's other threads may go on.
            reply: Future[dict[str, Any]] = Future()
            reply.set_result(self._transport.post(*request))
            return reply

    def _may_ask(self) -> bool:
        now = time.monotonic()
        if now < self._rest_until:
            return False
        if self._failures >= FAILURES_BEFORE_REST:
            self._rest_until = now + REST_SECONDS
        return True

    def _answered(self, reply: dict[str, Any]) -> Allocation:
        self._failures, self._rest_until = 0, 0.0
        return Allocation(
            reply["experiment"],
            reply["variant"],
            reply.get("payload"),
            reply["enrolled"],
            reply["reason"],
        )

    def _failed(self, experiment: str, error: Exception) -> None:
        if isinstance(error, TimeoutError):
            error = UnavailableError(f"no answer within {self._timeout} s")
        logger.warning("Serving the fallback for %r: %s", experiment, error)
        if isinstance(error, RefusedError):
            self._failures, self._rest_until = 0, 0.0
        elif isinstance(error, UnavailableError):
            self._failures += 1
            if self._failures >= FAILURES_BEFORE_REST:
                self._rest_until = time.monotonic() + max(REST_SECONDS, error.retry_after)
