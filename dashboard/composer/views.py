"""Creating, duplicating and editing an experiment: one form in three situations."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import Truncator, get_text_list
from django.views.decorators.http import require_http_methods

from dashboard.access import ProjectRequest, Role, actor, experiment_view, project_view, projects_of
from dashboard.composer import faults, previews
from dashboard.composer.planner import PlanForm
from dashboard.composer.sheet import Sheet, defaults, dumped
from dashboard.forms import posted
from experiments import limits
from experiments.models import Experiment, Project
from experiments.problems import Problem
from experiments.services import editing
from experiments.services.definitions import describe

_form_page = require_http_methods(["GET", "HEAD", "POST"])

_EVENTS_LISTED = 200
_EVENTS_OFFERED = 6


class TargetForm(forms.Form):
    project = forms.ModelChoiceField(
        Project.objects.none(), label="Into the project", to_field_name="key", empty_label=None
    )

    def __init__(self, request: ProjectRequest) -> None:
        super().__init__(posted(request), initial={"project": request.project.key})
        self.fields["project"].queryset = projects_of(request.user, Role.EDITOR)  # type: ignore[attr-defined]


@project_view(Role.EDITOR)
@_form_page
def create(request: ProjectRequest, project: Project) -> HttpResponse:
    sheet = Sheet(defaults() | {"owner": actor(request)[: limits.NAME_LENGTH]}, posted(request))
    if request.method == "POST" and (created := _create(request, project, sheet)):
        return created
    return _page(request, "composer/create.html", sheet)


@experiment_view(Role.EDITOR)
@_form_page
def duplicate(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    name = Truncator(experiment.name).chars(limits.NAME_LENGTH - 10)
    copy = dumped(editing.copy_of(experiment))
    sheet = Sheet(copy | {"key": _free_key(experiment), "name": f"{name} (copy)"}, posted(request))
    target = TargetForm(request)
    if target.is_valid() and (created := _create(request, target.cleaned_data["project"], sheet)):
        return created
    return _page(request, "composer/create.html", sheet, original=experiment, target=target)


@experiment_view(Role.EDITOR)
@_form_page
def edit(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    """Saves only the fields that were changed, and only onto the version that was seen."""
    start, frozen = dumped(describe(experiment)), editing.frozen_fields(experiment)
    has_started = experiment.status != Experiment.Status.DRAFT
    if has_started:
        frozen.setdefault("starts_at", "has no effect after the start")
    sheet = Sheet(start, posted(request), frozen)
    stored = Sheet(start, None, frozen).prints()
    seen = {name: request.POST.get(f"seen-{name}", each) for name, each in stored.items()}
    version = experiment.version
    if request.method == "POST":
        typed = request.POST.get("version", "")
        version = int(typed) if typed.isdecimal() and len(typed) < 10 else 0
    if request.method == "POST" and (definition := sheet.definition()):
        mine = _differing(sheet.prints(), seen)
        try:
            edits = definition.model_dump(
                include={*mine, *(["min_days"] if "goal" in mine else [])}
            )
            saved = editing.edit(experiment, edits, actor=actor(request), version=version)
        except Problem as problem:
            if problem.field == "version":
                sheet.errors.append(_collision(problem, mine, _differing(stored, seen)))
                if lost := [name for name in frozen if f"seen-{name}" in request.POST]:
                    sheet.errors.append(f"The {_listed(lost)} can no longer change.")
                version = experiment.version
            else:
                sheet.blame(problem.field, problem.detail)
        else:
            is_changed = saved.version != experiment.version
            messages.success(request, "Saved." if is_changed else "Nothing was changed.")
            return redirect("edit", request.project.key, saved.key)
    if has_started:
        sheet.lock_variants()
    return _page(
        request,
        "composer/edit.html",
        sheet,
        experiment=experiment,
        has_started=has_started,
        retired={variant.key for variant in experiment.variants.all() if variant.retired_at},
        frozen={name: faults.sentence(f"this {why}") for name, why in frozen.items()},
        version=version,
        seen=seen,
    )


def _create(request: ProjectRequest, project: Project, sheet: Sheet) -> HttpResponse | None:
    definition = sheet.definition()
    if definition is None:
        return None
    try:
        experiment, is_new = editing.create(
            project, definition, actor=actor(request), start="start" in request.POST
        )
    except Problem as problem:
        sheet.blame(problem.field, problem.detail)
        return None
    state = "a draft" if experiment.status == Experiment.Status.DRAFT else experiment.status
    done = "was created" if is_new else "existed already"
    messages.success(request, f"The experiment {done}, and is {state}. Now connect your app.")
    return redirect("connect", project.key, experiment.key)


def _free_key(experiment: Experiment) -> str:
    stem, experiments = experiment.key[:90], experiment.project.experiments
    taken = set(experiments.filter(key__startswith=stem).values_list("key", flat=True))
    return next(f"{stem}-{number}" for number in count(2) if f"{stem}-{number}" not in taken)


def _differing(prints: Mapping[str, str], seen: Mapping[str, str]) -> list[str]:
    return [name for name, each in prints.items() if each != seen[name]]


def _listed(names: Iterable[str]) -> str:
    return get_text_list([faults.title(name) for name in names], "and")


def _collision(problem: Problem, mine: list[str], theirs: list[str]) -> str:
    happened = f"Nothing was saved: {problem.detail.removesuffix('; reload it')}."
    if both := [name for name in mine if name in theirs]:
        cure = "Save again to replace their version with yours, or open Setup anew to see it."
        return f"{happened} You both changed the {_listed(both)}. {cure}"
    return f"{happened} Save again to add your changes to theirs."


def _page(request: ProjectRequest, template: str, sheet: Sheet, **context: Any) -> HttpResponse:
    events = list(request.project.event_names.order_by("-count", "name")[:_EVENTS_LISTED])
    context |= {
        "sheet": sheet,
        "plan": PlanForm(posted(request)),
        "events": events,
        "offered_events": events[:_EVENTS_OFFERED],
        "layers": request.project.layers.order_by("key").values_list("key", flat=True),
        "curve": previews.prior_curve(sheet),
        "tester": previews.TesterForm(posted(request)),
        "unfolded": _unfolded(sheet),
    }
    return render(request, template, context)


def _unfolded(sheet: Sheet) -> set[str]:
    """The definition's fields that are not at their defaults, whose sections start open."""
    plain = Sheet(defaults()).prints()
    return {name for name, each in sheet.prints().items() if each != plain[name]}
