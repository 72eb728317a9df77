"""Completes the OpenAPI document with the fast path, and with what a refusal looks like."""

import inspect
import re
from typing import Any

import msgspec

from experiments import problems
from experiments.fastpath.protocols import ROUTES
from experiments.fastpath.routes import SCHEMA_REFERENCE, Route

_REFUSAL = {
    "description": "A refusal. `detail` names the field and the cure.",
    "content": {
        problems.CONTENT_TYPE: {
            "schema": {
                "type": "object",
                "required": ["title", "status", "detail"],
                "properties": {
                    "title": {"type": "string"},
                    "status": {"type": "integer"},
                    "detail": {"type": "string"},
                },
            }
        },
        # Outside protocols have error bodies of their own.
        "application/json": {},
    },
}


def complete(document: dict[str, Any]) -> None:
    shapes = [
        shape for route in ROUTES for shape in (route.body, route.reply, *route.parts) if shape
    ]
    schemas, components = msgspec.json.schema_components(shapes, ref_template=SCHEMA_REFERENCE)
    schema_of = dict(zip(shapes, schemas, strict=True))
    document["components"]["schemas"] |= {f"app.{name}": each for name, each in components.items()}
    fast = {route.path: {route.method.lower(): _operation(route, schema_of)} for route in ROUTES}
    document["paths"] = fast | document["paths"]
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"]["default"] = _REFUSAL


def _operation(route: Route, schema_of: dict[Any, Any]) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    places = dict.fromkeys(re.findall(r"\{(\w+)\}", route.path), "path")
    places |= dict.fromkeys(route.query, "query")
    operation: dict[str, Any] = {
        "operationId": re.sub(r"\W+", "_", route.path).strip("_"),
        "summary": summary,
        "description": description,
        "tags": [route.tag],
        "security": [] if route.public else [{"Key": []}],
        "parameters": [
            {
                "name": name,
                "in": place,
                "required": True,
                "schema": {"type": "string", "minLength": 1},
            }
            for name, place in places.items()
        ],
        "responses": {"200": {"description": "OK"}},
    }
    if route.reply:
        operation["responses"]["200"]["content"] = _json(schema_of[route.reply])
    if route.body:
        operation["requestBody"] = {"required": True, "content": _json(schema_of[route.body])}
    return operation


def _json(schema: Any) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
