"""docker-compose.yml as Compose reads it. No container runs: its commands run as processes."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from tests.support.api import Api
from tests.support.processes import ROOT, Installation, Process, free_port, program, wait_for

SECRETS = {"ODDSON_SECRET_KEY": "0123456789abcdef" * 4, "POSTGRES_PASSWORD": "p@ss/word:1"}


def configure(folder, secrets):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in secrets.items()))
    command = [program("docker-compose", "docker-compose"), "config"]
    environment = {"PATH": os.environ["PATH"]}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    done = configure(tmp_path, SECRETS)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(tmp_path, missing):
    done = configure(tmp_path, SECRETS | {missing: ""})
    assert done.returncode
    assert "is missing from .env" in done.stderr


def test_only_the_web_is_published_and_nothing_runs_as_root(services):
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert "127.0.0.1" in str(services["web"]["ports"])
    assert "\nUSER oddson\n" in (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    users = {name: service.get("user") for name, service in services.items()}
    assert users == {"web": None, "worker": None, "postgres": "postgres", "redis": "redis"}


class Stack(ExitStack):
    """Does what Docker and the images would. Only hosts, ports and paths differ."""

    def __init__(self, services, folder):
        super().__init__()
        self.services, self.folder = services, folder
        self.places = {"0.0.0.0": "127.0.0.1", "/tmp/alive": str(folder / "alive")}
        self.places |= {"@postgres:": "@127.0.0.1:", "//redis:": "//127.0.0.1:"}
        self.places |= {port: str(free_port()) for port in ("8000", "5432", "6379")}
        programs = [Path(sys.executable).parent, Path(program("initdb", "postgresql")).parent]
        self.path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])

    def local(self, text):
        return re.sub("|".join(map(re.escape, self.places)), lambda at: self.places[at[0]], text)

    def environment(self, name):
        given = self.services[name].get("environment", {})
        own = {variable: self.local(value) for variable, value in given.items()}
        return Installation(self.folder / name, PATH=self.path, **own).environment

    def start(self, name, *more, **options):
        service, environment = self.services[name], self.environment(name)
        command = [*map(self.local, service["command"]), *map(str, more)]
        process = Process(command, self.folder / f"{name}.log", env=environment, **options)
        kind, *check = map(self.local, service["healthcheck"]["test"])

        def is_healthy():
            shell = kind == "CMD-SHELL"
            done = subprocess.run(check, shell=shell, env=environment, capture_output=True)
            return done.returncode == 0

        assert not is_healthy()
        process.ready = is_healthy
        self.callback(process.stop, signal.SIGINT)
        return process.start()

    def start_postgres(self):
        given = self.environment("postgres")
        home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (home / "password").write_text(given["POSTGRES_PASSWORD"])
        options = {"cwd": home}
        if os.geteuid() == 0:
            shutil.chown(home, "nobody")
            options["user"] = "nobody"
        user, port = given["POSTGRES_USER"], self.places["5432"]
        create = ["initdb", "data", "-U", user, "--pwfile=password", "-A", "scram-sha-256", "-N"]
        subprocess.run(
            [*create, "-E", "UTF8"], env=given, check=True, capture_output=True, **options
        )
        self.start("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", **options)
        url, password = f"postgres://{user}@127.0.0.1:{port}/postgres", given["POSTGRES_PASSWORD"]
        with psycopg.connect(url, password=password, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {user}")


def test_its_commands_make_a_working_installation(services, tmp_path):
    program("redis-server", "redis-server")
    with Stack(services, tmp_path) as stack:
        stack.start_postgres()
        stack.start("redis", "--bind", "127.0.0.1", cwd=tmp_path)
        web = stack.start("web", cwd=tmp_path)
        worker = stack.start("worker", cwd=tmp_path)
        assert "Create the first admin" in web.output

        create_key = ["oddson", "create_key", "--project", "shop", "--scope", "admin"]
        key = subprocess.check_output(create_key, env=stack.environment("web"), text=True).strip()
        with httpx.Client(base_url=stack.local("http://127.0.0.1:8000"), timeout=30) as client:
            api = Api(client, key)
            api.create()
            wait_for(lambda: all(each["enrolled"] for each in api.allocate_all(range(30)).values()))
            api.track_all(range(10))
            api.wait_for_totals(30, 10)

        for process in (web, worker):
            process.stop()
            assert process.popen.returncode == 0, process.output
