"""Plays the samples' weeks through the real draw, counting and analysis, on a wound-back clock."""

from datetime import datetime, timedelta
from random import Random

import time_machine
from django.utils import timezone

from experiments import clock, jobs
from experiments.definition import Definition
from experiments.facts.assignments import Claim
from experiments.facts.commit import FactStore
from experiments.facts.events import event_row
from experiments.fastpath.messages import NewEvent
from experiments.fastpath.snapshot import ProjectView, load_plans
from experiments.models import Experiment, Project, Scope
from experiments.results.reading import current_results
from experiments.services import editing, lifecycle
from experiments.services.definitions import reload
from experiments.shapes import parse
from oddson.demo.world import Sample, attributes

ACTOR = "the sample team"

_STEPS_A_DAY = 3
_STEP = timedelta(days=1) / _STEPS_A_DAY
_TIME_TO_ACT = timedelta(minutes=20)


def create(project: Project, sample: Sample, **changes: object) -> Experiment:
    fields = {**sample.definition, **changes}
    if sample.habits:
        fields["hypothesis"] = f"{fields['hypothesis']}\n{sample.truth()}"
    return editing.create(project, parse(Definition, fields), actor=ACTOR)[0]


def replay(project: Project, samples: tuple[Sample, ...]) -> None:
    """Moves the whole process's clock, so call it before any other thread starts."""
    now = timezone.now()
    runs = [_Run(project, sample) for sample in samples]
    with time_machine.travel(now, tick=False) as traveller:
        for steps_ago in range(max(each.days_ago for each in samples) * _STEPS_A_DAY, 0, -1):
            traveller.move_to(now - steps_ago * _STEP)
            for run in runs:
                run.step(run.sample.days_ago * _STEPS_A_DAY - steps_ago)
            traveller.shift(_TIME_TO_ACT)
            for run in runs:
                run.send_events()
            _run_jobs()
    _run_jobs()


def _run_jobs() -> None:
    while jobs.tick():
        pass


class _Run:
    """One sample, from its creation to its decision."""

    def __init__(self, project: Project, sample: Sample) -> None:
        self.sample = sample
        self._project = project
        self._random = Random(sample.key)
        self._store = FactStore()
        self._experiment: Experiment | None = None
        self._events: list[NewEvent] = []
        self._visitors = 0

    def step(self, number: int) -> None:
        if number == 0:
            self._experiment = self._start()
        if self._experiment is None:
            return
        day = number / _STEPS_A_DAY
        if day.is_integer() and (edits := self.sample.edits.get(int(day))):
            editing.edit(self._experiment, edits, actor=ACTOR)
        if day == self.sample.decided_on:
            self._decide(reload(self._experiment))
            self._experiment = None
        else:
            self._visit(self._experiment, day)

    def send_events(self) -> None:
        now = clock.now()
        rows = [event_row(each, self._project.id, Scope.SERVER, None, now) for each in self._events]
        self._store.commit(events=rows)
        self._events = []

    def _start(self) -> Experiment:
        experiment = create(self._project, self.sample)
        # Fixed salts, like the seed, make every demo tell the same story.
        Experiment.objects.filter(id=experiment.id).update(
            variant_salt=f"variant {experiment.key}", traffic_salt=f"traffic {experiment.key}"
        )
        return lifecycle.start(experiment, actor=ACTOR)

    def _visit(self, experiment: Experiment, day: float) -> None:
        [plan] = load_plans(Experiment.objects.filter(id=experiment.id))
        view, first = ProjectView(self._project.id), self._visitors
        expected = self.sample.daily_units / _STEPS_A_DAY
        self._visitors += round(expected * self._random.uniform(0.8, 1.2))
        claims = [
            Claim(view, plan, f"{plan.key}-{number}", attributes(self._random))
            for number in range(first, self._visitors)
        ]
        for claim, (_, reply) in zip(claims, self._store.commit(claims).claims, strict=True):
            if reply and reply.enrolled:
                self._events += [
                    NewEvent(claim.unit, event, value, timestamp=self._soon())
                    for event, value in self.sample.actions(reply.variant, day, self._random)
                ]

    def _soon(self) -> datetime:
        return timezone.now() + _TIME_TO_ACT * self._random.random()

    def _decide(self, experiment: Experiment) -> None:
        verdict = current_results(experiment).verdict
        if verdict.variant and verdict.status in ("winner", "safe_to_ship"):
            lifecycle.ship(experiment, verdict.variant, actor=ACTOR)
        else:
            lifecycle.stop(experiment, actor=ACTOR)
        editing.edit(experiment, {"conclusion": self.sample.lesson}, actor=ACTOR)
