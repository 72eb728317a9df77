"""What the jobs derive from facts."""

from django.db import models
from django.utils import timezone

from experiments.models.experiments import Experiment, Metric, Period, Variant
from experiments.models.facts import Assignment
from experiments.models.fields import UNCHECKED, ExactIntegerField
from experiments.models.projects import Project

UNITS = 0
"""The `metric_id` of the tallies that count exposed units."""


class Inbox(models.Model):
    """Written with each commit of facts, and deleted by the commit that counts them."""

    project = models.ForeignKey(Project, **UNCHECKED)
    created_at = models.BigIntegerField()
    size = models.IntegerField(help_text="How many facts.")
    news = models.TextField(help_text="JSON; see `experiments.rows.News`.")


class Backfill(models.Model):
    """A pass over an experiment's units after its metrics changed."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="backfills")
    after = models.BigIntegerField(default=0, help_text="The last assignment done.")


class Outcome(models.Model):
    """One assignment's contribution to one metric. No row means zero."""

    pk = models.CompositePrimaryKey("assignment_id", "metric_id")
    assignment = models.ForeignKey(Assignment, **UNCHECKED)
    metric = models.ForeignKey(Metric, **UNCHECKED)
    converted_at = models.BigIntegerField(null=True, help_text="Empty: it came after the window.")
    value = models.BigIntegerField(help_text="Millionths; one conversion or count is a million.")


class Segment(models.Model):
    """One value of one attribute. The value is null for all those past the limit."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="segment_values")
    attribute = models.CharField(max_length=200)
    value = models.CharField(max_length=200, null=True)  # noqa: DJ001


class Tally(models.Model):
    """Sums over the units of one period, bucket of exposure time and variant."""

    pk = models.CompositePrimaryKey(
        "experiment_id", "segment_id", "bucket", "period_id", "variant_id", "metric_id"
    )
    experiment = models.ForeignKey(Experiment, **UNCHECKED)
    segment_id = models.BigIntegerField(default=0, help_text="0: every unit.")
    bucket = models.BigIntegerField(help_text="Its start in microseconds; 0 in a segment.")
    period = models.ForeignKey(Period, **UNCHECKED)
    variant = models.ForeignKey(Variant, **UNCHECKED)
    metric_id = models.BigIntegerField(help_text="0: exposed units.")
    count = models.BigIntegerField(default=0, help_text="Exposed units, or converted ones.")
    late = models.BigIntegerField(default=0)
    total = ExactIntegerField(default=0)
    squares = ExactIntegerField(default=0)
    delay = ExactIntegerField(default=0, help_text="Microseconds to the first conversion.")
    delay_squares = ExactIntegerField(default=0)


class Results(models.Model):
    """The latest analysis. The columns beside the document serve lists."""

    experiment = models.OneToOneField(
        Experiment, models.CASCADE, primary_key=True, related_name="results"
    )
    document = models.TextField(blank=True, help_text="JSON; see `experiments.results`.")
    curves = models.TextField(blank=True, help_text="JSON of the posterior densities.")
    verdict = models.CharField(max_length=16, default="collecting")
    verdict_variant = models.CharField(max_length=100, blank=True)
    summary = models.TextField(blank=True)
    leader = models.CharField(max_length=200, blank=True, help_text="The variant's name.")
    prob_best = models.FloatField(null=True, help_text="The leader's.")
    challenger_won = models.BooleanField(default=False)
    lifts = models.JSONField(default=list, help_text="[estimate, error] for each challenger.")
    units = models.BigIntegerField(default=0)
    alarms = models.PositiveIntegerField(default=0)
    conflicts = models.BigIntegerField(default=0, help_text="Linked ids that saw other variants.")
    final = models.BooleanField(default=False)
    updated_at = models.DateTimeField(null=True)
    due_at = models.BigIntegerField(null=True, db_index=True, help_text="When to analyse again.")
    revision = models.BigIntegerField(default=0, help_text="Grows whenever its inputs change.")


class Posterior(models.Model):
    """One point in the history of an experiment's posteriors."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="posteriors")
    at = models.DateTimeField(default=timezone.now)
    variants = models.JSONField(help_text="Variant key to [prob_best, weight, mean, units].")

    class Meta:
        ordering = ["id"]
