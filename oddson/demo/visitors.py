"""Simulated visitors, who know Oddson only by its HTTP API, as an app would."""

import json
import logging
import threading
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from random import Random
from typing import Any
from uuid import uuid4

from oddson.demo import samples
from oddson.demo.world import Sample, attributes

logger = logging.getLogger(__name__)

_RUSH_SECONDS = 600
"""After this the crowd thins, so that a demo left running does not fill the disk."""
_RUSH_VISITORS = 40
_CALM_VISITORS = 1
_DAY_SECONDS = 86_400


class Visitors(threading.Thread):
    def __init__(self, host: str, port: int, key: str, live_key: str) -> None:
        super().__init__(name="visitors", daemon=True)
        self._address, self._key, self._live_key = (host, port), key, live_key
        self._random = Random()
        self._is_locked_out = False

    def run(self) -> None:
        calm_at = time.monotonic() + _RUSH_SECONDS
        while not self._is_locked_out:
            time.sleep(1)
            # The server may not be listening yet, or no longer.
            with suppress(OSError, HTTPException):
                self._second(_RUSH_VISITORS if time.monotonic() < calm_at else _CALM_VISITORS)
        logger.warning("The simulated visitors' key was revoked, so they have left.")

    def _second(self, crowd: int) -> None:
        self._visit(samples.LIVE, self._live_key, crowd)
        for sample in samples.HISTORY:
            is_running = sample.decided_on is None
            if is_running and self._random.random() < sample.daily_units / _DAY_SECONDS:
                self._visit(sample, sample.key, 1)

    def _visit(self, sample: Sample, experiment: str, count: int) -> None:
        units = [f"visitor-{uuid4().hex[:12]}" for _ in range(count)]
        requests = [
            {"experiment": experiment, "unit": unit, "attributes": attributes(self._random)}
            for unit in units
        ]
        replies = self._post("allocate/batch", {"requests": requests}).get("results", [])
        events = [
            {"unit": unit, "event": event, "value": value}
            for unit, reply in zip(units, replies, strict=False)
            if reply.get("enrolled")
            for event, value in sample.actions(reply["variant"], sample.days_ago, self._random)
        ]
        if events:
            self._post("events", {"events": events})

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        with closing(HTTPConnection(*self._address, timeout=10)) as connection:
            connection.request("POST", f"/api/v1/{path}", json.dumps(body), headers)
            response = connection.getresponse()
            self._is_locked_out = response.status == HTTPStatus.UNAUTHORIZED
            return json.load(response) if response.status == HTTPStatus.OK else {}
