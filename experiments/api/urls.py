from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt

from experiments.api.root import api, refuse
from experiments.problems import NotFound, WrongMethod

View = Callable[..., HttpResponse]


@csrf_exempt
def no_such_endpoint(request: HttpRequest) -> HttpResponse:
    return refuse(NotFound("No such endpoint. Paths end without a slash; see /api/v1/docs."))


def _naming_methods(view: View) -> View:
    """Ninja refuses a wrong method in plain text."""

    @csrf_exempt
    def wrapped(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code == WrongMethod.status:
            allowed = response["Allow"]
            response = refuse(WrongMethod(f"Use {allowed} for this endpoint."))
            response["Allow"] = allowed
        return response

    return wrapped


_patterns, _app_name, _namespace = api.urls
for _pattern in _patterns:
    if isinstance(_pattern, URLPattern):
        _pattern.callback = _naming_methods(_pattern.callback)

urlpatterns = [
    path("api/v1/", (_patterns, _app_name, _namespace)),
    re_path(r"^(?:api|ofrep|v1)/", no_such_endpoint),
]
