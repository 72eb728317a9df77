"""How a protocol declares its endpoints."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from experiments.fastpath.access import Gate
from experiments.fastpath.core import Core
from experiments.fastpath.http import Reply, Request

Handler = Callable[[Core, Gate, Request], Awaitable[Reply]]


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    """It may hold one `{name}`, which arrives as `request.argument`."""
    handler: Handler
    """Its docstring describes the endpoint in the OpenAPI document."""
    tag: str = "Apps"
    body: Any = None
    """The msgspec types of the body and of the reply, for the OpenAPI document."""
    reply: Any = None
    query: tuple[str, ...] = ()
    public: bool = False
