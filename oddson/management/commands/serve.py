import os
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from dashboard.team.accounts import first_admin_link, has_operator
from experiments.fastpath import meter
from experiments.management.base import OddsonCommand, migrate
from oddson.listening import check_address, listen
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
        # Before anything is migrated, or a link is printed that would lead to another program.
        check_address(host, port)
        migrate()
        reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}.get(host, host)
        self.prepare(settings.BASE_URL or f"http://{reachable}:{port}")
        self.stdout.flush()
        connection.close()
        if not settings.REDIS_URL:
            keep_jobs_running()
        with _shared_meters(workers):
            listen(host, port, workers)

    def prepare(self, url: str) -> None:
        """Runs once the database is ready, before serving begins."""
        self.stdout.write(f"Oddson is at {url}")
        if not has_operator():
            self.stdout.write(f"Create the first admin at {first_admin_link(url)}")


@contextmanager
def _shared_meters(workers: int) -> Iterator[None]:
    if workers == 1:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="oddson-meters-") as folder:
        os.environ[meter.FOLDER_VARIABLE] = folder
        yield
