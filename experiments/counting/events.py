"""Reads people's events, in bounded memory however many each has."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from experiments import storage
from experiments.models import Event
from experiments.people import Person, links_query
from experiments.rows import EventRow

EVENTS_AT_ONCE = 100_000
"""Unless one person has more."""
_PARTS = 16


class Wanted(NamedTuple):
    """Every reversal, every event with one of `names`, and the `recent` ones `since` a moment."""

    names: Collection[str] = ()
    recent: Collection[str] = ()
    since: int = 0


def events_of(
    project_id: int, units: Collection[str], wanted: Wanted, limit: int = 2**62
) -> list[EventRow]:
    named = storage.among("name")
    source = f"""(
        SELECT * FROM {Event._meta.db_table} WHERE {storage.among("unit")} AND project_id = %s
        AND (reverses IS NOT NULL OR {named} OR (occurred_at >= %s AND {named})) LIMIT %s
    ) AS own"""
    listed, names, recent = (
        storage.as_json(list(each)) for each in (units, wanted.names, wanted.recent)
    )
    parameters = listed, project_id, names, wanted.since, recent, limit
    return storage.select(EventRow, EventRow.__struct_fields__, source, *parameters)


def events_by_person(
    project_id: int, people: Sequence[Person], wanted: Wanted
) -> Iterator[tuple[Person, list[EventRow]]]:
    """Each person, with the events under all their ids."""
    user_of = {unit: person.unit for person in people for unit in person.ids}
    if len(people) == 1:
        yield people[0], events_of(project_id, user_of, wanted)
        return
    events = events_of(project_id, user_of, wanted, EVENTS_AT_ONCE)
    if len(events) == EVENTS_AT_ONCE:
        del events
        for start in range(min(_PARTS, len(people))):
            yield from events_by_person(project_id, people[start::_PARTS], wanted)
        return
    by_user = defaultdict(list)
    for event in events:
        by_user[user_of[event.unit]].append(event)
    for person in people:
        yield person, by_user[person.unit]


def with_other_facts(project_id: int, units: list[str]) -> set[str]:
    """Those of `units` that have an event or a link, and perhaps the ids linked to them."""
    if not units:
        return set()
    # In order, so that neighbours share the index's pages.
    units = sorted(units)
    source = f"""(
        SELECT DISTINCT unit FROM {Event._meta.db_table}
        WHERE {storage.among("unit")} AND project_id = %s
    ) AS found"""
    found = storage.select(tuple[str], ["unit"], source, storage.as_json(units), project_id)
    links = links_query(project_id, units).read()
    linked = (unit for link in links for unit in (link.unit, link.anonymous))
    return {unit for (unit,) in found}.union(linked)
