"""How one experiment turns facts into counts."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from msgspec import Struct

from experiments import clock
from experiments.models import Experiment, Metric, Scope
from experiments.models.facts import MILLIONTHS

PROPAGATION = 2 * clock.SECOND
"""How long API processes may go on serving an experiment after it was changed."""

WIDEST_BUCKET = 15 * clock.MINUTE
# Each divides the widest, so that no bucket straddles a local midnight.
_WIDTHS = [WIDEST_BUCKET, *(seconds * clock.SECOND for seconds in (300, 60, 15, 5, 1))]


class Measure(Struct, frozen=True):
    id: int
    event: str
    kind: str
    is_harm: bool
    window: int
    cap: int | None
    distrusted_scope: str | None

    @classmethod
    def of(cls, metric: Metric) -> Measure:
        return cls(
            metric.id,
            metric.event,
            metric.kind,
            metric.direction == "down",
            metric.window,
            None if metric.cap is None else round(metric.cap * MILLIONTHS),
            Scope.BROWSER if metric.server_only else None,
        )


@dataclass(frozen=True, slots=True)
class Rules:
    experiment_id: int
    measures: tuple[Measure, ...]
    activation_event: str
    pinned: frozenset[str]
    ended_at: int | None
    retired_at: dict[int, int]
    pauses: list[list[int | None]]
    bucket_width: int
    thinned_until: int
    zone: ZoneInfo

    @classmethod
    def of(cls, experiment: Experiment) -> Rules:
        return cls(
            experiment.id,
            tuple(map(Measure.of, experiment.metrics.all())),
            experiment.activation_event,
            frozenset(experiment.pins),
            clock.to_micros(experiment.ended_at) if experiment.ended_at else None,
            {
                variant.id: clock.to_micros(variant.retired_at)
                for variant in experiment.variants.all()
                if variant.retired_at
            },
            experiment.pauses,
            bucket_width(experiment.goal.window),
            experiment.thinned_until,
            experiment.project.zone,
        )

    @property
    def event_names(self) -> set[str]:
        return {self.activation_event, *(measure.event for measure in self.measures)} - {""}

    def bucket(self, exposed_at: int) -> int:
        if exposed_at < self.thinned_until:
            return day_start(exposed_at - exposed_at % WIDEST_BUCKET, self.zone)
        return exposed_at - exposed_at % self.bucket_width

    def was_serving(self, variant_id: int, assigned_at: int, moment: int) -> bool:
        """Whether a unit that came back at `moment` saw its variant, and not the fallback."""
        ends = (self.ended_at, self.retired_at.get(variant_id))
        if any(end is not None and moment > end + PROPAGATION for end in ends):
            return False
        for start, end in self.pauses:
            # The margins keep the answer the same before and after the pause or its end commits.
            paused = start is not None and moment > start + PROPAGATION
            if paused and (end is None or (assigned_at < end and moment < end + clock.SECOND)):
                return False
        return True


def load_rules(experiment_ids: Collection[int]) -> dict[int, Rules]:
    """The rules of those experiments that still count facts."""
    if not experiment_ids:
        return {}
    experiments = (
        Experiment.objects.filter(id__in=experiment_ids, sealed=False)
        .select_related("project")
        .prefetch_related("metrics", "variants")
    )
    return {experiment.id: Rules.of(experiment) for experiment in experiments}


def bucket_width(window: int) -> int:
    return next((width for width in _WIDTHS if width * 10 <= window), clock.SECOND)


@lru_cache(maxsize=65_536)
def day_start(moment: int, zone: ZoneInfo) -> int:
    day = clock.to_datetime(moment).astimezone(zone).date()
    return clock.to_micros(datetime.combine(day, time.min, zone))
