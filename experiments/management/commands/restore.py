from argparse import ArgumentParser, FileType
from typing import IO, Any

from experiments.management.base import OddsonCommand
from experiments.operations.archive import secret_fingerprint
from experiments.operations.restore import restore


class Command(OddsonCommand):
    help = "Load a backup into an empty database, SQLite or PostgreSQL, and migrate it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=FileType("rb"), help="a backup, or - for standard input")

    def handle(self, *, file: IO[bytes], **options: Any) -> None:
        with file:
            header, rows = restore(file)
        self.stdout.write(f"Loaded {rows:,} rows, as of {header.made_at:%Y-%m-%d %H:%M:%S} UTC.")
        if header.secret_fingerprint != secret_fingerprint():
            self.stdout.write(
                "The secret key here is not the one in use at the backup, so people must sign in "
                "again. API keys and passwords work as before."
            )
