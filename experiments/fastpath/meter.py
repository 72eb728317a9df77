"""Counts the fast path's work, cheaply enough to do for every request.

The processes of one server each save their counts in a shared folder, and any of them can add
those up. Prometheus's own multiprocess mode takes a lock and writes to mapped memory for each
count, which is too slow here and kills the process when the disk is full.
"""

import os
import secrets
import threading
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)
ITEMS = (1, 3, 10, 30, 100, 300, 1000, 3000)
FOLDER_VARIABLE = "ODDSON_METER_DIR"
"""A server with several processes sets it for them."""
_SAVE_SECONDS = 1

Series = tuple[str | int, ...]
"""A name, then its labels. A histogram's last label is the index of a bucket."""


class Meter:
    def __init__(self) -> None:
        self.failed_at = float("-inf")
        """When the database last failed a write, on the monotonic clock."""
        self._requests: defaultdict[tuple[str, int, int], int] = defaultdict(int)
        self._request_seconds: defaultdict[str, float] = defaultdict(float)
        self._others: defaultdict[Series, float] = defaultdict(float)
        self._saving = threading.Lock()
        self._file = None
        if folder := os.environ.get(FOLDER_VARIABLE):
            # Not the process id: a replacement could get the same one, and erase these counts.
            self._file = Path(folder, f"{secrets.token_hex(8)}.json")
            threading.Thread(target=self._keep_saved, args=[self._file], daemon=True).start()

    def request(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status, bisect_left(SECONDS, seconds)] += 1
        self._request_seconds[route] += seconds

    def commit(self, items: int, seconds: float) -> None:
        self._others["commit_items", bisect_left(ITEMS, items)] += 1
        self._others["commit_items_sum",] += items
        self._others["commit_seconds", bisect_left(SECONDS, seconds)] += 1
        self._others["commit_seconds_sum",] += seconds

    def refusal(self, kind: str, cause: str, items: int) -> None:
        self._others["refused", kind, cause] += items
        if cause == "database":
            self.failed_at = time.monotonic()

    def totals(self) -> dict[Series, float]:
        """Of every process that this server has had. Reads files: call it off the event loop."""
        if self._file is None:
            return self._own()
        # Its own counts go through its file too, so that no total falls between two processes.
        self._save(self._file)
        totals: defaultdict[Series, float] = defaultdict(float)
        for file in self._file.parent.glob("*.json"):
            for series, value in msgspec.json.decode(file.read_bytes()):
                totals[tuple(series)] += value
        return totals

    def _own(self) -> dict[Series, float]:
        own: dict[Series, float] = dict(self._others)
        own.update((("requests", *key), count) for key, count in self._requests.copy().items())
        own.update((("seconds", key), total) for key, total in self._request_seconds.copy().items())
        return own

    def _keep_saved(self, file: Path) -> None:
        while True:
            time.sleep(_SAVE_SECONDS)
            self._save(file)

    def _save(self, file: Path) -> None:
        with self._saving, suppress(OSError):
            draft = file.with_suffix(".draft")
            draft.write_bytes(msgspec.json.encode(list(self._own().items())))
            draft.replace(file)
