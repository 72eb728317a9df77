"""The whole form of an experiment: from a definition to fields, and back."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from pydantic import ValidationError

from dashboard.composer import faults, parts
from dashboard.composer.parts import Part
from dashboard.composer.rows import Rows
from dashboard.composer.settings_part import MODES, SettingsPart
from experiments.audience import Audience
from experiments.definition import Definition
from experiments.shapes import Shape

_SINGLE: dict[str, type[Part]] = {
    "goal": parts.MetricPart,
    "prior": parts.PriorPart,
    "thresholds": parts.ThresholdsPart,
    "layer": parts.LayerPart,
    "audience": parts.MatchPart,
}
_LISTED: dict[str, type[Part]] = {
    "variants": parts.VariantPart,
    "metrics": parts.MetricPart,
    "guardrails": parts.GuardrailPart,
}


def defaults() -> dict[str, Any]:
    optional = {
        name: field.default.model_dump() if isinstance(field.default, Shape) else field.default
        for name, field in Definition.model_fields.items()
        if not field.is_required()
    }
    return optional | {"variants": [{"key": "control", "name": "Control"}, {}], "goal": {}}


def dumped(definition: Definition) -> dict[str, Any]:
    """A `min_days` that follows from the window is left empty, so that it goes on following."""
    fields = definition.model_dump()
    automatic = fields | {"min_days": None}
    follows = Definition.model_validate(automatic).min_days == definition.min_days
    return automatic if follows else fields


class Sheet:
    """`start` is a dumped definition. Its `frozen` fields are shown, and never read back."""

    def __init__(
        self, start: Mapping[str, Any], data: QueryDict | None = None, frozen: Collection[str] = ()
    ) -> None:
        def typed(name: str) -> QueryDict | None:
            return None if name in frozen else data

        self.errors: list[str] = []
        self._start, self._frozen = start, set(frozen)
        self.settings = SettingsPart(data, initial=dict(start))
        self.parts = {
            name: part(typed(name), prefix=name, initial=part.initial_from(start[name]))
            for name, part in _SINGLE.items()
        }
        self.lists = {
            name: Rows(name, part, start[name], typed(name)) for name, part in _LISTED.items()
        }
        rules = (start["audience"] or {}).get("rules", [])
        self.rules = Rows("rules", parts.RulePart, rules, typed("audience"))
        for name, field in self._fields():
            field.field.disabled = name in frozen

    def modes(self) -> list[tuple[forms.boundfield.BoundWidget, str]]:
        return [(choice, MODES[choice.data["value"]]) for choice in self.settings["mode"]]

    def lock_variants(self) -> None:
        """Once units have seen them, only their words, weights and order can change."""
        for form in self.lists["variants"]:
            for name in ("key", "payload"):
                form.fields[name].widget.attrs["readonly"] = True

    def definition(self) -> Definition | None:
        """None if something is wrong, which is then noted beside its field."""
        names = [name for name in (*self.parts, *self.lists) if name not in self._frozen]
        if not self.settings.is_valid() or not all(map(self._is_valid, names)):
            return None
        values = self.settings.value() | {name: self._value(name) for name in names}
        kept = {name: value for name, value in self._start.items() if name in self._frozen}
        return self._shaped(Definition, dict(self._start) | values | kept)

    def piece[S: Shape](self, name: str, shape: type[S]) -> S | None:
        """One part by itself, whatever the state of the others."""
        if not self.parts[name].is_bound:
            return shape.model_validate(self._start[name])
        return self._shaped(shape, self._value(name), name) if self._is_valid(name) else None

    def audience(self) -> Audience | None:
        return self.piece("audience", Audience) if self.rules else None

    def prints(self) -> dict[str, str]:
        """A digest of what each of the definition's fields reads as, to tell what was changed."""
        shown: dict[str, list[str]] = {name: [] for name in self.lists}
        for name, field in self._fields():
            shown.setdefault(name, []).append(_text_of(field))
        return {
            name: hashlib.sha256(repr(texts).encode()).hexdigest()[:12]
            for name, texts in shown.items()
            if name not in self._frozen
        }

    def faulty(self, only: str = "") -> list[forms.BoundField]:
        return [field for name, field in self._fields() if only in ("", name) and field.errors]

    def blame(self, path: str, detail: str, error: Mapping[str, Any] | None = None) -> None:
        """Shows a fault at the field that `path`, in the definition, was read from."""
        name, *inner = path.split(".")
        rows = self.lists.get(name)
        if name == "audience":
            rows, inner = self.rules, inner[1:]
        if name in self._frozen or name not in {*self.lists, *self.parts, *self.settings.fields}:
            self.errors.append(faults.sentence(f"{faults.title(name)} {detail}".strip()))
            return
        if rows is not None and not inner:
            rows.errors.append(faults.about_list(detail, error))
            return
        if rows is not None:
            form, inner = list(rows)[int(inner[0])], inner[1:]
        elif name in self.parts:
            form = self.parts[name]
        else:
            form, inner = self.settings, [name]
        field = form.field_for(inner[0] if inner else "")
        if not form.has_error(field):
            form.add_error(field, faults.about_field(form.fields[field], detail, error))

    def _shaped[S: Shape](self, shape: type[S], value: Any, *within: str) -> S | None:
        try:
            return shape.model_validate(value)
        except ValidationError as invalid:
            for error in invalid.errors():
                self.blame(
                    ".".join(map(str, [*within, *error["loc"]])), faults.detail(error), error
                )
            return None

    def _forms(self, name: str) -> list[Part]:
        if name in self.lists:
            return list(self.lists[name])
        return [self.parts[name], *(self.rules if name == "audience" else ())]

    def _fields(self) -> Iterator[tuple[str, forms.BoundField]]:
        """Every field, with the name of the definition's field that it belongs to."""
        for field in self.settings:
            yield field.name, field
        for name in (*self.lists, *self.parts):
            for form in self._forms(name):
                yield from ((name, field) for field in form)

    def _is_valid(self, name: str) -> bool:
        return all(form.is_valid() for form in self._forms(name))

    def _value(self, name: str) -> Any:
        if name in self.lists:
            return self.lists[name].value()
        if name == "audience":
            return self.parts[name].value() | {"rules": self.rules.value()} if self.rules else None
        return self.parts[name].value()


def _text_of(field: forms.BoundField) -> str:
    """The same before the form is sent and after, unless somebody typed."""
    if isinstance(field.field, forms.BooleanField):
        return str(bool(field.value()))
    is_choice = isinstance(field.field, forms.ChoiceField)
    text = field.value() if is_choice else field.field.widget.format_value(field.value())
    return str(text or "").replace("\r\n", "\n").strip()
