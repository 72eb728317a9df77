"""The page for whoever wires an app to an experiment."""

from collections import defaultdict
from itertools import islice
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import ProjectRequest, Role, experiment_view
from dashboard.composer import readiness, snippets
from dashboard.composer.inputs import AttributesField, TextField
from dashboard.composer.parts import text_area, text_input
from dashboard.team.accounts import site_url
from experiments import limits
from experiments.models import Experiment
from experiments.services.activity import Call, recent_calls
from experiments.services.definitions import describe
from experiments.services.explain import explain

_CALLS_READ = 200
_TURNS = 2
_CALLS_SHOWN = 12


class WhyForm(forms.Form):
    use_required_attribute = False

    unit = TextField(
        max_length=limits.ID_LENGTH,
        strip=False,
        help_text="Asking enrols nobody.",
        widget=text_input("The id that your app sends", spellcheck="false"),
        error_messages={"required": "Enter the id of a unit."},
    )
    attributes = AttributesField(
        required=False,
        help_text="Oddson does not keep them, and the audience depends on them. One to a line.",
        widget=text_area("country = DE", spellcheck="false", **{"class": "code"}),
    )


@experiment_view(Role.VIEWER)
@require_safe
def connect(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    definition = describe(experiment)
    form = WhyForm(request.GET if "unit" in request.GET else None)
    context = _activity(experiment) | {
        "snippets": snippets.snippets(definition, experiment.control.key, site_url(request)),
        "test_unit": snippets.UNIT,
        "why": form,
    }
    if form.is_valid():
        context |= _answer(experiment, **form.cleaned_data)
    return render(request, "composer/connect.html", context)


@experiment_view(Role.VIEWER)
@require_safe
def activity(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    """The parts of the page that keep themselves up to date."""
    return render(request, "composer/activity.html", _activity(experiment))


def _activity(experiment: Experiment) -> dict[str, Any]:
    checks = readiness.checks(experiment)
    return {
        "experiment": experiment,
        "checks": checks,
        "is_ready": all(check.state == "done" for check in checks),
        "calls": _varied(recent_calls(experiment, _CALLS_READ)),
    }


def _varied(calls: list[Call]) -> list[Call]:
    """A few of each sort, so that the common calls do not push a test call out of sight."""
    sorts = defaultdict(list)
    for call in calls:
        sorts[call.kind, call.subject, call.not_counted].append(call)
    rounds = (own[turn] for turn in range(_TURNS) for own in sorts.values() if turn < len(own))
    return sorted(islice(rounds, _CALLS_SHOWN), key=lambda call: call.at, reverse=True)


def _answer(experiment: Experiment, unit: str, attributes: dict[str, Any]) -> dict[str, Any]:
    answer = explain(experiment, unit, attributes)
    variants = {variant.key: variant for variant in experiment.variants.all()}
    return {
        "answer": answer,
        "served": variants[answer.allocation.variant],
        "assigned": variants.get(answer.variant or ""),
        "odds": answer.period and answer.period.weights.get(answer.variant),
    }
