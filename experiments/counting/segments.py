"""Gives segment values their ids: the first ones seen get their own, the rest share "other"."""

from collections import defaultdict

import msgspec

from experiments import limits
from experiments.models import Segment

_UNKNOWN = -1


class SegmentIndex:
    def __init__(self, *, admit: bool) -> None:
        self._admit = admit
        self._known: dict[int, dict[str, dict[str | None, int]]] = {}

    def ids(self, experiment_id: int, recorded: str) -> list[int]:
        """The segments of an assignment, from the text that it holds."""
        if not recorded:
            return []
        values = msgspec.json.decode(recorded, type=dict[str, str])
        return [self._id(experiment_id, attribute, value) for attribute, value in values.items()]

    def _id(self, experiment_id: int, attribute: str, value: str | None) -> int:
        known = self._values(experiment_id)[attribute]
        if value not in known and len(known) >= limits.SEGMENT_VALUES:
            value = None
        if value not in known and self._admit:
            segment = Segment(experiment_id=experiment_id, attribute=attribute, value=value)
            segment.save()
            known[value] = segment.id
        return known.get(value, _UNKNOWN)

    def _values(self, experiment_id: int) -> dict[str, dict[str | None, int]]:
        if experiment_id not in self._known:
            known = self._known[experiment_id] = defaultdict(dict)
            for segment in Segment.objects.filter(experiment_id=experiment_id):
                known[segment.attribute][segment.value] = segment.id
        return self._known[experiment_id]
