"""What Oddson's commands share."""

from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from experiments.locks import exclusive
from experiments.models import Project
from experiments.problems import NotFound, Problem


class OddsonCommand(BaseCommand):
    """Reports a refusal in one line, with no traceback."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color",
        "--force-color",
    }  # fmt: skip

    def execute(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().execute(*arguments, **options)
        except Problem as problem:
            raise CommandError(problem) from problem
        except DatabaseError as error:
            raise CommandError(f"The database failed: {error}") from error


def migrate() -> None:
    """Safe when several processes start at once."""
    with exclusive("migrate"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def find_project(key: str) -> Project:
    project = Project.objects.filter(key=key).first()
    if project is None:
        known = ", ".join(Project.objects.values_list("key", flat=True)) or "none yet"
        raise NotFound(f"there is no project {key!r}; the projects are: {known}", field="--project")
    return project
