"""Keeps posteriors about evenly spread over an experiment's life, however long that gets."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db.models import Count, Max

from experiments.models import Experiment, Posterior
from experiments.results.document import ResultsDocument

_POINTS = 150
_SHORTEST_GAP = timedelta(seconds=1)


class Histories:
    """Read outside a transaction, then extended in a short one."""

    def __init__(self, experiment_ids: Collection[int]) -> None:
        points = Posterior.objects.filter(experiment__in=experiment_ids).values_list("experiment")
        summed = points.order_by().annotate(Count("id"), Max("at"))
        self._known = {experiment_id: (count, last) for experiment_id, count, last in summed}

    def extend(self, refreshed: Sequence[tuple[Experiment, ResultsDocument]]) -> None:
        points = []
        for experiment, document in refreshed:
            if experiment.started_at is None or experiment.results.final:
                continue
            now, (count, last) = document.updated_at, self._known.get(experiment.id, (0, None))
            gap = max((now - experiment.started_at) / _POINTS, _SHORTEST_GAP)
            if last and now - last < gap:
                continue
            if count > 2 * _POINTS:
                _thin(experiment, experiment.started_at, gap)
            variants = {v.key: [v.prob_best, v.weight, v.mean, v.units] for v in document.variants}
            points.append(Posterior(experiment=experiment, at=now, variants=variants))
        Posterior.objects.bulk_create(points)


def _thin(experiment: Experiment, start: datetime, gap: timedelta) -> None:
    points = experiment.posteriors.values_list("id", "at")
    kept = {(at - start) // gap: point for point, at in points}.values()
    experiment.posteriors.exclude(id__in=kept).delete()
