"""The check before launch: whether what an experiment needs has really arrived."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from django.utils import timezone

from bandit import quoted
from experiments.models import Assignment, Experiment, Metric, Scope
from experiments.services.explain import REASONS

_MOST_NAMED = 3


@dataclass(frozen=True)
class Check:
    state: Literal["done", "waiting", "warning"]
    title: str
    cure: str = ""


def checks(experiment: Experiment) -> list[Check]:
    return [*_keys(experiment), _asked(experiment), *_events(experiment), *_settings(experiment)]


def _check(holds: bool, done: str, waiting: str, cure: str) -> Check:
    return Check("done", done) if holds else Check("waiting", waiting, cure)


def _keys(experiment: Experiment) -> Iterator[Check]:
    project = experiment.project
    scopes = set(project.keys.filter(revoked_at=None).values_list("scope", flat=True))
    usable = {Scope.ADMIN, Scope.SERVER, *([Scope.BROWSER] if experiment.browser else [])}
    yield _check(
        bool(scopes & usable),
        "There is a key for your app",
        "No key for your app yet",
        "An admin of the project can make a server key.",
    )
    if experiment.browser and not project.origins:
        cure = "A browser key works only on the sites in the project's settings."
        yield Check("warning", "No site is listed", cure)


def _asked(experiment: Experiment) -> Check:
    answered = experiment.project.sightings.filter(
        kind="allocation", subject=experiment.key, detail__in=REASONS
    )
    is_draft = experiment.status == Experiment.Status.DRAFT
    return _check(
        Assignment.objects.filter(experiment=experiment).exists() or answered.exists(),
        "Your app has asked for a variant",
        "Your app has not asked for a variant",
        "Run the code. A draft serves the control and counts nobody."
        if is_draft
        else "Run the code.",
    )


def _events(experiment: Experiment) -> Iterator[Check]:
    seen = dict(experiment.project.event_names.values_list("name", "has_values"))
    metrics = list(experiment.metrics.all())
    needed = {experiment.goal.event: "goal"}
    if experiment.activation_event:
        needed.setdefault(experiment.activation_event, "activation event")
    for event, role in needed.items():
        near = [] if event in seen else get_close_matches(event, seen, 1, 0.75)
        yield _check(
            event in seen,
            f"The {role} {quoted(event)} has arrived",
            f"The {role} {quoted(event)} has not arrived",
            f"Did you mean {quoted(near[0])}?" if near else "Send it once, with exactly this name.",
        )
    if missing := sorted({each.event for each in metrics} - set(seen) - set(needed)):
        names = ", ".join(map(quoted, missing[:_MOST_NAMED]))
        names += " and more" if len(missing) > _MOST_NAMED else ""
        yield Check("warning", "Some metrics have no events", f"Still to arrive: {names}.")
    for event in sorted({each.event for each in metrics if _lacks_values(each, seen)}):
        cure = "Revenue adds up each event's value, so send one."
        yield Check("warning", f"{quoted(event)} has carried no value", cure)


def _lacks_values(metric: Metric, seen: dict[str, bool]) -> bool:
    return metric.kind == "value" and seen.get(metric.event) is False


def _settings(experiment: Experiment) -> Iterator[Check]:
    if experiment.traffic == 0 and not experiment.ended_at:
        yield Check("warning", "Nobody takes part", "The share of traffic is 0%.")
    ends_at, is_draft = experiment.ends_at, experiment.status == Experiment.Status.DRAFT
    if is_draft and ends_at and ends_at <= timezone.now():
        yield Check("warning", "The end has passed", "Move it or clear it, to be able to start.")
