"""Bounds what reaches Django, which stores any body and starts a thread before any view runs."""

import asyncio
import re
from collections.abc import Callable
from time import perf_counter
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error
from django.http.cookie import parse_cookie

from dashboard.data import imports
from experiments import limits
from experiments.fastpath.app import Application, Scope, Send
from experiments.fastpath.committer import DatabaseAway
from experiments.fastpath.http import Receive, problem_reply, too_large
from experiments.fastpath.meter import Meter
from experiments.fastpath.threads import disconnect
from experiments.problems import Problem, TooLarge, Unavailable

AT_ONCE = 100
"""Requests that Django may be working on. Slow senders and slow readers do not count."""
_UPLOAD_PATH = re.compile(r"/p/[^/]+/import")


class Admission:
    def __init__(self, django: Application, meter: Callable[[], Meter]) -> None:
        self._django, self._meter = django, meter
        self._working: set[object] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        allowance, ticket, started = _Allowance(scope), object(), perf_counter()
        route = "/api/*" if scope["path"].startswith("/api/") else "pages"

        async def receive_within_bounds() -> dict[str, Any]:
            message = await receive()
            if message["type"] == "http.request":
                await allowance.take(len(message.get("body", b"")))
                if not message.get("more_body"):
                    if len(self._working) >= AT_ONCE:
                        raise Unavailable("The server is overloaded. Try again shortly.")
                    self._working.add(ticket)
            return message

        async def send_and_note(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                self._working.discard(ticket)
                self._meter().request(route, message["status"], perf_counter() - started)
            await send(message)

        try:
            await allowance.check(int(dict(scope["headers"]).get(b"content-length", 0)))
            await self._django(scope, receive_within_bounds, send_and_note)
        except Problem as problem:
            reply = problem_reply(problem)
            headers = [(b"content-type", reply.content_type), *reply.headers]
            start = {"type": "http.response.start", "status": reply.status, "headers": headers}
            await send_and_note(start)
            await send({"type": "http.response.body", "body": reply.body})
        finally:
            self._working.discard(ticket)


class _Allowance:
    """A body may pass 1 MB only as the upload of somebody who is signed in."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._taken, self._is_upload = scope, 0, False

    async def take(self, size: int) -> None:
        self._taken += size
        await self.check(self._taken)

    async def check(self, size: int) -> None:
        if size <= limits.BODY_BYTES:
            return
        if not self._is_upload:
            if not _UPLOAD_PATH.fullmatch(self._scope["path"]):
                raise too_large()
            if not await asyncio.to_thread(self._is_signed_in):
                raise TooLarge("The body is over 1 MB. Sign in to upload a file.")
            self._is_upload = True
        if size > imports.MAX_BYTES + limits.BODY_BYTES:
            limit = f"This page takes a file of {imports.MAX_BYTES / 1e6:g} MB."
            raise TooLarge(f"{limit} Use the command `oddson import` for a larger one.")

    def _is_signed_in(self) -> bool:
        lines = (value for name, value in self._scope["headers"] if name == b"cookie")
        cookies = parse_cookie(b"; ".join(lines).decode("latin-1"))
        try:
            return SESSION_KEY in SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
        except Error as error:
            raise DatabaseAway from error
        finally:
            disconnect()
