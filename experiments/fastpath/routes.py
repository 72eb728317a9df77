"""How a protocol declares its endpoints."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from msgspec import Meta

from experiments.fastpath.access import Gate
from experiments.fastpath.core import Core
from experiments.fastpath.http import Reply, Request

Handler = Callable[[Core, Gate, Request], Awaitable[Reply]]

SCHEMA_REFERENCE = "#/components/schemas/app.{name}"


def either(*shapes: type) -> Meta:
    """Describes a union of structs, which msgspec can encode but gives no schema for."""
    references = [{"$ref": SCHEMA_REFERENCE.format(name=shape.__name__)} for shape in shapes]
    return Meta(extra_json_schema={"anyOf": references})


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
    parts: tuple[type, ...] = ()
    """The types that the reply names through `either`."""
    query: tuple[str, ...] = ()
    public: bool = False
