"""The ASGI application that serves the fast path, and hands everything else to Django."""

import gc
import logging
import re
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any

from experiments import limits
from experiments.fastpath.access import Gate
from experiments.fastpath.core import Core
from experiments.fastpath.http import (
    Receive,
    Reply,
    Request,
    inflate,
    problem_reply,
    read_rest,
    too_large,
)
from experiments.fastpath.protocols import ROUTES
from experiments.fastpath.routes import Route
from experiments.problems import Problem, ServerFault, WrongMethod

logger = logging.getLogger(__name__)

Scope = dict[str, Any]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

_FIRST_READ_SECONDS = 20
_ALLOCATIONS_PER_COLLECTION = 20_000


class FastPath:
    core: Core
    gate: Gate

    def __init__(self, django: Application) -> None:
        self._django = django
        self._exact = {route.path: route for route in ROUTES if "{" not in route.path}
        self._patterns = [
            (re.compile(re.sub(r"\{\w+\}", "([^/]+)", route.path)), route)
            for route in ROUTES
            if "{" in route.path
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._live(receive, send)
            return
        route, argument = self._exact.get(scope["path"]), ""
        if route is None:
            for pattern, candidate in self._patterns:
                if found := pattern.fullmatch(scope["path"]):
                    route, argument = candidate, found[1]
                    break
            else:
                await self._pass_on(scope, receive, send)
                return

        started = perf_counter()
        request = Request(scope, dict(scope["headers"]), argument=argument)
        try:
            if scope["method"] != route.method:
                reply = _other_method(route, request)
            else:
                message = await receive()
                body = message.get("body", b"")
                if message.get("more_body"):
                    body = await read_rest(body, receive)
                if b"content-encoding" in request.headers and len(body) <= limits.BODY_BYTES:
                    body = inflate(body, request.headers[b"content-encoding"])
                if len(body) > limits.BODY_BYTES:
                    raise too_large()
                request.body = body
                reply = await route.handler(self.core, self.gate, request)
        except Problem as problem:
            reply = problem_reply(problem)
            if request.caller:
                self.core.notes.sight(
                    request.caller.project.id, "request", route.path, "", str(problem)
                )
        except Exception:
            logger.exception("%s failed.", route.path)
            reply = problem_reply(ServerFault("Oddson failed. Its log has the cause."))

        headers = [
            (b"content-type", reply.content_type),
            (b"content-length", b"%d" % len(reply.body)),
            *reply.headers,
        ]
        if origin := request.headers.get(b"origin"):
            headers += self.gate.cors_headers(origin)
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        await send({"type": "http.response.body", "body": reply.body})
        self.core.meter.request(route.path, reply.status, perf_counter() - started)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_when_current(message: dict[str, Any]) -> None:
            # Whoever starts an experiment and then allocates in this process finds it started.
            if message["type"] == "http.response.start" and message["status"] < 400:
                await self.core.catch_up()
            await send(message)

        is_read = scope["method"] in ("GET", "HEAD", "OPTIONS")
        await self._django(scope, receive, send if is_read else send_when_current)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        self.core = Core()
        self.gate = Gate(self.core)
        await self.core.catch_up(_FIRST_READ_SECONDS)
        # Collections would otherwise walk all of Django and SciPy, many times a second.
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self.core.stop()
        await send({"type": "lifespan.shutdown.complete"})


def _other_method(route: Route, request: Request) -> Reply:
    allowed = route.method.encode()
    if request.scope["method"] == "OPTIONS":
        asked = request.headers.get(b"access-control-request-headers", b"authorization")
        headers = [
            (b"allow", allowed + b", OPTIONS"),
            (b"access-control-allow-methods", allowed),
            (b"access-control-allow-headers", asked),
            (b"access-control-max-age", b"7200"),
        ]
        return Reply(b"", headers=headers)
    reply = problem_reply(WrongMethod(f"Use {route.method} for this endpoint."))
    reply.headers = [(b"allow", allowed + b", OPTIONS")]
    return reply
