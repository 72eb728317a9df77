"""Upload, preview, confirm.

The browser holds the file and sends it with each step. So an abandoned import leaves nothing
behind, and any server of several can answer.
"""

import tempfile
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from dashboard.access import ProjectRequest, Role, actor, project_view
from dashboard.data.forms import PICKED, NamingForm, ReadingForm, UploadForm, given_answers
from dashboard.results.rows import Lineup
from experiments.counting.inbox import watched_events
from experiments.files.counts import read_counts
from experiments.files.errors import AmbiguousFileError
from experiments.files.events import read_conversions
from experiments.files.reading import read_table
from experiments.files.table import Table
from experiments.imports import events
from experiments.imports.analysis import Goal, analyse_file
from experiments.imports.arguments import file_options
from experiments.imports.experiment import as_key, import_experiment
from experiments.models import Project, Variant
from experiments.problems import Problem, TooLarge

# The process that reads an upload also serves allocation. The command takes larger files.
MAX_BYTES = 50_000_000
MAX_EVENTS = 100_000
_USE_THE_COMMAND = "Use the command `oddson import` for a larger one."
_TOO_LARGE = f"This page takes a file of up to {MAX_BYTES / 1e6:g} MB. {_USE_THE_COMMAND}"


@project_view(Role.EDITOR)
def import_file(request: ProjectRequest, project: Project) -> HttpResponse:
    upload = UploadForm(request.POST or None, request.FILES or None)
    context: dict[str, Any] = {"upload": upload, "max_bytes": MAX_BYTES, "too_large": _TOO_LARGE}
    if upload.is_valid():
        attempt = _Attempt(request, **upload.cleaned_data)
        if destination := attempt.run():
            return (HttpResponseClientRedirect if request.htmx else redirect)(destination)
        context |= attempt.shown
    return render(request, "data/preview.html" if request.htmx else "data/import.html", context)


class _Attempt:
    """Reads the file as far as the answers so far allow, and keeps it if that was asked for."""

    def __init__(self, request: ProjectRequest, what: str, file: UploadedFile[bytes]) -> None:
        self.request, self.project, self.what, self.file = request, request.project, what, file
        identity = f"{what} {file.size} {file.name}"
        # Answers about one file must not be applied to the next, nor may it be kept unseen.
        self.posted = request.POST.dict() if request.POST.get("previewed") == identity else {}
        self.answers = given_answers(self.posted, what)
        self.options = file_options(self.answers, self.project.time_zone)
        self.reading = ReadingForm(self.answers)
        # The choices that are shown at once. The rest are folded away.
        self.in_play = {option for option, answer in self.answers.items() if answer}
        self.shown: dict[str, Any] = {"previewed": identity, "reading": self.reading}
        self.shown["in_play"] = self.in_play

    def run(self) -> str | None:
        """Where to go next, once the file is kept."""
        try:
            table = self._read()
            return self._events(table) if self.what == "events" else self._results(table)
        except AmbiguousFileError as asked:
            if asked.option in PICKED:
                self.reading.offer_picks(asked.option, asked.choices, "Choose")
            self.in_play.add(asked.option)
            self.shown |= {"question": asked.question, "asked": asked.option}
        except Problem as problem:
            self.shown["problem"] = problem
        finally:
            self.reading.offer_spelling()
        return None

    def _read(self) -> Table:
        if (self.file.size or 0) > MAX_BYTES:
            raise TooLarge(_TOO_LARGE)
        for option in PICKED:
            if picked := self.answers[option]:
                self.reading.offer_picks(option, [picked], f"Another {option}")
        with tempfile.NamedTemporaryFile() as copy:
            copy.writelines(self.file.chunks())
            copy.flush()
            table = read_table(Path(copy.name), self.options, most_bytes=MAX_BYTES)
        self.shown |= {"names": table.names, "sample": table.sample(), "length": len(table)}
        self.reading.offer_columns(self.what, table.names, {})
        return table

    def _results(self, table: Table) -> str | None:
        self.reading.offer_goal([self.options.control] if self.options.control else [])
        counts = read_counts(table, self.options)
        self.in_play.update(counts.columns, ["control"])
        self.reading.offer_columns(self.what, table.names, counts.columns)
        self.reading.offer_goal(counts.variants)
        goal = Goal(direction="down" if self.answers.get("direction") else "up")
        name = Path(self.file.name or "").stem[:200]
        typed = self.posted if "key" in self.posted else None
        naming = NamingForm(typed, initial={"name": name, "key": as_key(name).lower()})
        results = analyse_file(counts, goal)
        self.shown |= {"notes": counts.notes, "results": results, "naming": naming}
        unsaved = (Variant(key=key, number=number) for number, key in enumerate(counts.variants))
        self.shown["table"] = Lineup(unsaved, results).table(results.goal, results.variants)
        self.shown["periods"] = counts.cells[-1].period + 1
        if "keep" not in self.posted or not naming.is_valid():
            return None
        try:
            kept = import_experiment(
                self.project, counts, goal, **naming.cleaned_data, actor=actor(self.request)
            )
        except Problem as problem:
            if problem.field not in naming.fields:
                raise
            naming.add_error(problem.field, problem.detail.capitalize())
            return None
        messages.success(self.request, "The file is kept as a finished experiment.")
        return reverse("results", args=[self.project.key, kept.key])

    def _events(self, table: Table) -> str | None:
        if len(table) > MAX_EVENTS:
            raise TooLarge(f"This page takes up to {MAX_EVENTS:,} events. {_USE_THE_COMMAND}")
        found = read_conversions(table, self.options, watched_events(self.project.pk))
        self.reading.offer_columns(self.what, table.names, found.columns)
        self.in_play.update(found.columns)
        if "keep" not in self.posted:
            self.shown |= {"notes": found.notes, "events": events.preview(self.project, found.rows)}
            return None
        outcome = events.import_events(self.project, found.rows, actor=actor(self.request))
        messages.success(self.request, str(outcome))
        return reverse("import", args=[self.project.key])
