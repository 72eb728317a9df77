"""Counts new facts, each exactly once."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

import msgspec
from django.db.models import F
from django.db.models.functions import Greatest

from experiments import clock, storage
from experiments.counting.events import with_other_facts
from experiments.counting.outcomes import Heard
from experiments.counting.rules import load_rules
from experiments.counting.settlement import Settlement, counting_lock
from experiments.counting.tallies import Movement
from experiments.locks import writing
from experiments.models import EventName, Experiment, Inbox, Metric
from experiments.rows import InboxRow, News

SLICE = 5000
"""Units or rows to write in one transaction."""
_FACTS_AT_ONCE = 100_000
"""However many events a unit has among these, it is settled once: a backlog counts quicker."""

decode_news = msgspec.json.Decoder(News).decode


class _Stored(InboxRow):
    id: int


def letter(project_id: int, news: News) -> InboxRow:
    """Insert it in the transaction that stores the facts."""
    size = len(news.enrolled) + len(news.touched) + sum(map(len, news.events.values()))
    return InboxRow(project_id, clock.now(), size, storage.as_json(news))


def settle_again(project_id: int, units: Iterable[str]) -> None:
    """Call in the transaction that changes what these units count for."""
    storage.insert(Inbox, [letter(project_id, News(touched=sorted(units)))])


def count_oldest() -> bool:
    """Counts the oldest facts that wait. Returns whether it may have left some."""
    with counting_lock():
        source = f"(SELECT * FROM {Inbox._meta.db_table} ORDER BY id LIMIT {SLICE}) AS oldest"
        sizes = dict(sorted(storage.select(tuple[int, int], ["id", "size"], source)))
        inbox_ids = list(sizes)[: _enough(sizes.values(), _FACTS_AT_ONCE)]
        rows = storage.fetch(Inbox, _Stored, *_among(inbox_ids)) if inbox_ids else []
        rows.sort(key=lambda row: row.id)
        letters = [decode_news(row.news) for row in rows]
        # Exposures are counted in the one transaction that deletes their letters.
        taken = _enough((len(news.exposures) for news in letters), SLICE)
        by_project: dict[int, list[tuple[_Stored, News]]] = defaultdict(list)
        for row, news in zip(rows[:taken], letters, strict=False):
            by_project[row.project_id].append((row, news))
        for project_id, own in by_project.items():
            _count(project_id, [row for row, _ in own], [news for _, news in own])
    return taken < len(sizes) or len(sizes) == SLICE


def count_waiting() -> None:
    """Counts all that has arrived so far."""
    started = clock.now()
    while (since := waiting_since()) is not None and since <= started:
        count_oldest()


def waiting_since() -> int | None:
    """When the oldest fact that is not yet counted arrived."""
    return Inbox.objects.order_by("id").values_list("created_at", flat=True).first()


def add_exposures(movement: Movement, letters: Iterable[News], sign: int = 1) -> None:
    exposures = [exposure for news in letters for exposure in news.exposures]
    rules = load_rules({exposure[0] for exposure in exposures})
    for experiment_id, period_id, variant_id, at, segments, count in exposures:
        if experiment_id in rules:
            movement.add_units(
                rules[experiment_id], period_id, variant_id, at, segments, sign * count
            )


def watched_events(project_id: int) -> set[str]:
    """The names of the events that some experiment counts."""
    metrics = Metric.objects.filter(experiment__project=project_id, experiment__sealed=False)
    experiments = Experiment.objects.filter(project=project_id, sealed=False)
    names = metrics.order_by().values_list("event", flat=True)
    return set(names.union(experiments.values_list("activation_event", flat=True)).order_by())


def _enough(sizes: Iterable[int], total: int) -> int:
    """How many to take from the start, to reach `total`."""
    sums = list(accumulate(sizes))
    return min(bisect_left(sums, total) + 1, len(sums))


def _among(inbox_ids: list[int]) -> tuple[str, str]:
    return storage.among("id", "bigint"), storage.as_json(inbox_ids)


def _count(project_id: int, rows: Sequence[_Stored], letters: Sequence[News]) -> None:
    touched, heard = _touched(project_id, letters), _heard(project_id, letters)
    units, settlement = sorted(touched.union(heard)), Settlement(project_id)
    for start in range(0, len(units), SLICE):
        if start:
            # Settling again changes nothing, so these need not wait for their letters to go.
            with writing():
                settlement.write()
            settlement = Settlement(project_id)
        some = units[start : start + SLICE]
        settlement.settle(
            touched.intersection(some), heard={unit: heard[unit] for unit in some if unit in heard}
        )
    add_exposures(settlement.movement, letters)
    with writing():
        if storage.delete(Inbox, *_among([row.id for row in rows])) != len(rows):
            raise RuntimeError("Another worker counted these facts; the counting lock was lost.")
        _note_event_names(project_id, letters, max(row.created_at for row in rows))
        settlement.write()


def _touched(project_id: int, letters: Sequence[News]) -> set[str]:
    # Most new units have no other facts, and their exposures say all there is to count.
    eventful = with_other_facts(project_id, [unit for news in letters for unit in news.enrolled])
    return eventful.union(*(news.touched for news in letters))


def _heard(project_id: int, letters: Sequence[News]) -> dict[str, Heard]:
    heard: dict[str, Heard] = defaultdict(dict)
    watched = watched_events(project_id) if any(news.events for news in letters) else set()
    # The earliest moment is written last.
    for news in sorted(letters, key=lambda news: -news.events_since):
        for name in watched.intersection(news.events):
            for unit in news.events[name]:
                heard[unit][name] = news.events_since
    return heard


def _note_event_names(project_id: int, letters: Sequence[News], received_at: int) -> None:
    counts: Counter[str] = Counter()
    for news in letters:
        for name, units in news.events.items():
            counts[name] += len(units)
    names = EventName.objects.filter(project=project_id)
    for name, count in sorted(counts.items()):
        names.filter(name=name).update(
            count=F("count") + count, last_received_at=Greatest("last_received_at", received_at)
        )
    if valued := {name for news in letters for name in news.valued}:
        names.filter(name__in=valued, has_values=False).update(has_values=True)
