from typing import Any

from django.conf import settings
from django.core.management import CommandError

from dashboard.team.accounts import admin_sign_in_link
from experiments.models import Project
from oddson.demo import project as sample_project
from oddson.demo.visitors import Visitors
from oddson.management.commands import serve

_ADMIN = "demo@example.com"
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(serve.Command):
    help = "Serve sample experiments with simulated visitors, from a data folder of their own."

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        self._address = _LOOPBACK.get(host, host), port
        super().handle(host=host, port=port, workers=workers, **options)

    def prepare(self, url: str) -> None:
        project = sample_project.find() or self._build()
        live = sample_project.start_live(project)
        Visitors(*self._address, sample_project.new_visitors_key(project), live.key).start()
        link = admin_sign_in_link(_ADMIN, url, then=f"/p/{project.key}/")
        self.stdout.write(
            f"\nSign in at {link}\n\n"
            f'Then open "{live.name}", and watch its traffic move.\n'
            f"Ctrl-C stops the demo. To begin afresh, delete {settings.DATA_DIR}"
        )

    def _build(self) -> Project:
        if Project.objects.exists():
            raise CommandError(
                f"{settings.DATA_DIR} holds other projects. Set ODDSON_DEMO_DIR to an empty folder."
            )
        self.stdout.write("Simulating six weeks of visitors...")
        self.stdout.flush()
        return sample_project.build()
