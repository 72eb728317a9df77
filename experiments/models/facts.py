"""What apps told Oddson. Times are microseconds and values are millionths."""

from django.db import models

from experiments.models.experiments import Experiment, Period, Variant
from experiments.models.fields import UNCHECKED, IdField
from experiments.models.projects import Project

MILLIONTHS = 1_000_000


class Assignment(models.Model):
    project = models.ForeignKey(Project, **UNCHECKED)
    experiment = models.ForeignKey(Experiment, **UNCHECKED)
    unit = IdField()
    variant = models.ForeignKey(Variant, **UNCHECKED)
    period = models.ForeignKey(Period, **UNCHECKED)
    assigned_at = models.BigIntegerField()
    exposed_at = models.BigIntegerField(
        null=True,
        help_text="Empty while it does not count: not yet activated, or beaten by a linked id's.",
    )
    segments = models.TextField(blank=True, help_text="A JSON object of texts, or empty.")

    class Meta:
        # The unit leads, so that one index finds all of a unit's assignments side by side.
        constraints = [models.UniqueConstraint(fields=["unit", "experiment"], name="one_variant")]
        indexes = [models.Index(fields=["experiment", "id"], name="assignment_experiment")]


class Event(models.Model):
    project = models.ForeignKey(Project, **UNCHECKED)
    unit = IdField()
    name = IdField()
    value = models.BigIntegerField(null=True)
    occurred_at = models.BigIntegerField()
    received_at = models.BigIntegerField()
    client_timed = models.BooleanField(help_text="The app supplied the time.")
    scope = models.CharField(max_length=16, help_text="Of the key that sent it.")
    key = IdField(null=True, help_text="The app's id for the event.")
    reverses = IdField(null=True)
    experiment = models.ForeignKey(Experiment, null=True, **UNCHECKED)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key", "name", "project"],
                condition=models.Q(key__isnull=False),
                name="event_once",
            )
        ]
        indexes = [models.Index(fields=["unit"], name="event_unit")]


class Link(models.Model):
    """An anonymous id that belongs to a user."""

    project = models.ForeignKey(Project, **UNCHECKED)
    anonymous = IdField()
    unit = IdField()
    linked_at = models.BigIntegerField()
    scope = models.CharField(max_length=16)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["anonymous", "project"], name="one_user")]
        indexes = [models.Index(fields=["unit"], name="link_unit")]


class Erasure(models.Model):
    """Tells a warehouse whom to erase too, without keeping the id."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="erasures")
    unit_sha256 = models.CharField(max_length=64)
    erased_at = models.BigIntegerField()


class EventName(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="event_names")
    name = IdField()
    count = models.BigIntegerField(default=0)
    has_values = models.BooleanField(default=False)
    last_received_at = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="event_name")]
