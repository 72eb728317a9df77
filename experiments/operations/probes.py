"""What a load balancer and Prometheus ask. Both answer while the database is frozen."""

import asyncio
from hmac import compare_digest
from time import monotonic
from weakref import WeakKeyDictionary

from django.conf import settings

from experiments.fastpath.access import Gate
from experiments.fastpath.core import Core
from experiments.fastpath.http import Reply, Request, encode
from experiments.fastpath.native import Health
from experiments.fastpath.routes import Route
from experiments.fastpath.threads import DatabaseThread
from experiments.operations.exposition import Reading
from experiments.operations.vitals import Vitals, read_vitals
from experiments.problems import Unauthorized, Unavailable

_PATIENCE = 2
_UNREADY_SECONDS = 1
_TEXT_FORMAT = b"text/plain; version=0.0.4; charset=utf-8"

_readings: WeakKeyDictionary[Core, asyncio.Future[Vitals]] = WeakKeyDictionary()


async def ready(core: Core, gate: Gate, request: Request) -> Reply:
    """Check that this process can enrol units and store events

    The status is 503 while the database does not answer, or has just failed a write.
    """
    if not await core.catch_up(_PATIENCE):
        raise Unavailable("The database is not answering.")
    if monotonic() - core.meter.failed_at < _UNREADY_SECONDS:
        raise Unavailable("The database has just failed a write.")
    return Reply(encode(Health("ready")))


async def metrics(core: Core, gate: Gate, request: Request) -> Reply:
    """Read this server's metrics, in Prometheus's format

    Takes the setting `ODDSON_METRICS_TOKEN` as the bearer token, and no API key.
    """
    token, sent = settings.METRICS_TOKEN, request.headers.get(b"authorization", b"")
    if not token or not compare_digest(sent, f"Bearer {token}".encode()):
        raise Unauthorized("Set ODDSON_METRICS_TOKEN, and send it as the bearer token.")
    vitals = await _vitals(core)
    text = await asyncio.to_thread(lambda: Reading(core.meter.totals(), vitals).as_text())
    return Reply(text, content_type=_TEXT_FORMAT)


async def _vitals(core: Core) -> Vitals | None:
    # Scrapes share a reading that is under way, so a frozen database holds one thread at most.
    if core not in _readings or _readings[core].done():
        thread = DatabaseThread("vitals")
        _readings[core] = thread.run(read_vitals)
        thread.stop()
    reading = _readings[core]
    await asyncio.wait([reading], timeout=_PATIENCE)
    return reading.result() if reading.done() and not reading.exception() else None


ROUTES = [
    Route("GET", "/readyz", ready, tag="Operations", reply=Health, public=True),
    Route("GET", "/metrics", metrics, tag="Operations"),
]
