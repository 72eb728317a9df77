"""The two deployments as real processes, and what can be done to them."""

import os
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import celery
import httpx
import psycopg
import redis

from tests.support.api import Api
from tests.support.processes import ODDSON, ROOT, Installation, Postgres, Process, Redis, wait_for

RECOVERY_SECONDS = 120


def family(pid):
    """A process and all its descendants. PostgreSQL's are each in a group of their own."""
    found = [pid]
    for member in found:
        with suppress(OSError):
            for children in Path(f"/proc/{member}/task").glob("*/children"):
                found += map(int, children.read_text().split())
    return found


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@contextmanager
def frozen(process):
    # The parent first, so that it starts no child after they are listed.
    process.popen.send_signal(signal.SIGSTOP)
    pids = family(process.popen.pid)
    signal_all(pids, signal.SIGSTOP)
    try:
        yield pids
    finally:
        signal_all(pids, signal.SIGCONT)


@contextmanager
def crashed(process):
    with frozen(process) as pids:
        signal_all(pids, signal.SIGKILL)
    process.popen.wait()
    wait_for(lambda: all(map(is_gone, pids)))
    try:
        yield
    finally:
        process.start()


class Worker(Process):
    def __init__(self, installation, number):
        self.alive_file = installation.folder / f"worker-{number}.alive"
        command = [*ODDSON, "worker", "--concurrency", "2", "--alive-file", str(self.alive_file)]
        log = installation.folder / f"worker-{number}.log"
        super().__init__(command, log, env=installation.environment, cwd=ROOT)

    def ran_a_job_since(self, moment):
        return self.alive_file.exists() and self.alive_file.stat().st_mtime > moment


class Deployment(ExitStack):
    """Two API processes on different ports, with one running experiment."""

    workers = ()

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder, self._environment = Path(folder), environment

    def __enter__(self):
        try:
            settings = self._environment | self._start_services()
            self.installation = self.enter_context(Installation(self.folder, **settings))
            key = self.installation.create_key()
            self._start_jobs()
            self.servers = [self.installation.serve() for _ in range(2)]
            # No connection is kept, so that none outlives its server.
            limits = httpx.Limits(max_keepalive_connections=0)
            clients = [
                httpx.Client(base_url=s.url, timeout=60, limits=limits) for s in self.servers
            ]
            self.apis = [Api(self.enter_context(client), key) for client in clients]
            self.api = self.apis[0]
            metrics = [{"event": "purchase", "kind": "value"}]
            self.api.create(variants=("control", "b", "c"), metrics=metrics)
            self.wait_until_recovered()
        except BaseException:
            self.close()
            raise
        return self

    def _start_services(self):
        return {}

    def _start_jobs(self):
        pass

    def wait_until_recovered(self):
        """Until each server enrols, each worker works, and all that came before is counted."""
        now = time.time()

        def enrols(api):
            unit = {"experiment": "checkout", "unit": "nobody"}
            look_up = api.send("GET", "/experiments/checkout/assignment", params=unit)
            return look_up.status_code == 404 and api.client.get("/readyz").is_success

        def counted():
            [(oldest,)] = self.query("SELECT min(created_at) FROM experiments_inbox")
            return oldest is None or oldest > now * 1e6

        wait_for(lambda: all(map(enrols, self.apis)), RECOVERY_SECONDS)
        wait_for(lambda: all(each.ran_a_job_since(now) for each in self.workers), RECOVERY_SECONDS)
        wait_for(counted, RECOVERY_SECONDS)

    def wait_until_analysed(self):
        due = f"SELECT count(*) FROM experiments_results WHERE due_at < {time.time() + 5:.0f}000000"
        self.wait_until_recovered()
        wait_for(lambda: self.query(due) == [(0,)], RECOVERY_SECONDS)


class Embedded(Deployment):
    """On SQLite. Each server runs the jobs, so all of them run twice."""

    def __init__(self, folder, *, tmpfs=False, **environment):
        super().__init__(folder, **environment)
        self._tmpfs, self._data = tmpfs, self.folder / "data"

    def _start_services(self):
        if self._tmpfs:
            self._data.mkdir()
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", self._data], check=True
            )
            self.callback(subprocess.run, ["umount", "--lazy", self._data], check=True)
        return {}

    def connect(self):
        return closing(
            sqlite3.connect(self._data / "oddson.sqlite3", timeout=60, isolation_level=None)
        )

    def query(self, sql):
        with self.connect() as connection:
            return connection.execute(sql).fetchall()

    @contextmanager
    def frozen_database(self):
        with self.connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    def full_disk(self):
        return self._filled_tmpfs() if self._tmpfs else self._no_file_may_grow()

    @contextmanager
    def _filled_tmpfs(self):
        filler = self._data / "filler"
        with self.connect() as connection, filler.open("wb", buffering=0) as file:
            # Or the log's old pages would take the next few megabytes.
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
        try:
            yield
        finally:
            filler.unlink()

    @contextmanager
    def _no_file_may_grow(self):
        """The nearest to a full disk that needs no privileges: every write to a file fails."""

        def limit(size):
            for server in self.servers:
                for pid in family(server.popen.pid):
                    with suppress(ProcessLookupError):
                        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit(0)
        try:
            yield
        finally:
            limit(resource.RLIM_INFINITY)


class Production(Deployment):
    """On PostgreSQL and Redis, with two Celery workers."""

    def _start_services(self):
        self.postgres = self.enter_context(Postgres())
        self.redis = self.enter_context(Redis(self.folder))
        self._url = self.postgres.create_database()
        return {"DATABASE_URL": self._url, "REDIS_URL": self.redis.url}

    def _start_jobs(self):
        self.workers = [Worker(self.installation, number).start() for number in range(2)]
        for worker in self.workers:
            self.callback(worker.kill)

    def connect(self):
        return psycopg.connect(self._url, autocommit=True)

    def query(self, sql):
        with self.connect() as connection:
            return connection.execute(sql).fetchall()

    def frozen_database(self):
        return frozen(self.postgres)

    @contextmanager
    def worker_in_mid_job(self):
        """Yields a worker, frozen at a moment when it holds a job's lock."""
        locks = (
            "SELECT client_port FROM pg_locks JOIN pg_stat_activity USING (pid)"
            " WHERE locktype = 'advisory' AND granted"
        )
        deadline = time.monotonic() + RECOVERY_SECONDS
        with self.connect() as connection:

            def holds_a_lock(pids):
                ports = {port for (port,) in connection.execute(locks)}
                return bool(ports and ports & _local_ports(pids))

            while time.monotonic() < deadline:
                for worker in self.workers:
                    if holds_a_lock(family(worker.popen.pid)):
                        with frozen(worker) as pids:
                            if holds_a_lock(pids):
                                yield worker
                                return
                time.sleep(0.005)
        raise AssertionError("No worker ran a job.")

    def wipe_redis(self):
        with redis.Redis.from_url(self.redis.url) as client:
            client.flushall()

    def deliver_twice(self, names):
        with celery.Celery(broker=self.redis.url, set_as_current=False) as app:
            for name in names:
                task_id = celery.uuid()
                for _ in range(2):
                    app.send_task("oddson.run", [name], task_id=task_id)


def _local_ports(pids):
    sockets = set()
    for pid in pids:
        for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
            with suppress(OSError):
                sockets.add(str(descriptor.readlink()))
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines()[1:])
    return {int(row[1].partition(":")[2], 16) for row in rows if f"socket:[{row[9]}]" in sockets}
