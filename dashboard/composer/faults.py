"""Words a definition's faults for somebody who is looking at the form, not at JSON."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.text import capfirst

from dashboard.composer.parts import OPERATORS
from dashboard.fields import NumberField
from experiments.shapes import first_problem

_BOUNDS = {
    "gt": "Enter more than {}.",
    "ge": "Enter {} or more.",
    "lt": "Enter less than {}.",
    "le": "Enter {} or less.",
}
_TITLES = {
    "metrics": "secondary metrics",
    "min_units": "units for each variant",
    "min_days": "days before a verdict",
    "starts_at": "start",
    "ends_at": "end",
    "at_end": "action at the end",
    "ship_on": "automatic shipping",
    "browser": "use by web pages",
}


def title(name: str) -> str:
    """What to call one of a definition's fields within a sentence."""
    return _TITLES.get(name, name.replace("_", " "))


def sentence(text: str) -> str:
    return capfirst(text if text.endswith(".") else f"{text}.")


def detail(error: Mapping[str, Any]) -> str:
    return first_problem([error]).detail


def about_field(field: forms.Field, detail: str, error: Mapping[str, Any] | None) -> str:
    limits = (error or {}).get("ctx", {})
    for kind, wording in _BOUNDS.items():
        if kind in limits and error and error["loc"][-1] in ("alpha", "beta"):
            return f"Enter {'more' if kind.startswith('g') else 'fewer'} units for this rate."
        if kind in limits and isinstance(field, NumberField):
            return wording.format(field.shown(limits[kind]))
    if "max_length" in limits:
        things = "entries" if "field_type" in limits else "characters"
        return f"Use {limits['max_length']:,} {things} or fewer."
    op, needs, what = detail.partition(" needs ")
    if needs and op in OPERATORS:
        return f"“{capfirst(OPERATORS[op])}” needs {what}."
    return sentence(detail)


def about_list(detail: str, error: Mapping[str, Any] | None) -> str:
    limits = (error or {}).get("ctx", {})
    if "min_length" in limits:
        return f"Add another: at least {limits['min_length']} are needed."
    if "max_length" in limits:
        return f"Remove some: at most {limits['max_length']} are allowed."
    return sentence(detail)
