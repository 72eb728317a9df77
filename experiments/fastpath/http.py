"""Requests, replies and JSON bodies, without a framework."""

import re
import zlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from msgspec import Raw, Struct

from experiments import limits, problems
from experiments.fastpath.snapshot import Caller
from experiments.problems import Malformed, Problem, TooLarge

Headers = list[tuple[bytes, bytes]]
Receive = Callable[[], Awaitable[dict[str, Any]]]

encode = msgspec.json.Encoder().encode


class Request(Struct, gc=False):
    scope: dict[str, Any]
    headers: dict[bytes, bytes]
    body: bytes = b""
    argument: str = ""
    """The variable part of the path."""
    caller: Caller | None = None

    def query(self, name: str) -> str | None:
        query = self.scope["query_string"].decode("latin-1")
        return dict(parse_qsl(query, keep_blank_values=True)).get(name)


class Reply(Struct, gc=False):
    body: bytes
    status: int = 200
    headers: Sequence[tuple[bytes, bytes]] = ()
    content_type: bytes = b"application/json"


def problem_reply(problem: Problem, **extensions: Any) -> Reply:
    headers = []
    if problem.retry_after:
        headers.append((b"retry-after", b"%d" % problem.retry_after))
    if isinstance(problem, problems.Unauthorized):
        headers.append((b"www-authenticate", b"Bearer"))
    body = encode(problem.document() | extensions)
    return Reply(body, problem.status, headers, problems.CONTENT_TYPE.encode())


def too_large() -> TooLarge:
    return TooLarge("The body is over 1 MB. Send fewer items in each request.")


async def read_rest(first: bytes, receive: Receive) -> bytes:
    body = bytearray(first)
    while len(body) <= limits.BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Malformed("The connection closed before the body was whole.")
        body += message["body"]
        if not message.get("more_body"):
            break
    return bytes(body)


def inflate(body: bytes, encoding: bytes) -> bytes:
    """Stops one byte past the limit, whatever the body would have grown to."""
    if encoding.lower() != b"gzip":
        raise Malformed("must be gzip, or left out", field="Content-Encoding")
    inflater = zlib.decompressobj(wbits=31)
    try:
        return inflater.decompress(body, limits.BODY_BYTES + 1)
    except zlib.error:
        raise Malformed("says gzip, but the body is not", field="Content-Encoding") from None


class Parser[T]:
    """Decodes JSON as one type, or raises a `Problem` that names the field."""

    def __init__(self, shape: type[T]) -> None:
        self._decode = msgspec.json.Decoder(shape).decode

    def __call__(self, body: bytes | Raw) -> T:
        try:
            return self._decode(body)
        except msgspec.ValidationError as error:
            detail, _, path = str(error).partition(" - at `$")
            raise Problem(detail, field=path.strip(".`")) from None
        except msgspec.DecodeError as error:
            raise Malformed(_syntax_error(str(error), bytes(body))) from None
        except UnicodeDecodeError:
            raise Malformed("The body must be UTF-8.") from None
        except RecursionError:
            raise Malformed("The JSON is nested too deeply.") from None

    def each(self, items: Sequence[Raw]) -> list[T | Problem]:
        """Keeps a bad item from failing its batch."""
        parsed: list[T | Problem] = []
        for item in items:
            try:
                parsed.append(self(item))
            except Problem as problem:
                parsed.append(problem)
        return parsed


def _syntax_error(message: str, body: bytes) -> str:
    if not body:
        return "The body is empty. Send a JSON object."
    found = re.search(r"byte (\d+)", message)
    near = body[max(0, int(found[1]) - 20) : int(found[1]) + 20] if found else body[-40:]
    return f"The body is not valid JSON near `{near.decode(errors='replace')}`. {message}."
