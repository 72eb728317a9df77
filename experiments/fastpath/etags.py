"""Replies that a client may already hold."""

from hashlib import blake2b

from experiments.fastpath.http import Reply, Request


def etag_of(content: bytes) -> bytes:
    return b'"%b"' % blake2b(content, digest_size=12).hexdigest().encode()


def cacheable(request: Request, reply: Reply, etag: bytes) -> Reply:
    """The reply with its ETag, or 304 if the request names that ETag."""
    headers = [*reply.headers, (b"etag", b"W/" + etag)]
    if etag in request.headers.get(b"if-none-match", b""):
        return Reply(b"", 304, headers, reply.content_type)
    return Reply(reply.body, reply.status, headers, reply.content_type)
