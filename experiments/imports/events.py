"""Store conversions that happened elsewhere as a project's events."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from experiments import clock, storage
from experiments.counting import inbox
from experiments.facts.commit import FactStore
from experiments.facts.draft import Draft
from experiments.facts.events import TOO_MANY_NAMES, EventNames, event_row
from experiments.fastpath.messages import NewEvent
from experiments.files.errors import FileError
from experiments.files.events import Conversion
from experiments.locks import exclusive, writing
from experiments.models import Event, Project
from experiments.models.facts import MILLIONTHS
from experiments.people import people_and_assignments
from experiments.problems import Problem
from experiments.rows import EventRow
from experiments.services.audit import audit

SCOPE = "import"
SLICE = 2000
_SAMPLED_UNITS = 1000


@dataclass(frozen=True)
class Imported:
    accepted: int
    duplicates: int

    def __str__(self) -> str:
        return f"New events: {self.accepted:,}. Already there: {self.duplicates:,}."


class NamedEvents(NamedTuple):
    name: str
    events: int
    total: float
    first: datetime
    last: datetime
    is_counted: bool
    """Whether some experiment has a metric of this name."""


@dataclass(frozen=True)
class Preview:
    events: int
    names: list[NamedEvents]
    sampled_units: int
    known_units: int
    """Those of the sample that are in some experiment. None suggests the wrong kind of id."""


def check_events(project: Project, conversions: Sequence[Conversion]) -> list[EventRow]:
    now, rows = clock.now(), []
    for each in conversions:
        event = NewEvent(each.unit, each.event, each.value, each.id, clock.to_datetime(each.at))
        try:
            rows.append(event_row(event, project.pk, SCOPE, None, now))
        except Problem as problem:
            raise FileError(f"On line {each.line}, the {problem.field} {problem.detail}.") from None
    if EventNames().refused(rows, Draft()):
        raise FileError(f"The file has too many different events. {TOO_MANY_NAMES}.")
    return rows


def preview(project: Project, conversions: Sequence[Conversion]) -> Preview:
    rows = check_events(project, conversions)
    units = list(dict.fromkeys(row.unit for row in rows))[:_SAMPLED_UNITS]
    people, assignments = people_and_assignments(project.pk, units)
    assigned = {row.unit for row in assignments}
    ids = (people[unit].ids if unit in people else [unit] for unit in units)
    by_name = defaultdict(list)
    for row in rows:
        by_name[row.name].append(row)
    watched = inbox.watched_events(project.pk)
    names = [
        NamedEvents(
            name,
            len(own),
            sum(row.value or 0 for row in own) / MILLIONTHS,
            clock.to_datetime(min(row.occurred_at for row in own)),
            clock.to_datetime(max(row.occurred_at for row in own)),
            name in watched,
        )
        for name, own in by_name.items()
    ]
    return Preview(len(rows), names, len(units), sum(not assigned.isdisjoint(own) for own in ids))


def import_events(
    project: Project,
    conversions: Sequence[Conversion],
    *,
    actor: str,
    progress: Callable[[int], object] = lambda _: None,
) -> Imported:
    """Checks every row first, then stores them in slices so that allocation gets its turn.

    If storing fails, the slices before it are taken back.
    """
    store, accepted = FactStore(), 0
    # A second import of the same file must not count on rows that the first then takes back.
    with exclusive(f"import-{project.pk}"):
        rows = check_events(project, conversions)
        for start in range(0, len(rows), SLICE):
            try:
                fates = store.commit(events=rows[start : start + SLICE]).events
                if "too_many_names" in fates:
                    raise FileError(TOO_MANY_NAMES)
                progress(len(fates))
            except BaseException:
                _take_back(rows[: start + SLICE])
                raise
            accepted += fates.count("accepted")
    imported = Imported(accepted, len(rows) - accepted)
    with writing():
        audit(project, actor, "events_imported", f"Imported a file of events. {imported}")
    return imported


def _take_back(rows: Sequence[EventRow]) -> None:
    project_id, received_at = rows[0].project_id, rows[0].received_at
    where = f"{storage.among('unit')} AND project_id = %s AND scope = %s AND received_at = %s"
    for start in range(0, len(rows), SLICE):
        units = list({row.unit for row in rows[start : start + SLICE]})
        with writing():
            if storage.delete(Event, where, storage.as_json(units), project_id, SCOPE, received_at):
                inbox.settle_again(project_id, units)
