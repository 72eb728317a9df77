"""What experimenting has gained, against the units that were held out of it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from dashboard.access import ProjectRequest, Role, actor, project_view
from dashboard.composer.inputs import HoursField
from dashboard.composer.parts import MetricPart
from dashboard.fields import PercentField
from dashboard.forms import Form, posted
from dashboard.results.advice import Label
from dashboard.results.figures import rough
from dashboard.results.report import report
from experiments import limits
from experiments.definition import MetricDefinition
from experiments.models import Experiment, Project
from experiments.results.document import ResultsDocument
from experiments.results.reading import current_results
from experiments.services.holdout import HoldoutDefinition, holdouts, start_holdout
from experiments.shapes import parse

_COVERED_SHOWN = 30


class HoldoutForm(Form):
    share = PercentField(
        label="Share of units to hold out", initial=0.05, min_value=0.001, max_value=0.5
    )
    event = forms.CharField(
        label="Event to judge by",
        max_length=limits.NAME_LENGTH,
        widget=forms.TextInput({"list": "event-names", "autocomplete": "off"}),
    )
    kind = MetricPart.base_fields["kind"]
    direction = MetricPart.base_fields["direction"]
    window_hours = HoursField(
        label="Window",
        initial=30 * 24,
        help_text="How long after first exposure a unit's events count.",
    )

    def definition(self) -> HoldoutDefinition:
        cleaned = self.cleaned_data
        goal = {name: cleaned[name] for name in ("event", "kind", "direction", "window_hours")}
        return HoldoutDefinition(share=cleaned["share"], goal=parse(MetricDefinition, goal))


@project_view(Role.VIEWER)
@require_http_methods(["GET", "HEAD", "POST"])
def holdout(request: ProjectRequest, project: Project) -> HttpResponse:
    form = HoldoutForm(posted(request))
    if form.is_bound and not request.role.can_edit:
        raise PermissionDenied("Only an editor can start a holdout.")
    if form.is_valid():
        with form.showing_problems():
            start_holdout(project, form.definition(), actor=actor(request))
            messages.success(request, "The holdout is running.")
            return redirect("holdout", project.key)
    every = holdouts(project)
    asked = request.GET.get("key")
    shown = next((each for each in every if each.key == asked), every[0] if every else None)
    context = {
        "form": form,
        "is_running": bool(every) and every[0].is_live,
        "other_holdouts": [each for each in every if each != shown],
        "event_names": project.event_names.order_by("-count").values_list("name", flat=True),
    }
    return render(request, "holdout/page.html", context | (_comparison(shown) if shown else {}))


def _comparison(experiment: Experiment) -> dict[str, Any]:
    results = current_results(experiment)
    context = report(experiment, results)
    label, sentence = _reading(results)
    covered = experiment.covered.order_by("-started_at").only("key", "name", "status", "holdout")
    return context | {
        "label": label,
        "sentence": sentence,
        "experimenting": next(row for row in context["goal"].rows if not row.variant.control),
        "difference": _difference(results),
        "share": experiment.control.weight,
        "covered": Paginator(covered, _COVERED_SHOWN).page(1),
    }


def _difference(results: ResultsDocument) -> list[str]:
    """The lift and the ends of its range, in the goal's own terms over all who experimented."""
    held_out, rest = sorted(results.variants, key=lambda variant: not variant.control)
    if rest.lift is None:
        return []
    without = abs(held_out.mean) * rest.units
    return [
        rough(lift * without, signed=True) for lift in (rest.lift.estimate, *rest.lift.interval)
    ]


def _reading(results: ResultsDocument) -> tuple[Label, str]:
    """The verdict's own sentence speaks of shipping, which a holdout never does."""
    verdict, event = results.verdict, results.goal.event
    if verdict.status == "unhealthy":
        return Label("Cannot be trusted", "bad"), verdict.summary
    if verdict.status == "winner" and results.leader.control:
        return Label("Proven loss", "bad"), f"Held-out units do better on {event} than the rest."
    if verdict.status == "winner":
        return Label("Proven gain", "good"), f"Experimenting is proven to have improved {event}."
    if verdict.status == "no_difference":
        return Label("No difference", "accent"), f"Experimenting has barely moved {event}."
    return Label("Not proven", ""), f"The data do not prove a difference on {event}."
