"""A small form for each shape in a `Definition`. They read text; the shapes set the limits."""

import hashlib
from typing import Any

from django import forms
from django.utils.text import slugify

from dashboard.composer import notation
from dashboard.composer.inputs import HoursField, PayloadField, TextField
from dashboard.fields import CountField, NumberField, PercentField

OPERATORS = {
    "equals": "is",
    "not_equals": "is not",
    "in": "is one of",
    "not_in": "is none of",
    "contains": "contains",
    "not_contains": "does not contain",
    "lt": "is below",
    "lte": "is at most",
    "gt": "is above",
    "gte": "is at least",
    "between": "is between",
    "version_eq": "is the version",
    "version_lt": "is a version before",
    "version_lte": "is a version up to",
    "version_gt": "is a version after",
    "version_gte": "is a version from",
}
_KEY_LENGTH = 60


def text_input(placeholder: str = "", **attributes: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": placeholder or False, **attributes})


def text_area(placeholder: str = "", **attributes: str) -> forms.Textarea:
    return forms.Textarea({"rows": 2, "placeholder": placeholder or False, **attributes})


def key_from(name: str, stem: str) -> str:
    """The same name always gives the same key, so that a form sent twice creates one thing."""
    key = slugify(name)[:_KEY_LENGTH].strip("-")
    return key or f"{stem}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


class Part(forms.Form):
    use_required_attribute = False

    @classmethod
    def initial_from(cls, value: Any) -> dict[str, Any]:
        """The inverse of `value`."""
        return dict(value or {})

    def value(self) -> Any:
        """This form's piece of the definition, once it is valid."""
        return self.cleaned_data

    def field_for(self, name: str) -> str:
        """Where a fault in the definition's field `name` is shown."""
        return name if name in self.fields else next(iter(self.fields))


class VariantPart(Part):
    name = TextField(required=False, widget=text_input("Such as Green button"))
    key = TextField(required=False, widget=text_input("From the name", spellcheck="false"))
    weight = NumberField(initial=1)
    description = TextField(required=False, widget=text_area())
    payload = PayloadField(
        required=False,
        help_text="JSON that your app gets with the variant.",
        widget=text_area('{"colour": "green"}', spellcheck="false", **{"class": "code"}),
    )

    @classmethod
    def initial_from(cls, value: Any) -> dict[str, Any]:
        return {**value, "payload": PayloadField.write(value.get("payload"))}

    def clean(self) -> None:
        if self.cleaned_data.get("name") == self.cleaned_data.get("key") == "":
            self.add_error("name", "Name this variant.")

    def value(self) -> Any:
        typed = self.cleaned_data
        return typed | {"key": typed["key"] or key_from(typed["name"], "variant")}


class MetricPart(Part):
    event = TextField(
        widget=text_input("Such as purchase", list="events", spellcheck="false"),
        error_messages={"required": "Name the event to count."},
    )
    kind = forms.ChoiceField(
        label="Measure",
        choices={"conversion": "Conversion rate", "value": "Revenue", "count": "Times per unit"},
        initial="conversion",
    )
    direction = forms.ChoiceField(
        label="Better is", choices={"up": "Higher", "down": "Lower"}, initial="up"
    )
    window_hours = HoursField(label="Within", initial=72)
    cap = NumberField(
        label="Cap for one unit",
        required=False,
        help_text="Keeps one huge order from deciding the result.",
        widget=text_input("None"),
    )
    server_only = forms.BooleanField(label="Ignore events sent by browsers", required=False)


class GuardrailPart(MetricPart):
    # No default: guardrails are as often refunds as orders, and the wrong way guards nothing.
    direction = forms.ChoiceField(
        label="Better is",
        choices={"": "Choose", "up": "Higher", "down": "Lower"},
        error_messages={"required": "Choose which way is better."},
    )
    auto_retire = forms.BooleanField(
        label="Retire a variant once it is proven to harm this", required=False
    )


class PriorPart(Part):
    rate = PercentField(label="Expected rate")
    units = NumberField(label="Held as firmly as", min_value=0)

    @classmethod
    def initial_from(cls, value: Any) -> dict[str, Any]:
        units = value["alpha"] + value["beta"]
        return {"rate": float(f"{value['alpha'] / units:.12g}"), "units": float(f"{units:.12g}")}

    def clean_rate(self) -> float:
        rate: float = self.cleaned_data["rate"]
        if rate in (0, 1):
            raise forms.ValidationError("Enter a rate above 0% and below 100%.")
        return rate

    def value(self) -> Any:
        rate, units = self.cleaned_data["rate"], self.cleaned_data["units"]
        return {"alpha": rate * units, "beta": units - rate * units}

    def field_for(self, name: str) -> str:
        return "units"


class ThresholdsPart(Part):
    error_rate = PercentField(
        label="False winners",
        help_text="How often a winner may be wrong, however often you look.",
    )
    risk = PercentField(
        label="Risk when shipping",
        help_text="Safe to ship means an expected loss below this share of the goal.",
    )
    min_effect = PercentField(
        label="Smallest difference that matters",
        help_text="No difference means that every gap is shown to be smaller.",
    )
    min_conversions = CountField(
        label="Conversions before safe to ship",
        help_text="Counted over the variants still in the running.",
    )


class LayerPart(Part):
    key = TextField(
        label="Layer",
        required=False,
        help_text="Experiments in one layer never share a unit.",
        widget=text_input("None", list="layers", spellcheck="false"),
    )
    share = PercentField(label="Share of the layer", initial=0.5)

    def value(self) -> Any:
        return self.cleaned_data if self.cleaned_data["key"] else None


class MatchPart(Part):
    match = forms.ChoiceField(
        label="A unit must match", choices={"all": "every rule", "any": "any rule"}, initial="all"
    )


class RulePart(Part):
    attribute = TextField(
        widget=text_input("country", spellcheck="false"),
        error_messages={"required": "Name the attribute."},
    )
    op = forms.ChoiceField(label="Test", choices=OPERATORS, initial="in")
    typed = TextField(
        label="Value", widget=text_input("DE, FR"), error_messages={"required": "Enter a value."}
    )

    @classmethod
    def initial_from(cls, value: Any) -> dict[str, Any]:
        listed = value["value"] if isinstance(value["value"], list) else [value["value"]]
        write = str if value["op"].startswith("version_") else notation.write_value
        return {**value, "typed": notation.write_list(map(write, listed))}

    def clean(self) -> None:
        op, typed = self.cleaned_data.get("op"), self.cleaned_data.get("typed", "")
        if op in ("equals", "not_equals") and len(notation.items(typed)) > 1:
            cure = "For several values choose “is one of” or “is none of”."
            self.add_error("typed", f"{cure} For text with a comma, put it in double quotes.")

    def value(self) -> Any:
        op, typed = self.cleaned_data["op"], self.cleaned_data["typed"]
        read: Any
        if op in ("in", "not_in", "between"):
            read = [notation.read_value(each) for each in notation.items(typed)]
        elif op.startswith("version_"):
            read = notation.read_text(typed)
        else:
            read = notation.read_value(typed)
        return {"attribute": self.cleaned_data["attribute"], "op": op, "value": read}

    def field_for(self, name: str) -> str:
        return name if name in self.fields else "typed"
