import json
from argparse import ArgumentParser
from typing import Any, get_args

import bandit
from experiments.files.counts import read_counts
from experiments.files.layout import ROLES
from experiments.files.names import describe
from experiments.files.reading import read_table
from experiments.imports.analysis import analyse_file
from experiments.imports.arguments import add_file_arguments, file_options, goal_options
from experiments.imports.text import as_text
from experiments.management.base import OddsonCommand


class Command(OddsonCommand):
    help = "Results for a file with a row per variant, per day and variant, or per unit."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_file_arguments(parser, ROLES)
        parser.add_argument("--json", action="store_true", help="print the results object")
        parser.add_argument(
            "--mode", choices=get_args(bandit.Mode), default="earn", help="for the next weights"
        )
        parser.add_argument(
            "--retired", nargs="+", default=[], metavar="VARIANT", help="cannot be the best"
        )
        parser.add_argument(
            "--closed-only", action="store_true", help="compare only units whose window has closed"
        )

    def handle(self, **given: Any) -> None:
        options, goal = file_options(given), goal_options(given)
        counts = read_counts(read_table(given["file"], options), options)
        settings = {name: given[name] for name in ("mode", "retired", "closed_only")}
        results = analyse_file(counts, goal, **settings)
        for note in (describe(counts.columns), *counts.notes):
            self.stderr.write(note, str)
        if given["json"]:
            about_file = {"columns": counts.columns, "notes": counts.notes}
            self.stdout.write(json.dumps(results.model_dump(mode="json") | about_file, indent=2))
        else:
            self.stdout.write(as_text(results))
