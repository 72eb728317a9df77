"""The results page. One address serves the page, its updates (`?seen`) and its `?charts`."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from dashboard.access import ProjectRequest, Role, experiment_view
from dashboard.results.advice import advise
from dashboard.results.charts import chart_data, marks
from dashboard.results.report import report
from experiments import locks
from experiments.models import Experiment
from experiments.results.document import ResultsDocument
from experiments.results.reading import current_results
from experiments.services.definitions import reload


@require_safe
@experiment_view(Role.VIEWER)
def results(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    if experiment.is_holdout:
        return redirect("holdout", experiment.project.key)
    return _respond(request, experiment, can_edit=request.role.can_edit)


def shared_results(request: HttpRequest, experiment: Experiment) -> HttpResponse:
    """Read-only, with no navigation and nobody's address. The caller decides who may see it."""
    with timezone.override(experiment.project.zone):
        return _respond(request, experiment, shared=True)


@never_cache
def _respond(
    request: HttpRequest, experiment: Experiment, *, shared: bool = False, can_edit: bool = False
) -> HttpResponse:
    if "charts" in request.GET:
        # Read again within the snapshot, so that the tallies name no unknown variant or period.
        with locks.reading():
            return JsonResponse(chart_data(reload(experiment), current_results(experiment)))
    document = current_results(experiment)
    stamp, seen = _stamp(experiment, document), request.GET.get("seen")
    is_update = seen is not None and "HX-Request" in request.headers
    if is_update and seen == stamp:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    context = report(experiment, document) | {
        "advice": advise(experiment, document),
        "marks": marks(experiment),
        "is_undated": experiment.is_imported and experiment.posteriors.count() < 2,
        "stamp": stamp,
        "shared": shared,
        "can_edit": can_edit,
    }
    if is_update:
        context["was_edited"] = not str(seen).startswith(f"{experiment.version}/")
        return render(request, "results/update.html", context)
    return render(request, "results/shared.html" if shared else "results/page.html", context)


def _stamp(experiment: Experiment, document: ResultsDocument) -> str:
    """Changes whenever the page would."""
    overdue = next((each.summary for each in document.health if each.code == "jobs_overdue"), "")
    return f"{experiment.version}/{document.updated_at.timestamp()}/{overdue}"
