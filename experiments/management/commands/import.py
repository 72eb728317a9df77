from argparse import ArgumentParser
from typing import Any

from tqdm import tqdm

from experiments.counting.inbox import watched_events
from experiments.files import counts, events, layout, names
from experiments.files.reading import read_table
from experiments.imports.arguments import add_file_arguments, file_options, goal_options
from experiments.imports.events import import_events
from experiments.imports.experiment import as_key, import_experiment
from experiments.imports.text import as_text
from experiments.management.base import OddsonCommand, find_project, migrate
from experiments.results.reading import current_results
from experiments.services.audit import COMMAND_LINE


class Command(OddsonCommand):
    help = "Keep a file as a finished experiment, or with --events as offline conversions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_file_arguments(parser, list(dict.fromkeys(layout.ROLES + events.ROLES)))
        parser.add_argument("--project", required=True, help="the project's key")
        parser.add_argument("--key", help="for the experiment; by default from the file's name")
        parser.add_argument("--name", default="", help="for the experiment")
        parser.add_argument(
            "--events", action="store_true", help="the rows are events: unit, event, time, value"
        )

    def handle(self, **given: Any) -> None:
        migrate()
        project = find_project(given["project"])
        options = file_options(given, project.time_zone)
        table = read_table(given["file"], options)
        if given["events"]:
            measured = watched_events(project.pk)
            conversions = events.read_conversions(table, options, measured)
            rows, columns = conversions.rows, conversions.columns
            with tqdm(total=len(rows), unit=" events", disable=None) as bar:
                outcome = import_events(project, rows, actor=COMMAND_LINE, progress=bar.update)
            report = str(outcome)
            for name in sorted({row.event for row in rows} - measured):
                table.notes.append(f"No experiment measures {name!r}.")
        else:
            counted = counts.read_counts(table, options)
            columns = counted.columns
            experiment = import_experiment(
                project,
                counted,
                goal_options(given),
                key=given["key"] or as_key(given["file"].stem),
                name=given["name"],
                actor=COMMAND_LINE,
            )
            report = f"{as_text(current_results(experiment))}\n\nKept as {experiment.key!r}."
        for note in (names.describe(columns), *table.notes):
            self.stderr.write(note, str)
        self.stdout.write(report)
