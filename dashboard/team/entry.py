"""The ways in that do not start from the sign-in form."""

from allauth.account.utils import get_next_redirect_url, perform_login
from django.contrib.auth import logout
from django.contrib.auth.hashers import make_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from dashboard.forms import Form, posted
from dashboard.models import Invitation, User
from dashboard.team import accounts, membership
from dashboard.team.forms import FirstAdminForm, PasswordForm
from experiments.locks import hold_until_commit, writing
from experiments.models import Project
from experiments.problems import Conflict


@never_cache
@require_GET
def sign_in_by_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    then = get_next_redirect_url(request) or "/"
    if user := accounts.owner_of_link(user_id, token):
        return _sign_in(request, user, then)
    return redirect(then) if request.user.pk == user_id else _spent(request)


@never_cache
def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.opens_first_admin(token):
        return _spent(request)
    form = FirstAdminForm(posted(request))
    if form.is_valid():
        with form.showing_problems():
            user = accounts.create_first_admin(**form.cleaned_data)
            then = "/" if Project.objects.exists() else reverse("new_project")
            return _sign_in(request, user, then)
    return render(request, "team/first_admin.html", {"form": form})


@never_cache
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    found = membership.find_invitation(token)
    if found is None:
        return _spent(request)
    overview = reverse("overview", args=[found.project.key])
    account = User.objects.filter(email=found.email).first()
    # The link alone never opens an existing account: the inviter has seen it too.
    form = Form(posted(request)) if account else PasswordForm(posted(request))
    if form.is_valid():
        with form.showing_problems():
            if account is None:
                return _sign_in(request, _join(found, form.cleaned_data["password"]), overview)
            if account == request.user:
                membership.accept(found, account)
                return redirect(overview)
    context = {"invitation": found, "account": account, "form": form}
    return render(request, "team/invitation.html", context)


def _join(invitation: Invitation, password: str) -> User:
    # Hashing takes a while, and so is done before the database is held.
    hashed = make_password(password)
    with writing():
        hold_until_commit("invitations")
        if User.objects.filter(email=invitation.email).exists():
            raise Conflict("This address has an account by now. Reload the page and sign in.")
        user = accounts.create_user(invitation.email, hashed)
        membership.accept(invitation, user)
    return user


def _sign_in(request: HttpRequest, user: User, then: str) -> HttpResponse:
    """Through allauth, which asks for a two-factor code if the account has them."""
    logout(request)
    response: HttpResponse = perform_login(request, user, redirect_url=then)
    return response


def _spent(request: HttpRequest) -> HttpResponse:
    return render(request, "team/spent.html", status=404)
