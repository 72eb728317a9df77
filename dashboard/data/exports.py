from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from dashboard.access import ProjectRequest, Role, experiment_view
from experiments.exports.catalogue import DATASETS
from experiments.exports.download import download_notebook, download_table
from experiments.exports.formats import FORMATS
from experiments.exports.notebook import analyze_command
from experiments.models import Experiment
from experiments.problems import NotFound, Problem
from experiments.results.reading import current_results


@experiment_view(Role.VIEWER)
def export(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    datasets = {
        name: dataset
        for name, dataset in DATASETS.items()
        if not (dataset.needs_facts and experiment.sealed)
        and (name != "segments" or experiment.segments)
    }
    context = {
        "experiment": experiment,
        "datasets": datasets,
        "formats": FORMATS,
        "command": analyze_command(experiment, current_results(experiment)),
        "api": request.build_absolute_uri(f"/api/v1/experiments/{experiment.key}/export"),
    }
    return render(request, "data/export.html", context)


@require_GET
@experiment_view(Role.VIEWER)
def file(
    request: ProjectRequest, experiment: Experiment, table: str, extension: str
) -> HttpResponseBase:
    try:
        return download_table(request, experiment, table, extension)
    except NotFound as problem:
        raise Http404(str(problem)) from None
    except Problem as problem:
        messages.error(request, str(problem))
        return redirect("export", request.project.key, experiment.key)


@experiment_view(Role.VIEWER)
def notebook(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    return download_notebook(experiment)
