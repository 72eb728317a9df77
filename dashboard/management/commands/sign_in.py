from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.urls import reverse

from dashboard.models import User
from dashboard.team.accounts import discard_credentials, make_operator, sign_in_link
from experiments.management.base import OddsonCommand, migrate
from experiments.problems import NotFound, Problem


class Command(OddsonCommand):
    help = "Print a link that signs a person in once. It needs no mail server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument(
            "--admin",
            action="store_true",
            help="make them an admin of the installation, creating the account if need be",
        )
        parser.add_argument(
            "--reset",
            action="store_true",
            help="discard their password, two-factor codes and sessions",
        )
        parser.add_argument(
            "--url",
            default=settings.BASE_URL or "http://127.0.0.1:8000",
            help="where Oddson is (default: %(default)s)",
        )

    def handle(self, *, email: str, admin: bool, reset: bool, url: str, **options: Any) -> None:
        try:
            validate_email(email)
        except ValidationError:
            raise Problem(f"{email!r} is not an email address.") from None
        migrate()
        known = User.objects.filter(email=email.lower())
        if admin and not reset and known.filter(is_operator=False, emailaddress__verified=False):
            raise Problem(
                f"The account {email} came from an invitation, so somebody else may hold its "
                "password. Add --reset to discard that, or promote it on the People page."
            )
        user = make_operator(email) if admin else known.filter(is_active=True).first()
        if user is None:
            raise NotFound(f"{email} has no active account. Add --admin to make them an admin.")
        if reset:
            discard_credentials(user)
        then = reverse("account_set_password") if reset else ""
        self.stdout.write(sign_in_link(user, url.rstrip("/"), then=then))
