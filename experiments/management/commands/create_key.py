from argparse import ArgumentParser
from typing import Any

from experiments.management.base import OddsonCommand, migrate
from experiments.models import Project, Scope
from experiments.services.audit import COMMAND_LINE
from experiments.services.keys import create_key
from experiments.services.projects import create_project


class Command(OddsonCommand):
    help = "Print a new API key. Creates the database and the project if they are missing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", required=True, help="the project's key")
        parser.add_argument("--scope", required=True, choices=Scope.values)
        parser.add_argument("--name", default="", help="what the key is for")

    def handle(self, *, project: str, scope: str, name: str, **options: Any) -> None:
        migrate()
        owner = Project.objects.filter(key=project).first()
        owner = owner or create_project(project, actor=COMMAND_LINE)
        self.stdout.write(create_key(owner, scope, name=name[:200], actor=COMMAND_LINE)[1])
