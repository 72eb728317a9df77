"""How Oddson differs from django-allauth's defaults."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from dashboard.team import membership
from dashboard.team.accounts import create_user, site_url
from experiments.locks import writing

logger = logging.getLogger(__name__)


class Accounts(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "The email address or the password is wrong.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_reauthentication_required(self, *, app: str, **options: Any) -> bool:
        """Somebody who only uses single sign-on has no password to be asked for."""
        has_proof = bool(self.get_reauthentication_methods(self.request.user))
        return has_proof and bool(super().is_reauthentication_required(app=app, **options))

    def get_reset_password_from_key_url(self, key: str) -> str:
        """Built on ODDSON_URL, since whoever asks for the reset chooses the Host header."""
        user, token = key.split("-", 1)
        path = reverse("account_reset_password_from_key", args=[user, token])
        return site_url(self.request) + path

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """An error page would tell a stranger that the address has an account."""
        if not settings.SENDS_EMAIL:
            return
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:
            logger.error("The mail server did not take an email: %s", error)


class SingleSignOn(DefaultSocialAccountAdapter):
    """Admits those whose proven address has an account or an open invitation."""

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return False

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        # Never "connect": only a proven address ties an identity to an account.
        sociallogin.state["process"] = "login"
        proven = [each.email.lower() for each in sociallogin.email_addresses if each.verified]
        if sociallogin.is_existing or not proven:
            return
        with writing():
            if invitations := list(membership.open_invitations().filter(email=proven[0])):
                user = create_user(proven[0], proven=True)
                for invitation in invitations:
                    membership.accept(invitation, user)
                sociallogin.connect(request, user)
