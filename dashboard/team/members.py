"""Pages about who is in a project, and in the installation."""

from collections.abc import Iterator
from contextlib import contextmanager

from allauth.mfa.models import Authenticator
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import messages
from django.core.mail import send_mail
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from dashboard.access import (
    ProjectRequest,
    Role,
    UserRequest,
    actor,
    operator_view,
    project_view,
    signed_in_view,
)
from dashboard.forms import posted
from dashboard.models import User
from dashboard.team import accounts, membership
from dashboard.team.forms import InvitationForm, RoleForm
from experiments.models import Project
from experiments.problems import Problem

_ACCOUNT_CHANGES = {
    "promote": {"is_operator": True},
    "demote": {"is_operator": False},
    "deactivate": {"is_active": False, "is_operator": False},
    "reactivate": {"is_active": True},
}


@never_cache
@project_view(Role.ADMIN)
def members(request: ProjectRequest, project: Project) -> HttpResponse:
    form, invited = InvitationForm(posted(request)), None
    if form.is_valid():
        with form.showing_problems():
            email, role = form.cleaned_data["email"], form.cleaned_data["role"]
            token = membership.invite(project, email, role, by=request.user)
            link = accounts.site_url(request) + reverse("invitation", args=[token])
            invited = {"email": email, "link": link, "mailed": _mail(request, email, role, link)}
            form = InvitationForm()
    joined = project.memberships.filter(user__is_operator=False).select_related("user")
    context = {
        "form": form,
        "invited": invited,
        "roles": Role.choices,
        "members": joined.order_by("user__email"),
        "operators": User.objects.filter(is_operator=True).order_by("email"),
        "invitations": membership.open_invitations().filter(project=project).order_by("email"),
    }
    return render(request, "team/members.html", context)


@project_view(Role.ADMIN)
@require_POST
def change_role(request: ProjectRequest, project: Project, member_id: int) -> HttpResponse:
    member, form = get_object_or_404(project.memberships, id=member_id), RoleForm(request.POST)
    with _reporting(request, f"The role of {member.user.email} is saved."):
        if not form.is_valid():
            raise Problem("Choose viewer, editor or admin.")
        membership.change_role(member, form.cleaned_data["role"], by=request.user)
    return redirect("members", project.key)


@project_view(Role.ADMIN)
@require_POST
def remove_member(request: ProjectRequest, project: Project, member_id: int) -> HttpResponse:
    member = get_object_or_404(project.memberships, id=member_id)
    with _reporting(request, f"{member.user.email} is no longer a member."):
        membership.remove(member, by=request.user)
    return redirect("members", project.key)


@project_view(Role.ADMIN)
@require_POST
def withdraw(request: ProjectRequest, project: Project, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(project.invitations, id=invitation_id)
    membership.withdraw(invitation, actor=actor(request))
    messages.success(request, f"The link for {invitation.email} no longer works.")
    return redirect("members", project.key)


@signed_in_view
@require_safe
def account(request: UserRequest) -> HttpResponse:
    return render(request, "team/account.html", {"two_factor": is_mfa_enabled(request.user)})


@operator_view
@require_safe
def people(request: UserRequest) -> HttpResponse:
    codes = Authenticator.objects.filter(user=OuterRef("pk"), type=Authenticator.Type.TOTP)
    users = User.objects.annotate(two_factor=Exists(codes)).order_by("-is_active", "email")
    context = {"people": users.prefetch_related("memberships__project")}
    return render(request, "team/people.html", context)


@operator_view
@require_POST
def change_account(request: UserRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, id=user_id)
    with _reporting(request, f"The account of {user.email} is changed."):
        if not (flags := _ACCOUNT_CHANGES.get(request.POST.get("change", ""))):
            raise Problem(f"Choose one of {', '.join(_ACCOUNT_CHANGES)}.")
        accounts.change_account(user, by=request.user, **flags)
    return redirect("people")


@contextmanager
def _reporting(request: HttpRequest, success: str) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        messages.error(request, problem.detail)
    else:
        messages.success(request, success)


def _mail(request: ProjectRequest, email: str, role: str, link: str) -> bool:
    """Returns whether the invitation went out."""
    if not settings.SENDS_EMAIL:
        return False
    context = {"by": request.user, "project": request.project, "role": role, "link": link}
    body = render_to_string("team/invitation.txt", context)
    try:
        send_mail(f"[Oddson] {request.user.email} has invited you", body, None, [email])
    except OSError:
        messages.warning(request, "The mail server did not take the invitation.")
        return False
    return True
