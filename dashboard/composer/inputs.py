"""Fields for the kinds of value that only an experiment has."""

import json
import re
from typing import Any

from django import forms

from dashboard.composer import notation
from dashboard.fields import NumberField

_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_DURATION = re.compile(r"(.*[\d. ])([a-z]+)", re.I)


class TextField(forms.CharField):
    """Browsers send a line break as two characters; the API's are one."""

    def to_python(self, value: Any) -> str | None:
        text = super().to_python(value)
        return text and text.replace("\r\n", "\n")

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return super().widget_attrs(widget) | {"dir": "auto", "autocomplete": "off"}


class HoursField(NumberField):
    """`3 days`, `90 min` or `1,5 h`, cleaned to hours."""

    example = "3 days"

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {"list": "windows", "autocomplete": "off"}

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int | float):
            return value
        for unit in ("day", "hour", "minute", "second"):
            amount = round(value * 3600 / _SECONDS[unit])
            if amount * _SECONDS[unit] / 3600 == value:
                return f"{amount} {unit}{'' if amount == 1 else 's'}"
        return f"{super().prepare_value(value)} hours"

    def to_python(self, value: Any) -> float | None:
        if not (text := str(value or "").strip()):
            return None
        found = _DURATION.fullmatch(text)
        stem = found[2].lower() if found else "?"
        stem = {"hr": "h", "hrs": "h"}.get(stem, stem.removesuffix("s") or "s")
        unit = next((unit for unit in _SECONDS if unit.startswith(stem)), None)
        if not found or not unit or (amount := super().to_python(found[1])) is None:
            raise forms.ValidationError("Enter a length with its unit, such as 3 days or 12 hours.")
        return amount if unit == "hour" else amount * _SECONDS[unit] / 3600


class PayloadField(forms.Field):
    """Any JSON. Its initial value is the text from `write`, since a payload may be a string."""

    widget = forms.Textarea

    @staticmethod
    def write(payload: Any) -> str:
        if payload is None:
            return ""
        line = notation.quoted(payload)
        return line if len(line) < 60 else json.dumps(payload, ensure_ascii=False, indent=2)

    def to_python(self, value: Any) -> Any:
        try:
            return json.loads(value) if value and value.strip() else None
        except json.JSONDecodeError as error:
            raise forms.ValidationError(
                f"This is not JSON: look at line {error.lineno}, column {error.colno}. "
                'Text needs double quotes, as in {"colour": "green"}.'
            ) from None
        except RecursionError, ValueError:
            raise forms.ValidationError("This is nested too deeply, or is too large.") from None


class NamesField(TextField):
    """Names between commas."""

    def prepare_value(self, value: Any) -> Any:
        is_list = isinstance(value, list)
        return notation.write_list(map(notation.write_text, value)) if is_list else value

    def clean(self, value: Any) -> list[str]:
        typed = super().clean(self.prepare_value(value))
        return [notation.read_text(each) for each in notation.items(typed)]


class PinsField(TextField):
    """A line of `unit = variant` for each pin."""

    widget = forms.Textarea

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{notation.write_text(unit)} = {key}" for unit, key in value.items())

    def clean(self, value: Any) -> dict[str, str]:
        pins: dict[str, str] = {}
        for unit, key in _pairs(super().clean(self.prepare_value(value))):
            if pins.setdefault(unit, key.strip()) != key.strip():
                raise forms.ValidationError(f"{unit} is pinned to two variants. Keep one line.")
        return pins


class AttributesField(TextField):
    """A line of `name = value` for each attribute, or the JSON object that an app sends."""

    widget = forms.Textarea

    def clean(self, value: Any) -> dict[str, Any]:
        typed = super().clean(value)
        if typed.startswith("{"):
            return dict(PayloadField().to_python(typed))
        return {name: notation.read_value(each) for name, each in _pairs(typed)}


def _pairs(typed: str) -> list[tuple[str, str]]:
    try:
        return [(notation.read_text(left), right) for left, right in notation.pairs(typed)]
    except ValueError as error:
        raise forms.ValidationError(str(error)) from None
