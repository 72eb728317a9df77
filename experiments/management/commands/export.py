import json
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.core.management import CommandError
from tqdm import tqdm

from experiments.exports import catalogue, feed
from experiments.exports.formats import Format, Rows, find_format
from experiments.exports.notebook import notebook
from experiments.locks import reading
from experiments.management.base import OddsonCommand, find_project, migrate
from experiments.models import Experiment, Project
from experiments.services.definitions import find_experiment

_NOTEBOOK = "notebook.ipynb"


class Command(OddsonCommand):
    help = "Write an experiment's results or facts to a file, or a project's new facts to a folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("experiment", nargs="?", help="the experiment's key")
        what.add_argument(
            "--feed", type=Path, metavar="FOLDER", help="add what is new since the last run"
        )
        parser.add_argument(
            "file",
            nargs="?",
            default="units.csv",
            help=f"{', '.join(catalogue.DATASETS)} with .csv, .parquet or .xlsx; or {_NOTEBOOK} "
            "(default: units.csv)",
        )
        parser.add_argument("--project", required=True, help="the project's key")
        parser.add_argument("-o", "--output", type=Path, help="where to; `-` for standard output")
        parser.add_argument(
            "--format", choices=["parquet", "csv"], default="parquet", help="of the feed"
        )

    def handle(self, **given: Any) -> None:
        migrate()
        project = find_project(given["project"])
        try:
            if given["feed"]:
                self._feed(project, given["feed"], given["format"])
            else:
                experiment = find_experiment(project, given["experiment"])
                self._export(experiment, given["file"], given["output"])
        except OSError as error:
            raise CommandError(f"The export could not be written: {error}") from error

    def _export(self, experiment: Experiment, file: str, path: Path | None) -> None:
        path = path or Path(f"{experiment.key}-{file}")
        if file == _NOTEBOOK:
            with _whole_or_not_at_all(path) as sink:
                sink.write(notebook(experiment).encode())
        else:
            table, _, extension = file.partition(".")
            self._write(partial(catalogue.select, experiment, table), find_format(extension), path)

    def _feed(self, project: Project, folder: Path, extension: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        state = folder / "cursors.json"
        cursors: dict[str, Any] = {"project": project.key}
        if state.exists():
            cursors = json.loads(state.read_text())
        if cursors["project"] != project.key:
            raise CommandError(f"{folder} holds the feed of {cursors['project']!r}. Use another.")
        for table in feed.TABLES:
            page = feed.next_page(project, table, cursors.get(table, 0))
            if page.cursor > page.after:
                self._write(page.select, find_format(extension), folder / page.filename(extension))
                cursors[table] = page.cursor
                with _whole_or_not_at_all(state) as sink:
                    sink.write(json.dumps(cursors).encode())

    def _write(self, select: Callable[[], Rows], form: Format, path: Path) -> None:
        with reading():
            rows = select()
            form.check(rows)
            total = rows.count() if self.stderr.isatty() else None
            bar = tqdm(desc=rows.name, total=total, unit=" rows", unit_scale=True, disable=None)
            sizes: list[int] = []
            with bar, _whole_or_not_at_all(path) as sink:
                form.write(rows.watched(bar.update).watched(sizes.append), sink)
        self.stderr.write(f"Wrote {sum(sizes):,} rows to {path}.", str)


@contextmanager
def _whole_or_not_at_all(path: Path) -> Iterator[IO[bytes]]:
    if str(path) == "-":
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():
        # A pipe or a device must be written to, not replaced.
        with path.open("wb") as sink:
            yield sink
    else:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".oddson-") as folder:
            draft = Path(folder, path.name)
            with draft.open("wb") as sink:
                yield sink
            draft.replace(path)
