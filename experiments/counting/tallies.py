"""Moving tallies by new minus old."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from experiments import storage
from experiments.changes import mark_results_due
from experiments.counting.outcomes import Standing
from experiments.counting.rules import Rules
from experiments.counting.segments import SegmentIndex
from experiments.models import UNITS, Tally
from experiments.rows import TallyRow

SUMS = ("count", "late", "total", "squares", "delay", "delay_squares")


class TallyKey(NamedTuple):
    experiment_id: int
    segment_id: int
    bucket: int
    period_id: int
    variant_id: int
    metric_id: int


def _zeros() -> list[int]:
    return [0] * len(SUMS)


class Movement:
    """Changes to tallies, gathered in memory."""

    def __init__(self) -> None:
        # Keyed like a tally, but by an assignment's segments as text: they have no ids yet.
        self._drafted: dict[tuple[int, str, int, int, int, int], list[int]] = defaultdict(_zeros)
        self._moves: dict[TallyKey, list[int]] = defaultdict(_zeros)

    def add_units(
        self, rules: Rules, period_id: int, variant_id: int, at: int, segments: str, count: int
    ) -> None:
        key = (rules.experiment_id, segments, rules.bucket(at), period_id, variant_id, UNITS)
        self._drafted[key][0] += count

    def add(self, rules: Rules, standing: Standing, sign: int = 1) -> None:
        own, at = standing.assignment, standing.exposed_at
        if at is not None:
            self.add_units(rules, own.period_id, own.variant_id, at, own.segments, sign)
            self.add_outcomes(rules, standing, sign)

    def add_outcomes(self, rules: Rules, standing: Standing, sign: int = 1) -> None:
        assignment, exposed_at = standing.assignment, standing.exposed_at
        if exposed_at is None or not standing.outcomes:
            return
        period_id, variant_id = assignment.period_id, assignment.variant_id
        place = (rules.experiment_id, assignment.segments, rules.bucket(exposed_at))
        for outcome in standing.outcomes:
            sums = self._drafted[*place, period_id, variant_id, outcome.metric_id]
            if outcome.converted_at is None:
                sums[1] += sign
                continue
            delay = max(0, outcome.converted_at - exposed_at)
            sums[0] += sign
            sums[2] += sign * outcome.value
            sums[3] += sign * outcome.value**2
            sums[4] += sign * delay
            sums[5] += sign * delay**2

    def add_sums(self, key: TallyKey, sums: Iterable[int], sign: int = 1) -> None:
        moved = self._moves[key]
        for index, amount in enumerate(sums):
            moved[index] += sign * amount

    def net(self, *, admit: bool) -> dict[TallyKey, list[int]]:
        """What does not cancel out. With `admit`, new segment values are stored."""
        segments = SegmentIndex(admit=admit)
        for (experiment_id, recorded, bucket, *rest), sums in self._drafted.items():
            if any(sums):
                self.add_sums(TallyKey(experiment_id, 0, bucket, *rest), sums)
                for segment_id in segments.ids(experiment_id, recorded):
                    self.add_sums(TallyKey(experiment_id, segment_id, 0, *rest), sums)
        self._drafted.clear()
        return {key: sums for key, sums in self._moves.items() if any(sums)}


def stored_tallies(where: str, *parameters: object) -> Iterator[tuple[TallyKey, list[int]]]:
    columns = (*TallyKey._fields, *SUMS)
    source = f"{Tally._meta.db_table} WHERE {where}"
    for row in storage.select(list[int | str], columns, source, *parameters):
        yield TallyKey(*row[:6]), [int(amount) for amount in row[6:]]


def move_tallies(moves: dict[TallyKey, list[int]]) -> None:
    """Call in a transaction, holding the counting lock."""
    if not moves:
        return
    matching = storage.matching(Tally, *TallyKey._fields)
    stored = dict(stored_tallies(matching, storage.as_json(list(moves))))
    rows, emptied = [], []
    for key, amounts in moves.items():
        sums = [
            old + change for old, change in zip(stored.get(key) or _zeros(), amounts, strict=True)
        ]
        if any(sums):
            rows.append(_row(key, sums))
        else:
            emptied.append(key)
    storage.insert(Tally, rows, replace_on=TallyKey._fields)
    if emptied:
        storage.delete(Tally, matching, storage.as_json(emptied))
    mark_results_due({key.experiment_id for key in moves})


def _row(key: TallyKey, sums: Sequence[int]) -> TallyRow:
    count, late, total, squares, delay, delay_squares = sums
    return TallyRow(*key, count, late, str(total), str(squares), str(delay), str(delay_squares))
