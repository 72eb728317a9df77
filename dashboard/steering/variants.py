"""Adding and retiring variants."""

from collections.abc import Iterator

from django import forms

from bandit import quoted
from dashboard.composer.inputs import PayloadField, TextField
from dashboard.composer.parts import key_from
from dashboard.fields import NumberField
from dashboard.results import figures
from dashboard.steering.action import LIVE, Action
from experiments.definition import VariantDefinition
from experiments.models import Experiment
from experiments.results.document import ResultsDocument, VariantResult
from experiments.services import editing, lifecycle
from experiments.shapes import parse

_VERDICT_NOTES = {"winner": "proven winner", "safe_to_ship": "safe to ship"}


class VariantField(forms.ChoiceField):
    widget = forms.RadioSelect
    default_error_messages = {
        "required": "Choose a variant.",
        "invalid_choice": "That variant cannot be chosen. Choose one of these.",
    }

    @classmethod
    def among(cls, variants: list[VariantResult], results: ResultsDocument) -> VariantField:
        """The likeliest first, each with what is known of it."""
        ranked = sorted(variants, key=lambda variant: (variant.harmed, -variant.prob_best))
        return cls(choices=[(each.key, _described(each, results)) for each in ranked])


def _described(variant: VariantResult, results: ResultsDocument) -> str:
    verdict = results.verdict
    notes = [
        "control" if variant.control else "",
        _VERDICT_NOTES.get(verdict.status, "") if variant.key == verdict.variant else "",
        "proven to harm a guardrail" if variant.harmed else "",
        f"{figures.chance(variant.prob_best)} likely to be best" if variant.units else "no units",
    ]
    return f"{quoted(variant.name)} ({', '.join(filter(None, notes))})"


class AddVariant(Action):
    name, label, statuses = "add_variant", "Add a variant", LIVE
    title, button = "Add a variant", "Add the variant"

    variant_name = TextField(
        label="Name", max_length=200, error_messages={"required": "Name the variant."}
    )
    key = TextField(
        required=False, help_text="What your app receives. Leave it empty to follow the name."
    )
    description = TextField(required=False, widget=forms.Textarea({"rows": 2}))
    payload = PayloadField(
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text='JSON that your app receives with the variant, such as {"colour": "green"}.',
    )
    weight = NumberField(initial=1, help_text="Its share, relative to the others' weights.")

    def prepare(self) -> None:
        if self.experiment.mode != "fixed":
            del self.fields["weight"]

    def consequences(self) -> Iterator[str]:
        yield "Only new units can get it. Nobody changes variant, and no count is lost."
        if self.experiment.mode != "fixed":
            yield "It gets an even share until it has enough units to compete."
        yield "Your app must already know how to show it. A verdict will take longer."

    def apply(self, actor: str) -> str:
        cleaned = self.cleaned_data
        name = cleaned["variant_name"]
        fields = {each: cleaned[each] for each in ("description", "payload")} | {
            "name": name,
            "key": cleaned["key"] or key_from(name, "variant"),
            "weight": cleaned.get("weight", 1),
        }
        editing.add_variant(self.experiment, parse(VariantDefinition, fields), actor=actor)
        return f"{quoted(name)} is added."


class Retire(Action):
    name, label, statuses = "retire", "Retire a variant", LIVE
    title, button = "Retire a variant?", "Retire it"
    is_dangerous = True

    @classmethod
    def is_offered(cls, experiment: Experiment) -> bool:
        live = sum(not variant.retired_at for variant in experiment.variants.all())
        return super().is_offered(experiment) and live > 1

    def prepare(self) -> None:
        variants = [each for each in self.results.variants if not (each.retired or each.control)]
        self.fields["variant"] = VariantField.among(variants, self.results)

    def consequences(self) -> Iterator[str]:
        yield f"Within seconds, the units that have it see {self.control}, and nobody new gets it."
        yield "Its results stay on the page. It cannot be brought back or shipped."

    def warnings(self) -> Iterator[str]:
        if sum(not variant.retired for variant in self.results.variants) == 2:
            yield "Only the control will be left. Unless you add a variant, stop the experiment."

    def apply(self, actor: str) -> str:
        lifecycle.retire(self.experiment, self.cleaned_data["variant"], actor=actor)
        return "The variant is retired."
