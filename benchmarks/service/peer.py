"""The yardstick: Unleash proxy, which stores nothing and is not sticky."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.service import load
from tests.support.processes import Process, free_port, program

PACKAGE = "@unleash/proxy@1.4.19"
FOLDER = Path(__file__).parents[1] / ".peers"

# Both of its ways to ask are tried, and the faster one is the yardstick.
WAYS = [
    load.Work("/proxy?userId=@new", None, '"variant"'),
    load.Work("/proxy", {"context": {"userId": "@new"}}, '"variant"'),
]


class Unleash(Process):
    def __init__(self):
        if not (FOLDER / "node_modules").exists():
            install = [program("npm", "npm"), "install", "--silent", "--prefix", FOLDER, PACKAGE]
            subprocess.run(install, check=True)
        self.port = free_port()
        environment = os.environ | {
            "PORT": str(self.port),
            "NODE_ENV": "production",
            "NODE_PATH": str(FOLDER / "node_modules"),
        }
        command = [program("node", "nodejs"), Path(__file__).with_name("unleash.js")]
        super().__init__(command, FOLDER / "unleash.log", env=environment)

    def ready(self):
        with suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{self.port}/proxy?userId=1"
            return "variant" in httpx.get(url, headers={"Authorization": "key"}).text

    def warm_up(self):
        for _ in range(2):
            self.way = max(WAYS, key=lambda way: load.run(way, self.port, "key", 4).rate)

    def run(self, seconds):
        # Node slows down while it is idle, and takes a moment to recover.
        load.run(self.way, self.port, "key", 2)
        return load.run(self.way, self.port, "key", seconds)
