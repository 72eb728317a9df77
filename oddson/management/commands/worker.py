from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from experiments.management.base import OddsonCommand, migrate
from oddson.celery import app, touch_after_each_job


class Command(OddsonCommand):
    help = "Run a Celery worker with its schedule. Any number of them can run at once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--concurrency", type=int, default=4, help="how many jobs at once")
        parser.add_argument(
            "--alive-file", type=Path, help="a file to touch after each job, for a health check"
        )

    def handle(self, *, concurrency: int, alive_file: Path | None, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, `oddson serve` runs the jobs itself.")
        if concurrency < 1:
            raise CommandError("--concurrency must be 1 or more.")
        if alive_file:
            touch_after_each_job(alive_file)
        migrate()
        connection.close()
        app.worker_main(
            [
                "--quiet",
                "worker",
                "--beat",
                # In memory: nothing needs to outlast a restart, and the default's file can fail.
                "--scheduler=celery.beat:Scheduler",
                f"--concurrency={concurrency}",
                "--without-gossip",
                "--without-mingle",
            ]
        )
