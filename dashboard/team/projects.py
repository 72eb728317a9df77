"""Pages about a project as a whole."""

import json

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from dashboard.access import ProjectRequest, Role, UserRequest, actor, operator_view, project_view
from dashboard.forms import posted
from dashboard.team.forms import AuditSearchForm, ErasureForm, NewProjectForm, SettingsForm
from experiments.models import AuditEntry, Event, Project
from experiments.people import assignments_of, ids_of
from experiments.problems import Problem
from experiments.services import projects

_AUDIT_PAGE = 50


@operator_view
def new_project(request: UserRequest) -> HttpResponse:
    form = NewProjectForm(posted(request))
    if form.is_valid():
        with form.showing_problems():
            key = form.cleaned_data.pop("key") or slugify(form.cleaned_data["name"])[:64]
            if not key:
                raise Problem("enter a key in Latin letters or digits", field="key")
            project = projects.create_project(key, actor=actor(request), **form.cleaned_data)
            return redirect("overview", project.key)
    return render(request, "team/new_project.html", {"form": form})


@project_view(Role.ADMIN)
def project_settings(request: ProjectRequest, project: Project) -> HttpResponse:
    current = {name: getattr(project, name) for name in projects.ProjectSettings.model_fields}
    form = SettingsForm(posted(request), initial=current | {"origins": "\n".join(project.origins)})
    if form.is_valid():
        with form.showing_problems():
            projects.edit_project(project, form.cleaned_data, actor=actor(request))
            messages.success(request, "The settings are saved.")
            return redirect("project_settings", project.key)
    return render(request, "team/settings.html", {"form": form})


@never_cache
@project_view(Role.ADMIN)
def erase(request: ProjectRequest, project: Project) -> HttpResponse:
    """Both steps are POSTs, which keeps the person's id out of logs and browser history."""
    form = ErasureForm(posted(request))
    if not form.is_valid():
        return render(request, "team/erase.html", {"form": form})
    unit = form.cleaned_data["unit"]
    if "confirmed" in request.POST:
        erased = projects.erase(project, unit, actor=actor(request))
        return render(request, "team/erase.html", {"form": ErasureForm(), "erased": erased})
    ids = ids_of(project.id, unit)
    stored = {
        "ids": ids,
        "assignments": len(assignments_of(project.id, ids)),
        "events": Event.objects.filter(project=project, unit__in=ids).count(),
    }
    return render(request, "team/erase.html", {"form": form, "stored": stored})


@project_view(Role.VIEWER)
@require_safe
def audit(request: ProjectRequest, project: Project) -> HttpResponse:
    search = AuditSearchForm(request.GET)
    search.full_clean()
    entries = project.audit.select_related("experiment").order_by("-id")
    if words := search.cleaned_data.get("q", ""):
        entries = entries.filter(
            Q(actor__icontains=words)
            | Q(summary__icontains=words)
            | Q(experiment__name__icontains=words)
            | Q(experiment__key__icontains=words)
        )
    if before := search.cleaned_data.get("before"):
        entries = entries.filter(id__lt=before)
    page = list(entries[: _AUDIT_PAGE + 1])
    context = {
        "entries": [(entry, _changes(entry)) for entry in page[:_AUDIT_PAGE]],
        "older": page[_AUDIT_PAGE - 1].id if len(page) > _AUDIT_PAGE else None,
        "words": words,
    }
    return render(request, "team/audit.html", context)


def _changes(entry: AuditEntry) -> list[list[str]]:
    """Rows of field, old value and new value."""
    return [
        [name, *(json.dumps(value, ensure_ascii=False) for value in values)]
        for name, values in entry.changes.items()
    ]
