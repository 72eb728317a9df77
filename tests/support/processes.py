"""Throwaway PostgreSQL, Redis and Oddson processes on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg

ROOT = Path(__file__).parents[2]
ODDSON = [sys.executable, "-m", "oddson"]


class MissingProgram(Exception):
    pass


def program(name, package):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = shutil.which(name) or (debian and str(debian[-1]))
    if not found:
        raise MissingProgram(f"needs {name}: sudo apt-get install {package}")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=30, pause=0.05):
    """Returns the first truthy result. The limit is generous: it only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(pause)
    return result


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = command, Path(log), options
        self.popen = None

    def start(self):
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **self.options,
            )
        wait_for(lambda: self._alive() and self.ready(), 90)
        return self

    def ready(self):
        return True

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self):
        self.signal_group(signal.SIGKILL)
        self.popen.wait()

    def stop(self, number=signal.SIGTERM):
        if self.popen and self.popen.poll() is None:
            self.popen.send_signal(number)
            with suppress(subprocess.TimeoutExpired):
                self.popen.wait(20)
            self.kill()

    @property
    def output(self):
        return self.log.read_text()

    def _alive(self):
        assert self.popen.poll() is None, f"{self.command} ended:\n{self.output}"
        return True

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Postgres(Process):
    def __init__(self, *settings):
        initdb, postgres = program("initdb", "postgresql"), program("postgres", "postgresql")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="oddson-postgres-")), free_port()
        self._numbers = itertools.count()
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        data = self.folder / "data"
        create = [initdb, data, "-U", "oddson", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(create, check=True, capture_output=True, **options)
        command = [postgres, "-D", data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        super().__init__(
            [*command, *(f"--{each}" for each in settings)], self.folder / "log", **options
        )

    def url(self, database="postgres"):
        return f"postgres://oddson@127.0.0.1:{self.port}/{database}"

    def ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def create_database(self):
        name = f"oddson_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [program("redis-server", "redis-server"), "--port", str(self.port)]
        options = ["--bind", "127.0.0.1", "--save", "", "--dir", folder]
        super().__init__([*command, *options], Path(folder) / "redis.log")

    def ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Server(Process):
    def __init__(self, installation, *arguments, command="serve"):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        log = installation.folder / f"server-{self.port}.log"
        command = [*ODDSON, command, "--port", str(self.port), *arguments]
        super().__init__(command, log, env=installation.environment, cwd=ROOT)

    def ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", verify=False).is_success


class Installation:
    """One Oddson: a data folder and settings. Ends whatever it started."""

    def __init__(self, folder, **environment):
        self.folder = Path(folder)
        inherited = {name: value for name, value in os.environ.items() if "ODDSON" not in name}
        self.environment = inherited | {
            "DJANGO_SETTINGS_MODULE": "oddson.settings",
            "ODDSON_DATA_DIR": str(self.folder / "data"),
            "DATABASE_URL": "",
            "REDIS_URL": "",
            **environment,
        }
        self._processes = []

    def run(self, *arguments, check=True):
        done = subprocess.run(
            [*ODDSON, *map(str, arguments)],
            env=self.environment,
            cwd=ROOT,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def create_key(self, project="shop", scope="admin"):
        return self.run("create_key", "--project", project, "--scope", scope).stdout.strip()

    def serve(self, *arguments, command="serve"):
        return self._start(Server(self, *arguments, command=command))

    def worker(self):
        log = self.folder / f"worker-{len(self._processes)}.log"
        return self._start(Process([*ODDSON, "worker"], log, env=self.environment, cwd=ROOT))

    def _start(self, process):
        self._processes.append(process)
        return process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            if process.popen:
                process.kill()
