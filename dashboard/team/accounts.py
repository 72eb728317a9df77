"""Accounts, and the links that let people in without a mail server."""

from urllib.parse import urlencode

from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.sessions.models import Session
from django.core import signing
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from dashboard.models import Invitation, User
from experiments.locks import hold_until_commit, writing
from experiments.problems import Conflict

_FIRST_ADMIN = signing.TimestampSigner(salt="first admin")


class _SignInTokens(PasswordResetTokenGenerator):
    key_salt = "sign-in link"

    def _make_hash_value(self, user: User, timestamp: int) -> str:  # type: ignore[override]
        """Signing in changes `last_login`, which is what spends the token."""
        return f"{user.pk}{user.password}{user.last_login}{timestamp}"


def site_url(request: HttpRequest) -> str:
    return settings.BASE_URL or request.build_absolute_uri("/").rstrip("/")


def create_user(email: str, password: str | None = None, *, is_operator: bool = False) -> User:
    user = User(email=email.lower(), is_operator=is_operator)
    user.set_password(password)
    with writing():
        user.save()
        # Whoever invites may type any address, so only an operator's counts as proven. When its
        # real owner arrives by single sign-on, allauth discards an unproven account's password.
        EmailAddress.objects.create(user=user, email=user.email, primary=True, verified=is_operator)
    return user


def has_operator() -> bool:
    return User.objects.filter(is_operator=True).exists()


def first_admin_link(url: str) -> str:
    return url + reverse("first_admin", args=[_FIRST_ADMIN.sign("first")])


def opens_first_admin(token: str) -> bool:
    try:
        _FIRST_ADMIN.unsign(token, max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        return False
    return not has_operator()


def create_first_admin(email: str, password: str) -> User:
    with writing():
        hold_until_commit("operators")
        if has_operator():
            raise Conflict("Somebody has used this link already. Ask them to invite you.")
        return create_user(email, password, is_operator=True)


def make_operator(email: str) -> User:
    with writing():
        User.objects.filter(email=email.lower()).update(is_operator=True, is_active=True)
        known = User.objects.filter(email=email.lower()).first()
        return known or create_user(email, is_operator=True)


def sign_in_link(user: User, url: str, *, then: str = "") -> str:
    """Works once. `url` is where Oddson is, and `then` the path to go on to."""
    path = reverse("sign_in_by_link", args=[user.pk, _SignInTokens().make_token(user)])
    return url + path + (f"?{urlencode({'next': then})}" if then else "")


def admin_sign_in_link(email: str, url: str, *, then: str = "") -> str:
    """A `sign_in_link` for an admin of the installation, who is created if need be."""
    return sign_in_link(make_operator(email), url, then=then)


def owner_of_link(user_id: int, token: str) -> User | None:
    user = User.objects.filter(id=user_id, is_active=True).first()
    return user if _SignInTokens().check_token(user, token) else None


def forget_expired() -> bool:
    with writing():
        Session.objects.filter(expire_date__lt=timezone.now()).delete()
        Invitation.objects.filter(expires_at__lt=timezone.now()).delete()
    return False
