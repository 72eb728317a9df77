from argparse import ArgumentParser
from typing import Any

import uvicorn
from django.conf import settings
from django.db import connection

from dashboard.team.accounts import first_admin_link, has_operator
from experiments.management.base import OddsonCommand, migrate
from oddson.timer import keep_jobs_running


class Command(OddsonCommand):
    help = "Migrate, then serve the pages and the API. Runs the jobs too unless REDIS_URL is set."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, help="how many API processes")

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        migrate()
        reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}.get(host, host)
        self.prepare(settings.BASE_URL or f"http://{reachable}:{port}")
        self.stdout.flush()
        connection.close()
        if not settings.REDIS_URL:
            keep_jobs_running()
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
        )

    def prepare(self, url: str) -> None:
        """Runs once the database is ready, before serving begins."""
        self.stdout.write(f"Oddson is at {url}")
        if not has_operator():
            self.stdout.write(f"Create the first admin at {first_admin_link(url)}")
