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


class TrackRecord:
    def __init__(self, project_id: int) -> None:
        rows = finished(project_id).order_by("pk").values_list("pk", "challenger_won", "lifts")
        self._finished = {
            id: bandit.Finished(won, tuple(map(tuple, lifts))) for id, won, lifts in rows
        }

    def base_rate(self, *, without: int = 0) -> bandit.BaseRate:
        return _learn(tuple(each for id, each in self._finished.items() if id != without))


@lru_cache(maxsize=64)
def _learn(history: tuple[bandit.Finished, ...]) -> bandit.BaseRate:
    return bandit.base_rate(history)
