"""Who may call: keys, origins and the rate limit of browser keys."""

import binascii
from base64 import b64decode
from collections.abc import Collection
from time import monotonic

from django.conf import settings

from experiments import limits
from experiments.fastpath.committer import DatabaseAway
from experiments.fastpath.core import Core
from experiments.fastpath.http import Headers, Request
from experiments.fastpath.snapshot import Caller
from experiments.models import Scope
from experiments.problems import Forbidden, TooFast, Unauthorized
from experiments.services.keys import MISSING_KEY, WRONG_KEY, digest, wrong_scope

APPS = (Scope.SERVER.value, Scope.BROWSER.value, Scope.ADMIN.value)
SERVERS = (Scope.SERVER.value, Scope.ADMIN.value)

_TRACKED_ADDRESSES = 100_000


class Gate:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._rate: float = settings.BROWSER_RATE
        self._burst = max(limits.BATCH_ITEMS, 10 * self._rate)
        self._paid_until: dict[tuple[int, str], float] = {}

    async def admit(
        self, request: Request, scopes: Collection[str] = APPS, secret: str | None = None
    ) -> Caller:
        """`secret` is a key from the body, for protocols that send it there."""
        secret = _header_secret(request.headers) or secret
        in_url = secret is None
        secret = secret or request.query("key")
        if not secret:
            raise Unauthorized(MISSING_KEY)
        caller = self._core.snapshot.callers.get(digest(secret))
        if caller is None:
            if not await self._core.catch_up():
                raise DatabaseAway
            caller = self._core.snapshot.callers.get(digest(secret))
            if caller is None:
                raise Unauthorized(WRONG_KEY)
        request.caller = caller
        if caller.scope not in scopes:
            raise wrong_scope(caller.scope, scopes)
        if caller.is_browser:
            _check_origin(request, caller)
        elif in_url:
            raise Forbidden("Only a browser key may be in the URL. Use the Authorization header.")
        self._core.notes.used_keys.add(caller.key_id)
        return caller

    def charge(self, request: Request, caller: Caller, items: int = 1) -> None:
        """Counts items against the rate that one address may send with a browser key."""
        if not caller.is_browser or not self._rate:
            return
        now, sender = monotonic(), (caller.key_id, _address(request))
        cost = min(max(items, 1), self._burst) / self._rate
        paid_until = max(self._paid_until.get(sender, now), now) + cost
        if paid_until - now > self._burst / self._rate + 1e-6:
            raise TooFast(f"A browser key allows {self._rate:g} items a second from one address.")
        if len(self._paid_until) >= _TRACKED_ADDRESSES:
            self._paid_until.clear()
        self._paid_until[sender] = paid_until

    def cors_headers(self, origin: bytes) -> Headers:
        """Lets a page on any project's list read the reply, which may well be a refusal."""
        if not _is_listed(origin, self._core.snapshot.origins):
            return [(b"vary", b"origin")]
        return [
            (b"access-control-allow-origin", origin),
            (b"access-control-expose-headers", b"etag, retry-after"),
            (b"vary", b"origin"),
        ]


def visitor_agent(request: Request, caller: Caller) -> str | None:
    """The request's own user agent, when the visitor's browser sent it and not an app's SDK."""
    agent = request.headers.get(b"user-agent", b"") if caller.is_browser else b""
    return agent.decode("latin-1") if agent.startswith(b"Mozilla/") else None


def _header_secret(headers: dict[bytes, bytes]) -> str | None:
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            credentials = b64decode(credentials).partition(b":")[0]
        except binascii.Error:
            raise Unauthorized(WRONG_KEY) from None
    return (credentials or headers.get(b"x-api-key", b"")).strip().decode("latin-1") or None


def _is_listed(origin: bytes, origins: frozenset[str]) -> bool:
    return origin.decode("latin-1") in origins


def _check_origin(request: Request, caller: Caller) -> None:
    # Native apps send no origin. Only a browser can be held to one: anything else could forge it.
    origin = request.headers.get(b"origin")
    if origin is not None and not _is_listed(origin, caller.project.origins):
        name = origin.decode("latin-1")
        raise Forbidden(f"{name} is not one of this project's origins; add it", field="Origin")


def _address(request: Request) -> str:
    if settings.HTTPS_PROXY and (forwarded := request.headers.get(b"x-forwarded-for")):
        # Only the last entry is the proxy's own word.
        return forwarded.rpartition(b",")[2].strip().decode("latin-1")
    client = request.scope.get("client")
    return str(client[0]) if client else ""
