"""Accounts, and the links that let people in without a mail server."""

from urllib.parse import urlencode

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth.hashers import make_password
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

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        """Signing in changes `last_login`, which is what spends the token."""
        return f"{user.pk}{user.password}{user.last_login}{timestamp}"


def site_url(request: HttpRequest) -> str:
    return settings.BASE_URL or request.build_absolute_uri("/").rstrip("/")


def create_user(
    email: str, password_hash: str = "", *, is_operator: bool = False, proven: bool = False
) -> User:
    """Whoever invites may type any address, so an invitation does not make it `proven`.

    When its real owner arrives by single sign-on, allauth discards an unproven account's password.
    """
    with writing():
        user = User.objects.create(
            email=email.lower(),
            password=password_hash or make_password(None),
            is_operator=is_operator,
        )
        EmailAddress.objects.create(
            user=user, email=user.email, primary=True, verified=proven or is_operator
        )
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
    password_hash = make_password(password)
    with writing():
        hold_until_commit("operators")
        if has_operator():
            raise Conflict("Somebody has used this link already. Ask them to invite you.")
        return create_user(email, password_hash, is_operator=True)


def make_operator(email: str) -> User:
    with writing():
        User.objects.filter(email=email.lower()).update(is_operator=True, is_active=True)
        known = User.objects.filter(email=email.lower()).first()
        return known or create_user(email, is_operator=True)


def change_account(user: User, *, by: User, **flags: bool) -> None:
    """Nobody changes their own, so an installation always keeps an operator."""
    with writing():
        hold_until_commit("operators")
        others = User.objects.filter(is_operator=True, is_active=True).exclude(id=user.id)
        if not others.filter(id=by.id).exists():
            raise Conflict("Ask another admin of this installation to change your account.")
        User.objects.filter(id=user.id).update(**flags)
        if not all(flags.values()):
            user.invitations.all().delete()
        if flags.get("is_active") is False:
            # Or its old sessions would come back to life with the account.
            discard_credentials(user)


def discard_credentials(user: User) -> None:
    """The password, the two-factor codes and, with the password, every session."""
    with writing():
        user.set_unusable_password()
        user.save(update_fields=["password"])
        Authenticator.objects.filter(user=user).delete()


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
