import logging

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

logger = logging.getLogger(__name__)


class ExplainOutage(MiddlewareMixin):
    """While the database is away, pages say so and ask to be tried again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.error("The database failed a page: %s", error)
        # Without the request, since the navigation would ask the database who is signed in.
        page = render_to_string("status/outage.html")
        return HttpResponse(page, status=503, headers={"Retry-After": "5"})
