"""Oddson as it is deployed: keys checked, jobs running, every commit on disk."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from benchmarks.service import load
from tests.support.api import Api
from tests.support.processes import ROOT, Installation, Postgres, Redis, wait_for

DATABASES = ["SQLite", "PostgreSQL"]
VARIANTS = ["control", "b", "c"]


class Subject:
    def __init__(self, installation, workers):
        self.installation = installation
        admin_key = installation.create_key()
        self.server = installation.serve("--workers", str(workers))
        self.api = Api(httpx.Client(base_url=self.server.url, timeout=120), admin_key)
        self.server_key = self.api.with_scope("server").key
        self.api.create("checkout", VARIANTS)
        self.api.create("probe", goal={"event": "probe"})
        self._probes = 0

    def run(self, work, seconds):
        return load.run(work, self.server.port, f"Bearer {self.server_key}", seconds)

    def lag(self):
        """Seconds until a fact sent now shows in the results, behind all that came before it."""
        self._probes += 1
        # Under load it may be answered `degraded`, and would then never show.
        wait_for(lambda: self.api.allocate(f"probe-{self._probes}", "probe")["enrolled"])
        started = time.monotonic()
        wait_for(lambda: self.api.totals("probe")[0] == self._probes, 900, pause=0.1)
        return time.monotonic() - started

    def memory_mb(self):
        """The resident size of the largest of the server's processes."""
        sizes = ["ps", "-o", "rss=", "--sid", str(self.server.popen.pid)]
        return max(map(int, subprocess.check_output(sizes).split())) / 1024

    def inside(self, *arguments):
        """Runs `inside.py` on this installation's database."""
        command = [sys.executable, "-m", "benchmarks.service.inside", *arguments]
        return subprocess.check_output(command, env=self.installation.environment, cwd=ROOT)


@contextmanager
def deployed(database, workers=1):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="oddson-bench-")))
        services = {}
        if database == "PostgreSQL":
            postgres = stack.enter_context(Postgres("shared_buffers=1GB", "max_wal_size=4GB"))
            services["DATABASE_URL"] = postgres.create_database()
            services["REDIS_URL"] = stack.enter_context(Redis(folder)).url
        installation = stack.enter_context(Installation(folder, **services))
        if services:
            installation.worker()
        yield Subject(installation, workers)
