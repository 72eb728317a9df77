import os
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from experiments.management.base import OddsonCommand
from experiments.operations.backup import back_up


class Command(OddsonCommand):
    help = "Copy the whole database to one file, as it stands at one moment. Safe while serving."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a new file, or - for standard output")

    def handle(self, *, file: str, **options: Any) -> None:
        try:
            if file == "-":
                _to_standard_output()
            else:
                self.stdout.write(f"Copied {_to_new_file(Path(file)):,} rows to {file}.")
        except OSError as error:
            raise CommandError(f"Cannot write the backup to {file}: {error.strerror}.") from error


def _to_standard_output() -> None:
    if sys.stdout.isatty():
        raise CommandError("Standard output is a terminal. Redirect it, or name a file.")
    with os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as output:
        back_up(output)


def _to_new_file(path: Path) -> int:
    if path.exists():
        raise CommandError(f"{path} exists. Name a new file.")
    # Only its owner can read it, and it gets its name only once it is whole.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            rows = back_up(draft)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)
    return rows
