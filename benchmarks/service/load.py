"""Bounded loads from wrk against a server on loopback, with every reply checked."""

import itertools
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.processes import program

_seeds = itertools.count(1)


def known_unit(number):
    """The same ids as `@known` in load.lua: spread over the whole index, not in order."""
    return str(number * 48271 % 2147483647)


@dataclass(frozen=True)
class Work:
    path: str
    body: object
    expected: str
    items: int = 1
    """What one request counts for."""
    matches: int = 1
    connections: int = 64
    known: int = 1


@dataclass(frozen=True)
class Measured:
    rate: float
    p50_ms: float
    p99_ms: float
    items: int
    bad: int


def run(work, port, authorization, seconds):
    body = "" if work.body is None else json.dumps(work.body, separators=(",", ":"))
    script = [
        "POST" if body else "GET", work.path, authorization, body, work.expected, work.matches,
        next(_seeds), work.known,
    ]  # fmt: skip
    command = [
        program("wrk", "wrk"), "-t1", f"-c{work.connections}", f"-d{seconds}s", "--timeout=10s",
        "-s", Path(__file__).with_name("load.lua"), f"http://127.0.0.1:{port}", "--", *script,
    ]  # fmt: skip
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    done = json.loads(output.stdout.splitlines()[-1])
    items = done["good"] * work.items
    return Measured(items / done["seconds"], done["p50_ms"], done["p99_ms"], items, done["bad"])
