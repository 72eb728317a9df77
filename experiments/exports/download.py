"""Send an export over HTTP while it is being made.

A thread writes it to a temporary file at the database's pace, and the response follows that file
at the client's. So a slow client holds no snapshot open, and memory stays flat.
"""

import asyncio
import io
import os
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, cast

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.db import connection
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header

from experiments.exports import catalogue
from experiments.exports.formats import Format, Rows, find_format
from experiments.exports.notebook import notebook
from experiments.locks import reading
from experiments.models import Experiment
from experiments.problems import TooFast

AT_ONCE = 2
QUEUE_SECONDS = 10
_BLOCK = 256 * 1024
_slots = threading.BoundedSemaphore(AT_ONCE)


def download_table(
    request: HttpRequest, experiment: Experiment, table: str, extension: str
) -> HttpResponseBase:
    form, filename = find_format(extension), f"{experiment.key}-{table}.{extension}"
    if catalogue.find_dataset(table).needs_facts:
        return download(request, lambda: catalogue.select(experiment, table), form, filename)
    # The others are small, and need not queue behind large ones.
    with reading():
        rows = catalogue.select(experiment, table)
    form.check(rows)
    content = io.BytesIO()
    form.write(rows, content)
    return HttpResponse(content.getvalue(), form.content_type, headers=attachment(filename))


def download_notebook(experiment: Experiment) -> HttpResponse:
    headers = attachment(f"{experiment.key}.ipynb")
    return HttpResponse(notebook(experiment), "application/x-ipynb+json", headers=headers)


def attachment(filename: str) -> dict[str, str]:
    disposition = content_disposition_header(True, filename) or ""
    return {"Content-Disposition": disposition, "Cache-Control": "no-store"}


def download(
    request: HttpRequest, select: Callable[[], Rows], form: Format, filename: str
) -> StreamingHttpResponse:
    """`select` runs inside the snapshot. Whatever it refuses is raised here, before any reply."""
    spool = _Spool()
    if not _slots.acquire(timeout=QUEUE_SECONDS):
        spool.close()
        raise TooFast(f"{AT_ONCE} exports are being made already. Try again in a minute.")
    accepted: Future[None] = Future()
    threading.Thread(target=_produce, args=(select, form, spool, accepted), daemon=True).start()
    try:
        accepted.result()
    except Exception:
        spool.close()
        raise
    # Under ASGI, Django would collect a plain iterator whole before it sent anything.
    content = _AsyncBlocks(spool) if isinstance(request, ASGIRequest) else _Blocks(spool)
    return StreamingHttpResponse(content, form.content_type, headers=attachment(filename))


def _produce(
    select: Callable[[], Rows], form: Format, spool: _Spool, accepted: Future[None]
) -> None:
    failure = None
    try:
        with reading():
            rows = select()
            form.check(rows)
            accepted.set_result(None)
            form.write(rows.watched(lambda _: spool.check_wanted()), cast(IO[bytes], spool))
    except Exception as error:
        failure = error
        if not accepted.done():
            accepted.set_exception(error)
    finally:
        _slots.release()
        connection.close()
        spool.finish(failure)


class _Spool(io.RawIOBase):
    """A file that one thread appends to and another reads, until the reader closes it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=settings.DATA_DIR)  # noqa: SIM115
        self._changed = threading.Condition()
        self._written = self._sent = 0
        self._finished = False
        self._failure: Exception | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def check_wanted(self) -> None:
        if self.closed:
            raise BrokenPipeError("The client has gone.")

    def write(self, data: Any) -> int:
        with self._changed:
            self.check_wanted()
            size = self._file.write(data)
            self._file.flush()
            self._written += size
            self._changed.notify()
        return size

    def finish(self, failure: Exception | None) -> None:
        with self._changed:
            self._finished, self._failure = True, failure
            self._changed.notify()

    def next_block(self) -> bytes:
        """Empty at the end. A failure is raised, so that the transfer breaks off visibly."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._sent < self._written or self._finished or self.closed
            )
            if self.closed:
                return b""
            if self._failure:
                raise self._failure
            block = os.pread(self._file.fileno(), _BLOCK, self._sent)
            self._sent += len(block)
            return block

    def close(self) -> None:
        with self._changed:
            super().close()
            with suppress(OSError):  # On a full disk, closing tries the failed write again.
                self._file.close()
            self._changed.notify()


class _Blocks:
    def __init__(self, spool: _Spool) -> None:
        self._spool = spool
        self.close = spool.close

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._spool.next_block, b"")


class _AsyncBlocks:
    def __init__(self, spool: _Spool) -> None:
        self._spool = spool
        self.close = spool.close

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while block := await asyncio.to_thread(self._spool.next_block):
                yield block
        finally:
            self.close()
