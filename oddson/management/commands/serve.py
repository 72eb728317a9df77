import os
import socket
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EADDRINUSE
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from dashboard.team.accounts import first_admin_link, has_operator
from experiments.fastpath import meter
from experiments.management.base import OddsonCommand, migrate
from oddson.timer import keep_jobs_running


class Command(OddsonCommand):
    help = "Migrate, then serve the pages and the API. Runs the jobs too unless REDIS_URL is set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, help="how many API processes")

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be 1 or more.")
        _check_address(host, port)
        migrate()
        reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}.get(host, host)
        self.prepare(settings.BASE_URL or f"http://{reachable}:{port}")
        self.stdout.flush()
        connection.close()
        if not settings.REDIS_URL:
            keep_jobs_running()
        with _shared_meters(workers):
            uvicorn.run(
                "oddson.asgi:application",
                host=host,
                port=port,
                workers=workers,
                lifespan="on",
                ws="none",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                log_config=None,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=10,
                # On a busy machine, five seconds would kill a process that is only starting.
                timeout_worker_healthcheck=30,
            )

    def prepare(self, url: str) -> None:
        """Runs once the database is ready, before serving begins."""
        self.stdout.write(f"Oddson is at {url}")
        if not has_operator():
            self.stdout.write(f"Create the first admin at {first_admin_link(url)}")


def _check_address(host: str, port: int) -> None:
    """Before anything is migrated, or a link is printed that would lead to another program."""
    if not 0 < port < 65536:
        raise CommandError("--port must be from 1 to 65535.")
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        if error.errno == EADDRINUSE:
            raise CommandError(f"Port {port} is in use. Choose another with --port.") from error
        raise CommandError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


@contextmanager
def _shared_meters(workers: int) -> Iterator[None]:
    if workers == 1:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="oddson-meters-") as folder:
        os.environ[meter.FOLDER_VARIABLE] = folder
        yield
