"""A list of like forms, whose rows the page can add, remove and reorder."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from django.http import QueryDict

from dashboard.composer.parts import Part

_MOST_ROWS = 500


class Rows:
    """Each row posts its number under the list's name, so the page's order is the list's."""

    def __init__(
        self, name: str, part: type[Part], values: Sequence[Any], data: QueryDict | None
    ) -> None:
        self.name, self._part = name, part
        self.errors: list[str] = []
        self.forms: dict[str, Part]
        if data is None:
            self.forms = {
                str(number): part(prefix=f"{name}-{number}", initial=part.initial_from(value))
                for number, value in enumerate(values)
            }
        else:
            numbers = [each for each in data.getlist(name) if re.fullmatch(r"\d{1,6}", each, re.A)]
            self.forms = {
                number: part(data, prefix=f"{name}-{number}") for number in numbers[:_MOST_ROWS]
            }

    def __iter__(self) -> Iterator[Part]:
        return iter(self.forms.values())

    def __len__(self) -> int:
        return len(self.forms)

    def blank(self) -> Part:
        """The page's script copies this one, and puts a number for `__row__`."""
        return self._part(prefix=f"{self.name}-__row__")

    def value(self) -> list[Any]:
        return [form.value() for form in self]
