"""Refusals that a person or a program can act on."""

from http import HTTPStatus
from typing import Any

CONTENT_TYPE = "application/problem+json"


class Problem(Exception):
    """`detail` names the cause and the cure. `field` is the dotted path of the input at fault."""

    status = 422
    retry_after: int | None = None

    def __init__(self, detail: str, *, field: str = "") -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.detail}" if self.field else self.detail

    def document(self) -> dict[str, Any]:
        """The RFC 9457 form."""
        return {"title": HTTPStatus(self.status).phrase, "status": self.status, "detail": str(self)}


class Malformed(Problem):
    status = 400


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class WrongMethod(Problem):
    status = 405


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class TooFast(Problem):
    status = 429
    retry_after = 1


class ServerFault(Problem):
    status = 500


class Unavailable(Problem):
    status = 503
    retry_after = 1
