"""The ways in that do not start from the sign-in form."""

from allauth.account.utils import get_next_redirect_url, perform_login
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from dashboard.team import accounts


@require_GET
def sign_in_by_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    then = get_next_redirect_url(request) or "/"
    if user := accounts.owner_of_link(user_id, token):
        logout(request)
        response: HttpResponse = perform_login(request, user, redirect_url=then)
        return response
    if request.user.pk == user_id:
        return redirect(then)
    return render(request, "team/spent.html", status=404)


def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    return render(request, "team/spent.html", status=404)
