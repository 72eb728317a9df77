from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "frame-ancestors 'none'"
)


class ContentSecurityPolicy(MiddlewareMixin):
    """Pages load nothing from elsewhere and run nothing inline. A view may set its own policy."""

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        # Browsers hold a form's redirects to form-action too, and single sign-on is a form that
        # is redirected to wherever the identity provider chooses.
        leads_away = settings.OIDC_ISSUER and request.path.startswith("/accounts/")
        policy = _POLICY if leads_away else f"{_POLICY}; form-action 'self'"
        response.headers.setdefault("Content-Security-Policy", policy)
        return response
