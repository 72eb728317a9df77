"""Form fields that take numbers and times as people type them."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from django import forms

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.A | re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. ])\d{3}(\1\d{3})*", re.A)
_COMMA_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}", re.A)


class NumberField(forms.Field):
    """A float. `1.5` and `1,5` mean the same. Bounds are in the cleaned value's terms."""

    example = "2.5"
    unit = ""
    scale = 1
    """What is typed, over the cleaned value."""

    def __init__(
        self, *, min_value: float | None = None, max_value: float | None = None, **options: Any
    ) -> None:
        self.min_value, self.max_value = min_value, max_value
        super().__init__(**options)

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {"inputmode": "decimal", "autocomplete": "off"}

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int | float):
            return value
        return f"{(Decimal(repr(value)) * self.scale).normalize():f}"

    def to_python(self, value: Any) -> float | None:
        if value in self.empty_values or not (text := str(value).strip()):
            return None
        text = self._plain(text.removesuffix(self.unit).strip())
        # In decimal, so that 7% is exactly 0.07.
        if not _NUMBER.fullmatch(text) or abs(number := Decimal(text) / self.scale) > 10**18:
            raise forms.ValidationError(f"Enter a number, such as {self.example}.")
        return float(number)

    def validate(self, value: float | None) -> None:
        super().validate(value)
        if value is not None and self.min_value is not None and value < self.min_value:
            raise forms.ValidationError(f"Enter {self.shown(self.min_value)} or more.")
        if value is not None and self.max_value is not None and value > self.max_value:
            raise forms.ValidationError(f"Enter {self.shown(self.max_value)} or less.")

    def shown(self, value: float) -> str:
        return f"{self.prepare_value(value)}{self.unit}"

    def _plain(self, text: str) -> str:
        if _COMMA_GROUPED.fullmatch(text):
            whole, fraction = text.replace(",", ""), text.replace(",", ".")
            raise forms.ValidationError(
                f"{text} can be read two ways. Enter {whole} or {fraction}."
            )
        return text.replace(",", ".")


class PercentField(NumberField):
    """`5%`, `5` and `5,0` all clean to 0.05. `initial` and the bounds are shares too."""

    example = "5%"
    unit = "%"
    scale = 100

    def __init__(
        self, *, min_value: float | None = 0, max_value: float | None = 1, **options: Any
    ) -> None:
        super().__init__(min_value=min_value, max_value=max_value, **options)

    def _plain(self, text: str) -> str:
        return text.replace(",", ".")


class CountField(NumberField):
    """An integer. `10000`, `10,000`, `10.000` and `10 000` mean the same."""

    example = "1000"

    def to_python(self, value: Any) -> int | None:
        number = super().to_python(value)
        if number is not None and not float(number).is_integer():
            raise forms.ValidationError("Enter a whole number.")
        return None if number is None else int(number)

    def _plain(self, text: str) -> str:
        return re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text.replace(",", ".")


class MomentField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")

    def has_changed(self, initial: datetime | None, data: Any) -> bool:
        """The input shows no seconds, which the API may have set."""
        return super().has_changed(initial and initial.replace(second=0, microsecond=0), data)
