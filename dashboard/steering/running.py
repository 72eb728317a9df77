"""Starting an experiment, and changing its course."""

from collections.abc import Iterator

from django import forms
from django.utils import timezone

from bandit import quoted
from dashboard.fields import MomentField, PercentField
from dashboard.results.figures import exact_percent
from dashboard.steering.action import LIVE, UNFINISHED, Action
from experiments.models import Experiment
from experiments.services import lifecycle

Status = Experiment.Status


class Start(Action):
    name, label, statuses = "start", "Start", (Status.DRAFT,)
    title, button = "Start this experiment?", "Start now"

    def consequences(self) -> Iterator[str]:
        experiment = self.experiment
        who = "the units in its audience" if experiment.audience else "all units"
        count = len(experiment.variants.all())
        yield (
            f"Within seconds, {exact_percent(experiment.traffic)} of {who} begin to be split "
            f"between the {count} variants. Each keeps the one that it gets."
        )
        if experiment.mode != "fixed":
            yield "The split starts even, and moves as the results come in."
        yield "The goal, and the variants' keys and payloads, can no longer change."

    def warnings(self) -> Iterator[str]:
        event = self.experiment.goal.event
        if not self.experiment.project.event_names.filter(name=event).exists():
            yield f"No {event} event has arrived yet. Nothing converts until your app sends one."

    def apply(self, actor: str) -> str:
        lifecycle.start(self.experiment, actor=actor)
        return "The experiment is running."


class Pause(Action):
    name, label, statuses = "pause", "Pause", (Status.RUNNING,)
    title, button = "Pause this experiment?", "Pause now"

    def consequences(self) -> Iterator[str]:
        yield f"Within seconds, everybody sees {self.control}, and nobody joins."
        yield "Units that have joined still count until their windows close."
        yield "When you resume, they get their own variant back."

    def apply(self, actor: str) -> str:
        lifecycle.pause(self.experiment, actor=actor)
        return "The experiment is paused."


class Resume(Action):
    name, label, statuses = "resume", "Resume", (Status.PAUSED,)
    title, button = "Resume this experiment?", "Resume now"

    def consequences(self) -> Iterator[str]:
        yield "Within seconds, units that had joined get their own variant back."
        yield "New units join again, and the results carry on from where they stand."

    def apply(self, actor: str) -> str:
        lifecycle.start(self.experiment, actor=actor)
        return "The experiment is running again."


class Ramp(Action):
    name, label, statuses = "ramp", "Change traffic", UNFINISHED
    title, button = "Change traffic", "Change traffic"
    edits = ("traffic",)

    traffic = PercentField(label="Share of units that take part")

    def consequences(self) -> Iterator[str]:
        yield "Nobody changes variant: units that have joined stay in, even if you lower the share."
        yield f"The rest see {self.control}, and are not counted."

    def apply(self, actor: str) -> str:
        self.save_edits(actor)
        return f"Traffic is {exact_percent(self.cleaned_data['traffic'])}."


class Schedule(Action):
    name, label, statuses = "schedule", "Schedule", UNFINISHED
    title, button = "Schedule this experiment", "Save the schedule"
    edits = ("starts_at", "ends_at", "at_end")

    starts_at = MomentField(label="Start", required=False)
    ends_at = MomentField(label="End", required=False)
    at_end = forms.ChoiceField(
        label="At the end",
        widget=forms.RadioSelect,
        choices=[
            ("stop", "Stop: everybody sees the control"),
            ("ship_leader", "Ship the leader to everybody, even without a verdict"),
        ],
        help_text="A paused or unhealthy experiment is always stopped, never shipped.",
    )

    def prepare(self) -> None:
        zone = self.experiment.project.time_zone
        for name in ("starts_at", "ends_at"):
            self.fields[name].help_text = f"In {zone} time. Leave it empty to do it by hand."
        if self.experiment.started_at:
            del self.fields["starts_at"]

    def clean(self) -> None:
        for name in ("starts_at", "ends_at"):
            moment = self.cleaned_data.get(name)
            if moment and name in self.changed_data and moment <= timezone.now():
                self.add_error(name, "This time has passed. Choose a later one.")

    def apply(self, actor: str) -> str:
        self.save_edits(actor)
        return "The schedule is saved."


class AutoShip(Action):
    name, label, statuses = "auto_ship", "Ship automatically", UNFINISHED
    title, button = "Ship automatically", "Save"
    edits = ("ship_on",)

    ship_on = forms.TypedChoiceField(
        label="Ship a variant by itself",
        required=False,
        empty_value=None,
        widget=forms.RadioSelect,
        choices=[
            ("", "Never: a person decides"),
            ("winner", "When it is proven the winner"),
            ("safe_to_ship", "As soon as it is safe to ship, even if not proven better"),
        ],
    )

    def consequences(self) -> Iterator[str]:
        yield "At that verdict, everybody sees the variant within seconds and the experiment ends."
        yield "Nothing ships while it is paused, or if the variant is proven to harm a guardrail."
        yield "With guardrails, it waits until each one's first windows have closed."

    def warnings(self) -> Iterator[str]:
        verdict = self.results.verdict
        if self.experiment.status in LIVE and verdict.status in ("winner", "safe_to_ship"):
            state = "the winner" if verdict.status == "winner" else "safe to ship"
            yield f"{quoted(self.results.leader.name)} is {state} already: it could ship at once."

    def apply(self, actor: str) -> str:
        self.save_edits(actor)
        if self.cleaned_data["ship_on"]:
            return "The experiment will ship by itself."
        return "The experiment will wait for a person to decide."
