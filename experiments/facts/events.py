"""Checks events, and drafts those that are new."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from experiments import clock, limits, storage
from experiments.counting.inbox import watched_events
from experiments.facts.draft import Draft
from experiments.fastpath.messages import NewEvent, checked_id
from experiments.models import Event, EventName, Scope
from experiments.models.facts import MILLIONTHS
from experiments.problems import Problem
from experiments.rows import EventRow

Fate = Literal["accepted", "duplicate", "too_many_names"]

TOO_MANY_NAMES = "event: this project has too many distinct event names; keep ids out of names"


def event_row(
    event: NewEvent, project_id: int, scope: str, experiment_id: int | None, now: int, skew: int = 0
) -> EventRow:
    """`skew` is how far the sender's clock is behind ours."""
    occurred_at = now if event.timestamp is None else clock.to_micros(event.timestamp) + skew
    if occurred_at > now + limits.EVENT_AHEAD:
        raise Problem("is more than a day ahead; check the clock and the zone", field="timestamp")
    if occurred_at < now - limits.EVENT_BEHIND:
        raise Problem("is more than ten years ago; check the clock", field="timestamp")
    return EventRow(
        project_id,
        checked_id(event.unit, "unit"),
        checked_id(event.event, "event"),
        None if event.value is None else round(event.value * MILLIONTHS),
        occurred_at,
        now,
        event.timestamp is not None,
        scope,
        None if event.id is None else checked_id(event.id, "id"),
        None if event.reverses is None else checked_id(event.reverses, "reverses"),
        experiment_id,
    )


class EventNames:
    """Bounds how many names a project has. A name that an experiment counts always gets in."""

    def __init__(self) -> None:
        self._stored: dict[int, set[str]] = defaultdict(set)

    def refused(self, events: Sequence[EventRow], draft: Draft) -> set[tuple[int, str]]:
        unknown: dict[int, dict[str, int]] = defaultdict(dict)
        for event in events:
            if event.name not in self._stored[event.project_id]:
                # Anybody can use a browser key, so it must not be able to take all the names.
                limit = limits.EVENT_NAMES // (2 if event.scope == Scope.BROWSER else 1)
                limits_by_name = unknown[event.project_id]
                limits_by_name[event.name] = max(limit, limits_by_name.get(event.name, 0))
        refused = set()
        for project_id, names in unknown.items():
            rows = EventName.objects.filter(project=project_id)
            stored = self._stored[project_id] = set(rows.values_list("name", flat=True))
            new = [name for name in names if name not in stored]
            excess = {name for at, name in enumerate(new, len(stored)) if at >= names[name]}
            if excess:
                excess -= watched_events(project_id)
            refused |= {(project_id, name) for name in excess}
            draft.event_names |= {(project_id, name) for name in new if name not in excess}
        return refused


def draft_events(events: Sequence[EventRow], names: EventNames, draft: Draft) -> list[Fate]:
    refused = names.refused(events, draft)
    stored = _stored_twins(events)
    keyed: dict[tuple[str, str, int], EventRow] = {}
    fates: list[Fate] = []
    for event in events:
        if refused and (event.project_id, event.name) in refused:
            fates.append("too_many_names")
            continue
        if event.key is None:
            draft.events.append(event)
        else:
            identity = event.key, event.name, event.project_id
            twin = keyed.get(identity) or stored.get(identity)
            if twin and (twin.scope != Scope.BROWSER or event.scope == Scope.BROWSER):
                fates.append("duplicate")
                continue
            keyed[identity] = event
        fates.append("accepted")
    draft.events += keyed.values()
    draft.displaced += [stored[identity] for identity in keyed if identity in stored]
    return fates


def _stored_twins(events: Sequence[EventRow]) -> dict[tuple[str | None, str, int], EventRow]:
    keys = [event.key for event in events if event.key is not None]
    if not keys:
        return {}
    where = f"{storage.among('key')} AND key IS NOT NULL"
    rows = storage.fetch(Event, EventRow, where, storage.as_json(keys))
    return {(row.key, row.name, row.project_id): row for row in rows}
