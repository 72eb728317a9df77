"""What every page's form shares."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.http import HttpRequest, QueryDict

from experiments.problems import Problem


class Form(forms.Form):
    @contextmanager
    def showing_problems(self) -> Iterator[None]:
        """Puts a service's refusal beside the field at fault, and carries on after the block."""
        try:
            yield
        except Problem as problem:
            name, _, position = problem.field.partition(".")
            detail = problem.detail.removesuffix(".") + "."
            if position.isdigit():
                detail = f"line {int(position) + 1} {detail}"
            self.add_error(name if name in self.fields else None, detail[0].upper() + detail[1:])


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to: a POST is bound even if it is empty."""
    return request.POST if request.method == "POST" else None
