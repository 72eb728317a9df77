"""The latest calls from apps, for somebody who is connecting one."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from experiments import clock, storage
from experiments.models import Assignment, Event, Experiment
from experiments.people import Person, people_and_assignments
from experiments.rows import AssignmentRow, EventRow
from experiments.services.explain import REASONS, seen_event

# The events table has no index by project, so only its newest rows are searched.
_EVENTS_SEARCHED = 20_000


@dataclass(frozen=True)
class Call:
    at: datetime
    kind: str
    """allocation, event or request."""
    unit: str
    subject: str
    """The variant's key, the event's name, or what was asked for."""
    not_counted: str
    """Why not, or empty."""


def recent_calls(experiment: Experiment, limit: int = 20) -> list[Call]:
    """Up to `limit` of each sort, newest first. Calls that left no fact are only sampled."""
    calls = [
        *_assignments(experiment, limit),
        *_events(experiment, limit),
        *_refusals(experiment, limit),
    ]
    return sorted(calls, key=lambda call: call.at, reverse=True)


def _assignments(experiment: Experiment, limit: int) -> list[Call]:
    keys = {variant.id: variant.key for variant in experiment.variants.all()}
    waiting = f"Waiting for the event {experiment.activation_event}."
    uncounted = (
        waiting if experiment.activation_event else "It is pinned, or counts under a linked id."
    )
    newest = f"""(
        SELECT * FROM {Assignment._meta.db_table}
        WHERE {storage.in_order_of("experiment_id", experiment.id)}
        ORDER BY experiment_id DESC, id DESC LIMIT %s
    ) AS newest"""
    return [
        Call(
            clock.to_datetime(row.assigned_at),
            "allocation",
            row.unit,
            keys[row.variant_id],
            "" if row.exposed_at else uncounted,
        )
        for row in storage.select(AssignmentRow, AssignmentRow.__struct_fields__, newest, limit)
    ]


def _events(experiment: Experiment, limit: int) -> list[Call]:
    table = Event._meta.db_table
    source = (
        f"(SELECT * FROM {table} WHERE id > (SELECT max(id) FROM {table}) - %s"
        " AND project_id = %s ORDER BY id DESC LIMIT %s) AS newest"
    )
    parameters = _EVENTS_SEARCHED, experiment.project_id, limit
    events = storage.select(EventRow, EventRow.__struct_fields__, source, *parameters)
    units = {event.unit for event in events}
    people, rows = people_and_assignments(experiment.project_id, units, [experiment.id])
    metrics = {metric.event: metric for metric in reversed(list(experiment.metrics.all()))}
    calls = []
    for event in events:
        person = people.get(event.unit, Person(event.unit))
        own = [row for row in rows if row.unit in person.ids]
        assignment = person.earliest(own, lambda row: row.exposed_at) if own else None
        why = seen_event(event, metrics.get(event.name), assignment, experiment.id).not_counted
        if event.name == experiment.activation_event and assignment:
            why = ""
        calls.append(
            Call(clock.to_datetime(event.received_at), "event", event.unit, event.name, why)
        )
    return calls


def _refusals(experiment: Experiment, limit: int) -> list[Call]:
    # A misspelt key belongs to no experiment, so every experiment shows it.
    elsewhere = Q(kind="allocation", detail__in=REASONS) & ~Q(subject=experiment.key)
    sightings = experiment.project.sightings.exclude(elsewhere).order_by("-id")[:limit]
    return [
        Call(
            clock.to_datetime(each.at),
            each.kind,
            each.unit,
            each.subject,
            REASONS.get(each.detail, each.detail),
        )
        for each in sightings
    ]
