from collections.abc import Mapping
from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import ProjectRequest, Role, experiment_view
from dashboard.results.figures import Format
from dashboard.results.rows import Lineup, Look
from experiments.models import Experiment, Metric
from experiments.results.reading import current_results
from experiments.segments import SegmentVariant, breakdowns


class Row(NamedTuple):
    variant: SegmentVariant
    colour: str
    mean: str
    lift: str = ""
    interval: str = ""


@experiment_view(Role.VIEWER)
def segments(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    metrics = {str(metric.pk): metric for metric in experiment.metrics.all()}
    metric = metrics.get(request.GET.get("metric", ""), experiment.goal)
    looks = Lineup(experiment.variants.all(), current_results(experiment)).looks
    shown = [
        (
            breakdown.attribute,
            [
                (segment.value, [_row(variant, metric, looks) for variant in segment.variants])
                for segment in breakdown.segments
            ],
        )
        for breakdown in breakdowns(experiment, metric)
        if breakdown.segments
    ]
    context = {
        "experiment": experiment,
        "metrics": metrics.values(),
        "metric": metric,
        "breakdowns": shown,
        "highlights": [
            (attribute, value, row)
            for attribute, values in shown
            for value, rows in values
            for row in rows
            if row.variant.highlighted
        ],
    }
    return render(request, "data/segments.html", context)


def _row(variant: SegmentVariant, metric: Metric, looks: Mapping[str, Look]) -> Row:
    colour, is_rate = looks[variant.key].colour, metric.kind == "conversion"
    mean = "" if variant.mean is None else Format(is_rate, 1 if is_rate else 2)(variant.mean)
    if not (lift := variant.lift):
        return Row(variant, colour, mean)
    write = Format.of_lift(lift)
    return Row(variant, colour, mean, write(lift.shrunken), write.between(lift.interval))
