from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from experiments.counting import inbox
from experiments.counting.recount import recount
from experiments.management.base import OddsonCommand, find_project, migrate
from experiments.models import Experiment
from experiments.results.refresh import batches, refresh


class Command(OddsonCommand):
    help = "Rebuild the tallies from the facts. Safe while the server runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--check", action="store_true", help="only compare, and exit with 1 on a difference"
        )
        parser.add_argument("--project", help="only this project")

    def handle(self, *, check: bool, project: str | None, **options: Any) -> None:
        migrate()
        experiments = Experiment.objects.filter(sealed=False, started_at__isnull=False)
        if project:
            experiments = experiments.filter(project=find_project(project))
        if not check:
            inbox.count_waiting()
        assignments = differing = 0
        for experiment in experiments.select_related("project").order_by("id"):
            found = recount(experiment, repair=not check)
            assignments += found.assignments_read
            if found:
                differing += 1
                self.stdout.write(
                    f"{experiment.project.key}/{experiment.key}: {len(found.tallies):,} tallies "
                    f"and {len(found.units):,} units {'differ' if check else 'were corrected'}."
                )
        if not check:
            for batch in batches(experiments.values_list("id", flat=True)):
                refresh(batch)
        if check and differing:
            raise CommandError("The tallies differ from the facts. `oddson recount` rebuilds them.")
        self.stdout.write(f"The tallies agree with the facts ({assignments:,} assignments).")
