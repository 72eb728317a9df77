"""The projects, a project's experiments, and what its past ones add up to."""

from typing import NamedTuple

from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from dashboard.access import (
    ProjectRequest,
    Role,
    UserRequest,
    project_view,
    projects_of,
    signed_in_view,
)
from dashboard.overview import listing
from dashboard.results.figures import Format
from dashboard.results.history import Decided, decided
from experiments.models import Experiment, Project, Results
from experiments.results import health, track_record


class PastEntry(NamedTuple):
    entry: listing.Entry
    decided: Decided | None
    lift: str
    """What the shipped variant was expected to bring."""


@signed_in_view
@require_safe
def home(request: UserRequest) -> HttpResponse:
    is_running = Q(experiments__status=Experiment.Status.RUNNING, experiments__is_holdout=False)
    projects = list(
        projects_of(request.user).annotate(running=Count("experiments", filter=is_running))
    )
    if len(projects) == 1:
        return redirect("overview", projects[0].key)
    return render(request, "overview/home.html", {"projects": projects})


@project_view(Role.VIEWER)
@require_safe
def overview(request: ProjectRequest, project: Project) -> HttpResponse:
    waiting = Results.objects.filter(experiment__project=project, due_at__isnull=False)
    since = health.overdue_since(waiting.only("due_at").order_by("due_at").first())
    context = {
        "listing": listing.current(project, request.GET),
        "statuses": [*Experiment.Status.choices, ("archived", "Archived")],
        "overdue": since and health.overdue_finding(since),
    }
    return render(request, "overview/current.html", context)


@project_view(Role.VIEWER)
@require_safe
def past(request: ProjectRequest, project: Project) -> HttpResponse:
    found = listing.past(project, request.GET)
    record = track_record.finished(project.id).aggregate(
        judged=Count("pk"), won=Count("pk", filter=Q(challenger_won=True))
    )
    context = record | {
        "listing": found,
        "entries": [_past_entry(entry) for entry in found.entries],
        "base_rate": track_record.TrackRecord(project.id).base_rate(),
    }
    return render(request, "overview/past.html", context)


def _past_entry(entry: listing.Entry) -> PastEntry:
    decisions = list(entry.experiment.decisions.all())
    if not decisions:
        return PastEntry(entry, None, "")
    then = decided(decisions[-1])
    lift = next((v.lift for v in then.results.variants if v.key == then.decision.variant), None)
    return PastEntry(entry, then, Format.of_lift(lift)(lift.shrunken) if lift else "")
