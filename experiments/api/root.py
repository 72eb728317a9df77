"""The management API. Every refusal is a problem document."""

import logging
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser as NinjaParser

from experiments import limits
from experiments.api import description, experiments, exports, projects
from experiments.fastpath.committer import DatabaseAway
from experiments.fastpath.http import Parser, problem_reply, too_large
from experiments.problems import Malformed, NotFound, Problem, ServerFault, Unauthorized
from experiments.services.keys import MISSING_KEY
from experiments.shapes import first_problem

logger = logging.getLogger(__name__)

_parse_object = Parser(dict[str, Any])


class StrictParser(NinjaParser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        if len(request.body) > limits.BODY_BYTES:
            raise too_large()
        return _parse_object(request.body)


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        document = super().get_openapi_schema(**options)
        description.complete(document)
        return document


api = Api(title="Oddson", version="1", urls_namespace="api", parser=StrictParser())
api.add_router("", experiments.router)
api.add_router("", exports.router)
api.add_router("", projects.router)


def refuse(problem: Problem) -> HttpResponse:
    reply = problem_reply(problem)
    headers = {name.decode(): value.decode() for name, value in reply.headers}
    return HttpResponse(reply.body, reply.content_type.decode(), reply.status, headers=headers)


def _as_problem(error: BaseException) -> Problem:
    match error:
        case Problem():
            return error
        case ValidationError():
            return first_problem(
                [each | {"loc": _field_path(each["loc"])} for each in error.errors]
            )
        case AuthenticationError():
            return Unauthorized(MISSING_KEY)
        case HttpError(__cause__=Exception() as cause):
            return _as_problem(cause)
        case HttpError():
            return Malformed(str(error))
        case RequestDataTooBig():
            return too_large()
        case Http404():
            return NotFound("There is nothing at this address. /api/v1/docs lists the endpoints.")
        case OperationalError() | InterfaceError():
            logger.error("The database failed a request: %s", error)
            return DatabaseAway()
    logger.error("A request failed.", exc_info=error)
    return ServerFault("Oddson failed. Its log has the cause.")


def _field_path(location: tuple[Any, ...]) -> tuple[Any, ...]:
    """Drops where ninja found it: "body" and the argument's name, or "query"."""
    return location[2:] or ("body",) if location[0] == "body" else location[-1:]


def _handle(request: HttpRequest, error: Any) -> HttpResponse:
    return refuse(_as_problem(error))


for _kind in (Exception, Http404, HttpError, ValidationError, AuthenticationError):
    api.add_exception_handler(_kind, _handle)
