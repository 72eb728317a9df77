import tempfile
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from experiments.management.base import OddsonCommand, migrate
from oddson.celery import app


class Command(OddsonCommand):
    help = "Run a Celery worker with its schedule. Any number of them can run at once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--concurrency", type=int, default=3)

    def handle(self, *, concurrency: int, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, `oddson serve` runs the jobs itself.")
        migrate()
        connection.close()
        with tempfile.TemporaryDirectory() as folder:
            app.worker_main(
                [
                    "--quiet",
                    "worker",
                    "--beat",
                    f"--schedule={folder}/schedule",
                    f"--concurrency={concurrency}",
                    "--without-gossip",
                    "--without-mingle",
                ]
            )
