"""Who did what, and what other processes and people must hear of."""

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from experiments.models.experiments import Experiment
from experiments.models.fields import UNCHECKED
from experiments.models.projects import Project


class Decision(models.Model):
    """A stop or a ship, with everything as it stood. Never changed."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="decisions")
    action = models.CharField(max_length=16)
    variant = models.CharField(max_length=100, blank=True)
    actor = models.CharField(max_length=300)
    at = models.DateTimeField(default=timezone.now)
    settings = models.TextField(help_text="JSON of the definition.")
    results = models.TextField(help_text="JSON of the results.")

    class Meta:
        ordering = ["id"]


class AuditEntry(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="audit")
    experiment = models.ForeignKey(Experiment, models.SET_NULL, null=True, related_name="audit")
    actor = models.CharField(max_length=300)
    action = models.CharField(max_length=32)
    summary = models.TextField()
    changes = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    at = models.DateTimeField(default=timezone.now)


class Notice(models.Model):
    """A verdict, guardrail or health alarm, the first time that it arose."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="notices")
    kind = models.CharField(max_length=16)
    key = models.CharField(max_length=200)
    text = models.TextField()
    at = models.DateTimeField(default=timezone.now)
    dispatched = models.BooleanField(default=False, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["experiment", "kind", "key"], name="notice_once")
        ]


class Change(models.Model):
    """Tells API processes what to reload: the project, one experiment, or some units."""

    project = models.ForeignKey(Project, **UNCHECKED)
    experiment = models.ForeignKey(Experiment, null=True, **UNCHECKED)
    units = models.JSONField(default=list)
    at = models.BigIntegerField()


class Sighting(models.Model):
    """A sample of the calls that left no fact, for people who are connecting an app."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sightings")
    kind = models.CharField(max_length=16, help_text="allocation, event or request")
    subject = models.TextField(blank=True, help_text="The experiment's key or the event's name.")
    unit = models.TextField(blank=True)
    detail = models.TextField(help_text="An allocation's reason, or why it was refused.")
    at = models.BigIntegerField()


class CacheEntry(models.Model):
    """The table of Django's database cache."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
