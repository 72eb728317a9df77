"""Asks for confirmation, in a dialog or on a page of its own, and then acts."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from dashboard.access import ProjectRequest, Role, actor, experiment_view
from dashboard.steering.action import Action
from dashboard.steering.ending import Delete
from experiments.models import Experiment
from experiments.services.definitions import reload
from experiments.services.revision import revising


@experiment_view(Role.EDITOR)
@require_http_methods(["GET", "HEAD", "POST"])
def steer(request: ProjectRequest, experiment: Experiment, action: type[Action]) -> HttpResponse:
    if not action.is_offered(experiment):
        state = f"Its status is: {experiment.get_status_display().lower()}"
        messages.warning(request, f"“{action.label}” does not apply to this experiment. {state}.")
        return _leave(request, experiment)
    if request.method != "POST":
        return _ask(request, action(experiment, variant=request.GET.get("variant", "")))
    form = action(experiment, request.POST)
    if not form.is_valid():
        return _ask(request, form)
    # The outer revision checks the version, and makes the action's steps one transaction.
    with (
        form.showing_problems(),
        revising(experiment, actor(request), form.cleaned_data["version"]),
    ):
        done = form.apply(actor(request))
    if form.has_error("version"):
        return _ask(request, _overtaken(request, reload(experiment), action))
    if form.errors:
        return _ask(request, form)
    messages.success(request, done)
    return _leave(request, None if action is Delete else experiment)


def _overtaken(request: ProjectRequest, experiment: Experiment, action: type[Action]) -> Action:
    """Keeps what was typed, says what changed meanwhile, and asks again."""
    form = action(experiment, request.POST.dict() | {"version": experiment.version})
    latest = experiment.audit.latest("id")
    form.add_error(
        None,
        f"Nothing was done, because {latest.actor} got there first: {latest.summary} "
        "Confirm again if you still want this.",
    )
    if "conclusion" in form.changed_data and experiment.conclusion:
        form.add_error("conclusion", f"This would replace: {experiment.conclusion}")
    return form


def _ask(request: ProjectRequest, form: Action) -> HttpResponse:
    template = "steering/form.html" if request.htmx else "steering/page.html"
    return render(request, template, {"form": form, "experiment": form.experiment})


def _leave(request: ProjectRequest, experiment: Experiment | None) -> HttpResponse:
    project = request.project.key
    if experiment:
        url = reverse("results", args=[project, experiment.key])
    else:
        url = reverse("overview", args=[project])
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)
