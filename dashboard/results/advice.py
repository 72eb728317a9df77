"""What to do next, given where an experiment stands and what its verdict claims."""

from dataclasses import dataclass
from typing import NamedTuple

from django.utils.text import Truncator

from bandit import quoted
from dashboard.results import figures
from experiments.models import Experiment
from experiments.results.document import ResultsDocument

Status = Experiment.Status


class Label(NamedTuple):
    text: str
    tone: str


VERDICTS = {
    "collecting": Label("Collecting data", ""),
    "leading": Label("No verdict yet", ""),
    "safe_to_ship": Label("Safe to ship", "accent"),
    "winner": Label("Proven winner", "good"),
    "no_difference": Label("No difference", "accent"),
    "unhealthy": Label("Cannot be trusted", "bad"),
}
DECISIVE = ("winner", "safe_to_ship", "no_difference")


@dataclass(frozen=True)
class Advice:
    """`action` names the steering action that the `button` opens."""

    text: str
    action: str = ""
    button: str = ""
    variant: str = ""


def verdict_label(status: str, *, ended: bool) -> Label:
    if ended and status in ("collecting", "leading"):
        return Label("Inconclusive", "")
    return VERDICTS[status]


def advise(experiment: Experiment, results: ResultsDocument) -> Advice:
    verdict, leader = results.verdict, results.leader
    if experiment.status == Status.SHIPPED or experiment.sealed:
        return _looking_back(experiment, results)
    if verdict.status in ("winner", "safe_to_ship") and not leader.retired:
        text = _proof(experiment, results) if verdict.status == "safe_to_ship" else ""
        return Advice(text, "ship", f"Ship {quoted(Truncator(leader.name).chars(30))}", leader.key)
    if experiment.status == Status.STOPPED:
        return _looking_back(experiment, results)
    if verdict.status == "no_difference":
        text = "More data is unlikely to change this. Keep the one that is simplest to maintain."
        return Advice(text, "ship", "Choose a variant to ship")
    if experiment.status == Status.PAUSED:
        return Advice("No new units join while it is paused.", "resume", "Resume")
    if verdict.status == "unhealthy":
        return Advice("Mend the cause before you decide anything.", "pause", "Pause")
    text = "Keep it running."
    if verdict.days_left is not None:
        text = f"Keep it running: a verdict may take {figures.wait(verdict.days_left)}."
    if verdict.reason in ("units", "conversions"):
        window = figures.span(results.goal.window_hours)
        text += f" A unit's window is the {window} that it has to convert."
    return Advice(text)


def _looking_back(experiment: Experiment, results: ResultsDocument) -> Advice:
    text = "" if results.final else "The figures can still move until the last windows close."
    if experiment.conclusion:
        return Advice(text)
    return Advice(text, "conclude", "Write the conclusion")


def _proof(experiment: Experiment, results: ResultsDocument) -> str:
    if experiment.status != Status.RUNNING:
        return ""
    if (days := results.verdict.days_to_winner) is not None:
        return f"If you need proof, keep it running: that may take {figures.wait(days)}."
    if experiment.mode == "earn":
        return "If you need proof, switch to the learn mode: earn seldom gathers it."
    return "Proof is not in sight at this pace."
