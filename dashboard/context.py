from typing import Any

from django.conf import settings
from django.http import HttpRequest

from dashboard.access import projects_of
from dashboard.models import User


def navigation(request: HttpRequest) -> dict[str, Any]:
    """`my_projects` is a lazy query: a page that does not show it does not pay for it."""
    user = getattr(request, "user", None)
    return {
        "my_projects": projects_of(user) if isinstance(user, User) else [],
        "sends_email": settings.SENDS_EMAIL,
    }
