"""What a project's finished experiments say about its next one."""

from functools import lru_cache

from django.db.models import QuerySet

import bandit
from experiments.models import Results


def finished(project_id: int) -> QuerySet[Results]:
    """Those that got far enough to say anything."""
    return Results.objects.filter(
        experiment__project=project_id,
        experiment__is_holdout=False,
        experiment__ended_at__isnull=False,
    ).exclude(verdict__in=["collecting", "unhealthy"])


def base_rate(project_id: int, *, without: int = 0) -> bandit.BaseRate:
    others = finished(project_id).exclude(experiment=without).order_by("experiment")
    rows = others.values_list("challenger_won", "lifts")
    return _learn(tuple(bandit.Finished(won, tuple(map(tuple, lifts))) for won, lifts in rows))


@lru_cache(maxsize=64)
def _learn(history: tuple[bandit.Finished, ...]) -> bandit.BaseRate:
    return bandit.base_rate(history)
