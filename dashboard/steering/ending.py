"""Deciding, and putting an experiment away."""

from collections.abc import Iterator

from django import forms

from bandit import quoted
from dashboard.composer.inputs import TextField
from dashboard.steering.action import ENDED, LIVE, Action
from dashboard.steering.variants import VariantField
from experiments.models import Experiment
from experiments.services import editing, lifecycle

Status = Experiment.Status


def conclusion_field(label: str) -> TextField:
    hint = "What did you learn, and what will you do about it?"
    widget = forms.Textarea({"rows": 3, "placeholder": hint})
    return TextField(label=label, required=False, widget=widget)


class Ship(Action):
    name, label, statuses = "ship", "Ship a variant", (*LIVE, *ENDED)
    title, button = "Ship a variant to everybody?", "Ship it"
    edits = ("conclusion",)

    conclusion = conclusion_field("Conclusion (optional)")

    @classmethod
    def is_offered(cls, experiment: Experiment) -> bool:
        return super().is_offered(experiment) and not experiment.sealed

    def prepare(self) -> None:
        shipped = self.experiment.shipped_variant
        variants = [
            each
            for each in self.results.variants
            if not each.retired and not (shipped and shipped.key == each.key)
        ]
        self.fields["variant"] = VariantField.among(variants, self.results)
        self.order_fields(["variant"])
        if not (shipped or self.initial["variant"]) and self._is_backed():
            self.initial["variant"] = self.results.verdict.variant

    def consequences(self) -> Iterator[str]:
        experiment = self.experiment
        if shipped := experiment.shipped_variant:
            yield f"Within seconds, everybody sees it in place of {quoted(shipped.name)}."
        elif experiment.audience or experiment.traffic < 1 or experiment.layer_id:
            yield "Within seconds, everybody sees it, also outside the audience and traffic share."
        else:
            yield "Within seconds, everybody sees it, whichever variant they had."
        if experiment.holdout and experiment.holdout.is_live:
            yield f"Only the project's holdout keeps seeing {self.control}."
        if experiment.is_live:
            yield "The experiment ends, and its results are kept as they stand now."
        yield "To roll back, ship another variant."

    def warnings(self) -> Iterator[str]:
        verdict = self.results.verdict
        if verdict.status != "no_difference" and not self._is_backed():
            yield f"No verdict backs this. {verdict.summary}"

    def apply(self, actor: str) -> str:
        self.save_edits(actor)
        shipped = lifecycle.ship(self.experiment, self.cleaned_data["variant"], actor=actor)
        return f"{quoted(str(shipped.shipped_variant))} is shipped."

    def _is_backed(self) -> bool:
        return self.results.verdict.status in ("winner", "safe_to_ship")


class Stop(Action):
    name, label, statuses = "stop", "Stop", LIVE
    title, button = "Stop for good?", "Stop now"
    is_dangerous = True
    edits = ("conclusion",)

    conclusion = conclusion_field("Conclusion (optional)")

    @classmethod
    def is_offered(cls, experiment: Experiment) -> bool:
        return experiment.status in cls.statuses

    def consequences(self) -> Iterator[str]:
        if self.experiment.is_holdout:
            yield "Within seconds, held-out units see shipped variants and join experiments too."
            yield "The comparison is kept. It cannot be resumed, but you can start a new holdout."
            return
        yield f"Within seconds, everybody sees {self.control}, and nobody joins."
        yield "Units that have joined still count until their windows close."
        yield "You can still ship a variant, but not resume. For a break, pause instead."

    def apply(self, actor: str) -> str:
        self.save_edits(actor)
        lifecycle.stop(self.experiment, actor=actor)
        return f"The {'holdout' if self.experiment.is_holdout else 'experiment'} is stopped."


class Conclude(Action):
    name, label, statuses = "conclude", "Write the conclusion", ENDED
    title, button = "Write the conclusion", "Save the conclusion"
    edits = ("conclusion",)

    conclusion = conclusion_field("Conclusion")

    def consequences(self) -> Iterator[str]:
        yield "It appears with the results and among the past experiments. Visitors see no change."

    def apply(self, actor: str) -> str:
        self.save_edits(actor)
        return "The conclusion is saved."


class Archive(Action):
    name, label, statuses = "archive", "Archive", (Status.DRAFT, *ENDED)
    title, button = "Archive this experiment?", "Archive it"

    @classmethod
    def is_offered(cls, experiment: Experiment) -> bool:
        return super().is_offered(experiment) and not experiment.archived

    def consequences(self) -> Iterator[str]:
        experiment = self.experiment
        served = experiment.shipped_variant or experiment.control
        yield f"Visitors see no change: everybody keeps seeing {quoted(served.name)}."
        yield "It leaves the list of experiments. Nothing is deleted, and you can restore it."
        if experiment.starts_at and not experiment.started_at:
            yield "It will not start on schedule."

    def apply(self, actor: str) -> str:
        editing.edit(self.experiment, {"archived": True}, actor=actor)
        return "The experiment is archived."


class Restore(Action):
    name, label, statuses = "restore", "Restore", Archive.statuses
    title, button = "Restore this experiment?", "Restore it"

    @classmethod
    def is_offered(cls, experiment: Experiment) -> bool:
        return super().is_offered(experiment) and experiment.archived

    def consequences(self) -> Iterator[str]:
        yield "It returns to the list of experiments."

    def warnings(self) -> Iterator[str]:
        if self.experiment.starts_at and not self.experiment.started_at:
            yield "Its schedule applies again. If the start has passed, it starts at once."

    def apply(self, actor: str) -> str:
        editing.edit(self.experiment, {"archived": False}, actor=actor)
        return "The experiment is restored."


class Delete(Action):
    name, label, statuses = "delete", "Delete the draft", (Status.DRAFT,)
    title, button = "Delete this draft?", "Delete it"
    is_dangerous = True

    def consequences(self) -> Iterator[str]:
        yield "Its setup is lost for good. To keep it out of sight, archive it instead."
        yield "An app that asks for it gets an error, and shows its own fallback."

    def apply(self, actor: str) -> str:
        editing.delete_draft(self.experiment, actor=actor)
        return f"The draft {quoted(self.experiment.name)} is deleted."
