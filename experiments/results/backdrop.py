"""What an analysis reads besides its experiment and tallies, read once for many experiments."""

from collections.abc import Sequence

import bandit
from experiments import clock
from experiments.counting.inbox import waiting_since
from experiments.models import Backfill, EventName, Experiment
from experiments.results.track_record import TrackRecord


class Backdrop:
    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self.now = counted_until()
        self.filling_in = set(Backfill.objects.values_list("experiment", flat=True))
        projects = {experiment.project_id for experiment in experiments}
        self._records = {project_id: TrackRecord(project_id) for project_id in projects}
        goals = {experiment.goal.event for experiment in experiments}
        names = EventName.objects.filter(project__in=projects, name__in=goals)
        self._last_heard = {(each.project_id, each.name): each.last_received_at for each in names}

    def base_rate(self, experiment: Experiment) -> bandit.BaseRate:
        return self._records[experiment.project_id].base_rate(without=experiment.id)

    def goal_last_heard(self, experiment: Experiment) -> int | None:
        return self._last_heard.get((experiment.project_id, experiment.goal.event))


def counted_until() -> int:
    """A window has not closed while facts from inside it may still wait to be counted."""
    return waiting_since() or clock.now()
