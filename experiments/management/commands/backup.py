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
        if file == "-":
            back_up(sys.stdout.buffer)
            return
        path = Path(file)
        if path.exists():
            raise CommandError(f"{path} exists. Name a new file.")
        try:
            # Only its owner can read it, and it gets its name only once it is whole.
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
                with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                    rows = back_up(draft)
                    draft.flush()
                    os.fsync(draft.fileno())
                Path(draft.name).replace(path)
        except OSError as error:
            raise CommandError(f"Cannot write {path}: {error.strerror}.") from error
        self.stdout.write(f"Copied {rows:,} rows to {path}.")
