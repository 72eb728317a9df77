"""The data of the charts, which results.js draws. Times are in the current time zone."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.utils import dateformat, timezone

from dashboard.results import figures
from dashboard.results.rows import Lineup
from experiments.models import AuditEntry, Experiment
from experiments.results import reading
from experiments.results.document import ResultsDocument
from experiments.results.reading import Point

Moments = Sequence[tuple[datetime, dict[str, Point]]]

_MARKED_ACTIONS = ("paused", "resumed", "variant_added", "variant_retired", "stopped", "shipped")
_MARKED_FIELDS = ("traffic", "audience", "mode", "prior", "min_units")
_MOST_MARKS = 12
_MOST_TICKS = 6
_ENOUGH_UNITS = 50
_TICK_SECONDS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
_DAY_SECONDS = 24 * 3600


def marks(experiment: Experiment) -> list[AuditEntry]:
    """The latest edits that could bend a chart, oldest first."""
    entries = experiment.audit.filter(at__gt=experiment.started_at or timezone.now())
    bending = entries.filter(action__in=_MARKED_ACTIONS) | entries.filter(
        action="edited", changes__has_any_keys=_MARKED_FIELDS
    )
    return list(bending.defer("changes").order_by("-at", "-id")[:_MOST_MARKS])[::-1]


def chart_data(experiment: Experiment, results: ResultsDocument) -> dict[str, Any]:
    lineup = Lineup(experiment.variants.all(), results)
    names = {variant.key: variant.name for variant in results.variants}
    curves = reading.curves(experiment)
    measured = {variant.key for variant in results.variants if variant.units}
    edits = marks(experiment)
    return {
        "percent": results.goal.kind == "conversion",
        "variants": [
            {"key": key, "name": names[key], **lineup.looks[key]._asdict()}
            for key in lineup.featured
        ],
        "curves": {key: curves[key] for key in lineup.keys if key in measured and key in curves},
        "history": _history(experiment, _moments(experiment, results), lineup.featured, edits),
        "daily": _daily(experiment, lineup.featured, edits),
    }


def _moments(experiment: Experiment, results: ResultsDocument) -> Moments:
    """Ends on the figures that the page shows."""
    moments = reading.history(experiment)
    if not moments or (not results.final and moments[-1][0] < results.updated_at):
        now = {v.key: Point(v.prob_best, v.weight, v.mean, v.units) for v in results.variants}
        moments.append((results.updated_at, now))
    return moments


def _history(
    experiment: Experiment, moments: Moments, keys: list[str], edits: list[AuditEntry]
) -> dict[str, Any]:
    first, last = moments[0][0], moments[-1][0]
    steered = [points for at, points in moments if at <= (experiment.ended_at or last)]
    time_format = "j M, H:i:s" if last - first < timedelta(hours=1) else "j M Y, H:i"
    return {
        "at": [at.timestamp() for at, _ in moments],
        "labels": [dateformat.format(timezone.localtime(at), time_format) for at, _ in moments],
        "ticks": ticks(first, last),
        "marks": [entry.at.timestamp() for entry in edits],
        "chance": {
            key: [
                round(points[key].prob_best, 4) if key in points else None for _, points in moments
            ]
            for key in keys
        },
        "traffic": {
            key: [round(points[key].weight, 4) if key in points else 0 for points in steered]
            for key in keys
        },
        "other_traffic": [
            round(sum(point.weight for key, point in points.items() if key not in keys), 4)
            for points in steered
        ],
    }


def ticks(first: datetime, last: datetime) -> list[tuple[float, str]]:
    """Round local times between the two, with their labels."""
    gap = (last - first).total_seconds() / _MOST_TICKS
    whole_days = math.ceil(gap / _DAY_SECONDS) * _DAY_SECONDS
    seconds = next((each for each in _TICK_SECONDS if each >= gap), whole_days)
    step = timedelta(seconds=seconds)
    start = timezone.localtime(first)
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    at, found = midnight + math.ceil((start - midnight) / step) * step, []
    while at <= last:
        is_midnight = at.time() == midnight.time()
        style = "j M" if is_midnight else "H:i" if seconds >= 60 else "H:i:s"
        found.append((at.timestamp(), dateformat.format(at, style)))
        at += step
    return found


def _daily(experiment: Experiment, keys: list[str], edits: list[AuditEntry]) -> dict[str, Any]:
    daily = reading.daily(experiment)
    is_rate = experiment.goal.kind == "conversion"
    days = [day.toordinal() for day in daily.days]
    labels = [dateformat.format(day, "j M") for day in daily.days]
    # A handful of units beside a crowd would draw a spike that squashes every other line.
    crowds = map(max, zip(*(counts.units for counts in daily.variants.values()), strict=True))
    enough = [max(1, min(_ENOUGH_UNITS, crowd / 4)) for crowd in crowds]
    means, notes = {}, {}
    for key in keys:
        counts = daily.variants[key]
        totals: Sequence[float] = counts.conversions if is_rate else counts.total
        means[key] = [
            total / units if units >= least else None
            for total, units, least in zip(totals, counts.units, enough, strict=True)
        ]
        notes[key] = [f"{figures.number(units)} units" for units in counts.units]
    return {
        "at": days,
        "labels": labels,
        "ticks": list(zip(days, labels, strict=True))[:: len(days) // _MOST_TICKS + 1],
        "marks": [timezone.localdate(entry.at).toordinal() for entry in edits],
        "means": means,
        "notes": notes,
    }
