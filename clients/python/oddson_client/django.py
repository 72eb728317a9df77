"""For Django apps: `request.oddson` knows who the visitor is, before and after they sign in.

Add "oddson_client.django.OddsonMiddleware" to MIDDLEWARE, and pass the client's arguments as
`ODDSON = {"url": ..., "key": ...}`.
"""

import re
from datetime import timedelta
from functools import cache
from typing import Any, Unpack
from uuid import uuid4

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.utils.deprecation import MiddlewareMixin

from oddson_client.allocation import AllocateOptions, Allocation
from oddson_client.client import Client, TrackOptions

COOKIE = "oddson_id"  # shared with the JavaScript client, so both see one unit
COOKIE_AGE = timedelta(days=365)
# A visitor can write anything into a cookie, including somebody else's user id.
ANONYMOUS_ID = re.compile(r"anon-[0-9a-f]{32}")


@cache
def get_client() -> Client:
    """The shared client, for code that has no request: tasks, commands, webhooks."""
    arguments = getattr(settings, "ODDSON", None)
    if arguments is None:
        raise ImproperlyConfigured('Add ODDSON = {"url": ..., "key": ...} to your settings.')
    return Client(**arguments)


class Visitor:
    """The client's calls without the unit, which is the user's primary key or else the cookie."""

    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        cookie = request.COOKIES.get(COOKIE, "")
        self._received = cookie if ANONYMOUS_ID.fullmatch(cookie) else None
        self._anonymous = self._received
        self._personal = False

    @property
    def unit(self) -> str:
        self._personal = True
        user = getattr(self._request, "user", None)
        if user is not None and user.is_authenticated:
            return str(user.pk)
        self._anonymous = self._anonymous or f"anon-{uuid4().hex}"
        return self._anonymous

    def variant(self, experiment: str, **options: Unpack[AllocateOptions]) -> str:
        return self.allocate(experiment, **options).variant

    def allocate(self, experiment: str, **options: Unpack[AllocateOptions]) -> Allocation:
        unit = self.unit
        options.setdefault("user_agent", self._request.headers.get("User-Agent"))
        if unit != self._anonymous:
            # Another process may still hold the sign-in's link in its queue.
            options.setdefault("anonymous", self._anonymous)
        return get_client().allocate(experiment, unit, **options)

    def track(self, event: str, **options: Unpack[TrackOptions]) -> None:
        get_client().track(event, self.unit, **options)

    # Finding the user may query the database, which Django allows only off the event loop.
    async def avariant(self, experiment: str, **options: Unpack[AllocateOptions]) -> str:
        return await sync_to_async(self.variant)(experiment, **options)

    async def aallocate(self, experiment: str, **options: Unpack[AllocateOptions]) -> Allocation:
        return await sync_to_async(self.allocate)(experiment, **options)

    async def atrack(self, event: str, **options: Unpack[TrackOptions]) -> None:
        await sync_to_async(self.track)(event, **options)

    def sign_in(self, unit: str) -> None:
        if self._anonymous:
            get_client().identify(unit, anonymous=self._anonymous)

    def sign_out(self) -> None:
        """Whoever uses this browser next is somebody else."""
        self._anonymous = None

    def finish(self, response: HttpResponse) -> None:
        if self._personal:
            # A shared cache would show one visitor's variant to all of them.
            patch_vary_headers(response, ["Cookie"])
            patch_cache_control(response, private=True)
        if self._anonymous == self._received:
            return
        if self._anonymous:
            secure = self._request.is_secure()
            response.set_cookie(COOKIE, self._anonymous, COOKIE_AGE, secure=secure, samesite="Lax")
        else:
            response.delete_cookie(COOKIE, samesite="Lax")


class OddsonMiddleware(MiddlewareMixin):
    """Sets `request.oddson`. No cookie is set until a view uses it."""

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        get_client()  # wrong settings stop the start, and not some later page

    def process_request(self, request: Any) -> None:
        request.oddson = Visitor(request)

    def process_response(self, request: Any, response: HttpResponse) -> HttpResponse:
        request.oddson.finish(response)
        return response


@receiver(user_logged_in)
def _link(request: Any, user: Any, **_: object) -> None:
    if hasattr(request, "oddson"):
        request.oddson.sign_in(str(user.pk))


@receiver(user_logged_out)
def _forget(request: Any, **_: object) -> None:
    if hasattr(request, "oddson"):
        request.oddson.sign_out()


@receiver(setting_changed)
def _follow_overridden_settings(setting: str, **_: object) -> None:
    if setting == "ODDSON":
        get_client.cache_clear()
