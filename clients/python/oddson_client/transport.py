"""JSON over HTTP, with every failure sorted into "try again" and "do not"."""

import json
import logging
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

import urllib3

logger = logging.getLogger("oddson")

CONNECTIONS = 32
BATCH_ITEMS = 1000
BATCH_BYTES = 900_000  # the server takes 1 MB, envelope included
LONGEST_RETRY_AFTER = 60
REFUSALS = set(range(400, 500)) - {408, 429}


class OddsonError(Exception):
    """A request that did not succeed. It is logged, and never reaches the app."""


class RefusedError(OddsonError):
    """The server understood and said no, so sending the same again is pointless."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"{status} {detail}")
        self.status = status


class UnavailableError(OddsonError):
    """The server is away or busy."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Transport:
    """A pool of connections to one server. Safe across threads, not across forks."""

    def __init__(self, url: str, key: str) -> None:
        self._url = f"{url.rstrip('/')}/api/v1/"
        self._pool = urllib3.PoolManager(
            maxsize=CONNECTIONS,
            headers={"Authorization": f"Bearer {key}", "Content-Type": "application/json"},
        )

    def post(self, path: str, body: bytes, timeout: float) -> dict[str, Any]:
        try:
            response = self._request(path, body, timeout)
        except urllib3.exceptions.HTTPError as error:
            raise UnavailableError(str(error)) from error
        document = _json_object(response.data)
        if document and response.status == 200:
            return document
        detail = str(document.get("detail", f"from {self._url}{path}, which is not Oddson's reply"))
        # Only Oddson can refuse. A proxy's own 404 or 403 during a deploy is worth a retry.
        if "detail" in document and response.status in REFUSALS:
            raise RefusedError(response.status, detail)
        seconds = response.headers.get("Retry-After", "")
        retry_after = min(float(seconds), LONGEST_RETRY_AFTER) if seconds.isdecimal() else 0
        raise UnavailableError(f"{response.status} {detail}", retry_after)

    def close(self) -> None:
        self._pool.clear()

    def _request(self, path: str, body: bytes, timeout: float) -> urllib3.BaseHTTPResponse:
        def attempt() -> urllib3.BaseHTTPResponse:
            return self._pool.request(
                "POST", self._url + path, body=body, timeout=timeout, retries=False, redirect=False
            )

        try:
            return attempt()
        except urllib3.exceptions.ProtocolError:
            # The server closed an idle connection just as it was reused. Every call is repeatable.
            return attempt()


def encode(fields: dict[str, object]) -> bytes:
    """The fields that are set, as JSON. Raises ValueError or TypeError if JSON cannot hold them."""
    present = {name: value for name, value in fields.items() if value is not None}
    return _encoder.encode(present).encode()


def batches(items: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Group encoded items, in order, into lists that fit one request."""
    batch: list[bytes] = []
    size = 0
    for item in items:
        if batch and (len(batch) == BATCH_ITEMS or size + len(item) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item)
    if batch:
        yield batch


def _json_object(data: bytes) -> dict[str, Any]:
    try:
        document = json.loads(data)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, set | frozenset):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


_encoder = json.JSONEncoder(
    separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_plain
)
