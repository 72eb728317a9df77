"""What pages, the API and exports read. Only stored tallies and posteriors, never facts."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

import msgspec
import numpy as np

from experiments import clock, locks
from experiments.models import UNITS, Experiment, Metric, Results
from experiments.models.facts import MILLIONTHS
from experiments.results import health
from experiments.results.analysis import analyse
from experiments.results.document import ResultsDocument
from experiments.results.tables import Tables


class Point(NamedTuple):
    prob_best: float
    weight: float
    mean: float
    units: int


@dataclass(frozen=True)
class Day:
    """Raw counts of the units that were exposed on one local day. Lists follow `days`."""

    units: list[int]
    conversions: list[int]
    total: list[float]


@dataclass(frozen=True)
class Daily:
    days: list[date]
    variants: dict[str, Day]


def current_results(experiment: Experiment) -> ResultsDocument:
    stored = Results.objects.defer("curves").get(experiment=experiment)
    if not stored.document:
        return analyse(experiment).document
    document = ResultsDocument.model_validate_json(stored.document)
    if not stored.final and experiment.started_at and (since := health.overdue_since(stored)):
        document.health.insert(0, health.overdue_finding(since))
    return document


def curves(experiment: Experiment) -> dict[str, list[list[float]]]:
    """Variant key to the x and the y of its posterior density."""
    text = Results.objects.values_list("curves", flat=True).get(experiment=experiment)
    return msgspec.json.decode(text or "{}", type=dict[str, list[list[float]]])


def history(experiment: Experiment) -> list[tuple[datetime, dict[str, Point]]]:
    """At most about 300 moments, oldest first, with the variants that existed at each."""
    return [
        (at, {key: Point(*point) for key, point in variants.items()})
        for at, variants in experiment.posteriors.values_list("at", "variants")
    ]


def daily(experiment: Experiment, metric: Metric | None = None) -> Daily:
    """By day of exposure in the project's time zone, for the goal unless a metric is given."""
    with locks.reading():
        tables = Tables(experiment)
    buckets, bucket_index = np.unique(tables.bucket, return_inverse=True)
    zone = experiment.project.zone
    ordinals = [clock.to_datetime(int(at)).astimezone(zone).toordinal() for at in buckets]
    days, day_index = np.unique(np.array(ordinals, int)[bucket_index], return_inverse=True)

    def by_day(metric_id: int, column: int, which_sum: int) -> np.ndarray:
        taken = (tables.metric == metric_id) & (tables.column == column)
        return np.bincount(day_index[taken], tables.sums[taken, which_sum], len(days))

    metric_id = (metric or experiment.goal).id
    variants = {
        variant.key: Day(
            by_day(UNITS, column, 0).astype(int).tolist(),
            by_day(metric_id, column, 0).astype(int).tolist(),
            (by_day(metric_id, column, 2) / MILLIONTHS).tolist(),
        )
        for column, variant in sorted(enumerate(tables.variants), key=lambda pair: pair[1].position)
    }
    return Daily([date.fromordinal(day) for day in days], variants)
