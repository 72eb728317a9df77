"""The rows of one commit of facts."""

from collections import Counter, defaultdict

from experiments import changes, storage
from experiments.counting import inbox
from experiments.models import Assignment, Event, EventName, Inbox, Link
from experiments.rows import EventRow, LinkRow, NewAssignment, News


class Raced(Exception):
    """Another process stored one of these facts first. Read again, and draft again."""


class Draft:
    def __init__(self) -> None:
        self.assignments: list[NewAssignment] = []
        self.events: list[EventRow] = []
        self.links: list[LinkRow] = []
        self.event_names: set[tuple[int, str]] = set()
        self.displaced: list[EventRow] = []
        """Stored browser events whose ids a server has now used."""
        self.relinked: dict[int, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self.assignments or self.events or self.links)

    def write(self) -> None:
        """Call in a transaction. Rows go in one order everywhere, or two batches could deadlock."""
        self.assignments.sort()
        self.events.sort(key=lambda event: (event.key or "", event.name, event.project_id))
        if self.event_names:
            names = [EventName(project_id=id, name=name) for id, name in sorted(self.event_names)]
            EventName.objects.bulk_create(names, ignore_conflicts=True)
        if self.displaced:
            keys = [(each.key, each.name, each.project_id, each.scope) for each in self.displaced]
            matching = storage.matching(Event, "key", "name", "project_id", "scope")
            storage.delete(Event, f"{matching} AND key IS NOT NULL", storage.as_json(keys))
        letters = [inbox.letter(project_id, news) for project_id, news in self._news().items()]
        if not storage.insert_together(
            {Link: self.links, Assignment: self.assignments, Event: self.events, Inbox: letters}
        ):
            raise Raced
        for project_id, units in self.relinked.items():
            changes.publish(project_id, units=units)

    def _news(self) -> dict[int, News]:
        letters: dict[int, News] = defaultdict(News)
        exposures: Counter[tuple[int, int, int, int, int, str]] = Counter()
        for row in self.assignments:
            letters[row.project_id].enrolled.append(row.unit)
            if (at := row.exposed_at) is not None:
                place = row.experiment_id, row.period_id, row.variant_id
                exposures[row.project_id, *place, at, row.segments] += 1
        for key, count in exposures.items():
            letters[key[0]].exposures.append((*key[1:], count))
        for event in self.events:
            news = letters[event.project_id]
            since = min(event.occurred_at, event.received_at)
            if not news.events or since < news.events_since:
                news.events_since = since
            news.events.setdefault(event.name, []).append(event.unit)
            if event.value:
                news.valued.add(event.name)
            if event.reverses is not None:
                news.touched.append(event.unit)
        for event in self.displaced:
            letters[event.project_id].touched.append(event.unit)
        for link in self.links:
            letters[link.project_id].touched.append(link.unit)
        return letters
