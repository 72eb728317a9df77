"""Who may open which page. Every page of a project is wrapped in one of these decorators."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils import timezone
from django_htmx.middleware import HtmxDetails

from dashboard.models import Role, User
from experiments.models import Project
from experiments.problems import NotFound
from experiments.services.definitions import find_experiment

__all__ = [
    "ProjectRequest", "Role", "UserRequest", "actor", "experiment_view", "operator_view",
    "project_view", "projects_of", "role_in", "signed_in_view",
]  # fmt: skip

View = Callable[..., HttpResponseBase]


class UserRequest(HttpRequest):
    """For annotations: the request of somebody who is signed in."""

    user: User
    htmx: HtmxDetails


class ProjectRequest(UserRequest):
    """For annotations: what `project_view` and `experiment_view` pass on."""

    project: Project
    role: Role


def actor(request: HttpRequest) -> str:
    """How the audit log names the person."""
    return request.user.get_username()


def projects_of(user: User, role: Role = Role.VIEWER) -> QuerySet[Project]:
    """The projects in which the user has at least `role`, by name."""
    projects = Project.objects.order_by("name", "id")
    if user.is_operator:
        return projects
    enough = [each for each in Role if each.covers(role)]
    return projects.filter(memberships__user=user, memberships__role__in=enough)


def role_in(project: Project, user: User) -> Role | None:
    if user.is_operator:
        return Role.ADMIN
    membership = project.memberships.filter(user=user).first()
    return Role(membership.role) if membership else None


def signed_in_view(view: View) -> View:
    @wraps(view)
    def guarded(request: UserRequest, **arguments: Any) -> HttpResponseBase:
        if request.user.is_authenticated:
            return view(request, **arguments)
        if request.htmx:
            # A redirect would put the sign-in form inside the part that was being updated.
            return HttpResponse(status=401, headers={"HX-Refresh": "true"})
        return redirect_to_login(request.get_full_path())

    return guarded


def operator_view(view: View) -> View:
    """For pages about the whole installation."""

    @signed_in_view
    @wraps(view)
    def guarded(request: UserRequest, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_operator:
            raise PermissionDenied("Only an admin of this installation can open this page.")
        return view(request, **arguments)

    return guarded


def project_view(role: Role) -> Callable[[View], View]:
    """Calls `view(request, project)` with the `Project` that the URL's `project` names."""

    def decorate(view: View) -> View:
        @signed_in_view
        @wraps(view)
        def guarded(request: ProjectRequest, project: str, **arguments: Any) -> HttpResponseBase:
            found = None if "\0" in project else Project.objects.filter(key=project).first()
            held = found and role_in(found, request.user)
            # Outsiders do not learn that the project exists.
            if not found or not held:
                raise Http404("There is no such project, or you are not a member of it.")
            request.project, request.role = found, held
            if not held.covers(role):
                raise PermissionDenied(
                    f"This needs the role {role}, and yours is {held}. "
                    "An admin of the project can change that."
                )
            with timezone.override(found.zone):
                return view(request, found, **arguments)

        return guarded

    return decorate


def experiment_view(role: Role) -> Callable[[View], View]:
    """Calls `view(request, experiment)` for the URL's `project` and `key`, with its parts."""

    def decorate(view: View) -> View:
        @project_view(role)
        @wraps(view)
        def guarded(
            request: ProjectRequest, project: Project, key: str, **arguments: Any
        ) -> HttpResponseBase:
            try:
                experiment = find_experiment(project, key)
            except NotFound:
                raise Http404("This project has no such experiment.") from None
            return view(request, experiment, **arguments)

        return guarded

    return decorate
