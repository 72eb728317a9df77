"""What happened to an experiment, and its results as they stood at each decision."""

import json
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from dashboard.access import Role, experiment_view
from dashboard.results.advice import Label, verdict_label
from dashboard.results.report import report
from experiments.models import AuditEntry, Decision, Experiment, Notice
from experiments.results.document import ResultsDocument

_PAGE_SIZE = 50


class Decided(NamedTuple):
    decision: Decision
    results: ResultsDocument
    label: Label
    shipped: str
    """The variant's name at the time; empty for a stop."""


def decided(decision: Decision) -> Decided:
    results = ResultsDocument.model_validate_json(decision.results)
    shipped = next((each.name for each in results.variants if each.key == decision.variant), "")
    return Decided(decision, results, verdict_label(results.verdict.status, ended=True), shipped)


@require_safe
@experiment_view(Role.VIEWER)
def history(request: HttpRequest, experiment: Experiment) -> HttpResponse:
    happenings: list[AuditEntry | Notice] = [*experiment.audit.all(), *experiment.notices.all()]
    happenings.sort(key=lambda each: (each.at, each.id), reverse=True)
    page = Paginator(happenings, _PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "experiment": experiment,
        "decisions": [decided(each) for each in experiment.decisions.defer("settings")][::-1],
        "page": page,
        "timeline": [(each, _changes(each)) for each in page],
    }
    return render(request, "results/history.html", context)


@require_safe
@experiment_view(Role.VIEWER)
def decision(request: HttpRequest, experiment: Experiment) -> HttpResponse:
    """The latest decision, or the one that `?id` names."""
    decisions = {str(each.id): each for each in experiment.decisions.defer("settings")}
    chosen = decisions.get(request.GET.get("id") or next(reversed(decisions), ""))
    if chosen is None:
        raise Http404
    then = decided(chosen)
    context = report(experiment, then.results) | {"decided": then}
    return render(request, "results/decision.html", context)


def _changes(happening: AuditEntry | Notice) -> list[tuple[str, str, str]]:
    if not isinstance(happening, AuditEntry) or happening.action != "edited":
        return []
    return [
        (name.replace("_", " "), _as_text(old), _as_text(new))
        for name, (old, new) in happening.changes.items()
    ]


def _as_text(value: Any) -> str:
    if value is None or value == "":
        return "(nothing)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
