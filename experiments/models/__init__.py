from experiments.models.counts import (
    UNITS,
    Backfill,
    Inbox,
    Outcome,
    Posterior,
    Results,
    Segment,
    Tally,
)
from experiments.models.experiments import Experiment, Layer, Metric, Period, Variant
from experiments.models.facts import Assignment, Erasure, Event, EventName, Link
from experiments.models.projects import ApiKey, Project, Scope
from experiments.models.records import AuditEntry, CacheEntry, Change, Decision, Notice, Sighting

__all__ = [
    "UNITS",
    "ApiKey",
    "Assignment",
    "AuditEntry",
    "Backfill",
    "CacheEntry",
    "Change",
    "Decision",
    "Erasure",
    "Event",
    "EventName",
    "Experiment",
    "Inbox",
    "Layer",
    "Link",
    "Metric",
    "Notice",
    "Outcome",
    "Period",
    "Posterior",
    "Project",
    "Results",
    "Scope",
    "Segment",
    "Sighting",
    "Tally",
    "Variant",
]
