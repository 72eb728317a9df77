"""Serves the JavaScript client, for a script tag."""

import gzip
from pathlib import Path

from experiments.fastpath.access import Gate
from experiments.fastpath.core import Core
from experiments.fastpath.etags import cacheable, etag_of
from experiments.fastpath.http import Reply, Request
from experiments.fastpath.routes import Route

# The wheel holds a copy beside this module; a checkout has only the original.
_PACKAGED = Path(__file__).with_name("oddson.js")
_ORIGINAL = Path(__file__).parents[2] / "clients" / "js" / "oddson.js"

_SCRIPT = (_PACKAGED if _PACKAGED.exists() else _ORIGINAL).read_bytes()
_GZIPPED = gzip.compress(_SCRIPT, mtime=0)
_ETAG = etag_of(_SCRIPT)
_HEADERS = (
    # A browser that has the script keeps using it while Oddson is away.
    (b"cache-control", b"public, max-age=3600, stale-while-revalidate=604800"),
    (b"cross-origin-resource-policy", b"cross-origin"),
    (b"vary", b"accept-encoding"),
)


async def script(core: Core, gate: Gate, request: Request) -> Reply:
    """Get the JavaScript client

    With a `data-key` on its script tag, it makes `window.oddson`.
    """
    reply = Reply(_SCRIPT, 200, _HEADERS, b"text/javascript; charset=utf-8")
    if b"gzip" in request.headers.get(b"accept-encoding", b""):
        reply.body, reply.headers = _GZIPPED, [*_HEADERS, (b"content-encoding", b"gzip")]
    return cacheable(request, reply, _ETAG)


ROUTES = [Route("GET", "/oddson.js", script, public=True)]
