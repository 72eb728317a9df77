from django.db import models
from django.utils import timezone

from experiments import clock
from experiments.models.fields import new_salt
from experiments.models.projects import Project


class Layer(models.Model):
    """Experiments in one layer own separate ranges of its hash, so they share no unit."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="layers")
    key = models.CharField(max_length=100)
    salt = models.CharField(max_length=32, default=new_salt)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="layer_key")]


class Experiment(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        PAUSED = "paused"
        STOPPED = "stopped"
        SHIPPED = "shipped"

    LIVE = (Status.RUNNING, Status.PAUSED)

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    key = models.CharField(max_length=100)
    name = models.CharField(max_length=200)
    hypothesis = models.TextField(blank=True)
    conclusion = models.TextField(blank=True)
    owner = models.CharField(max_length=254, blank=True)
    tags = models.JSONField(default=list)
    archived = models.BooleanField(default=False)
    status = models.CharField(max_length=16, choices=Status.choices, default=Status.DRAFT)
    version = models.PositiveIntegerField(default=1, help_text="Grows with every edit.")
    fingerprint = models.CharField(max_length=64, blank=True, help_text="Of the first definition.")

    # Statistics
    mode = models.CharField(max_length=16, default="earn")
    prior = models.JSONField(default=dict)
    thresholds = models.JSONField(default=dict)
    min_units = models.PositiveIntegerField(default=100)
    min_days = models.FloatField(default=7)
    segments = models.JSONField(default=list, help_text="Attributes to record at exposure.")

    # Who takes part
    traffic = models.FloatField(default=1)
    audience = models.JSONField(null=True)
    browser = models.BooleanField(default=False)
    activation_event = models.CharField(max_length=200, blank=True)
    pins = models.JSONField(default=dict, help_text="Unit to variant key, for QA.")
    layer = models.ForeignKey(Layer, models.RESTRICT, null=True, related_name="experiments")
    layer_share = models.FloatField(default=1)
    layer_start = models.FloatField(default=0)
    is_holdout = models.BooleanField(default=False)
    holdout = models.ForeignKey("self", models.SET_NULL, null=True, related_name="covered")
    traffic_salt = models.CharField(max_length=32, default=new_salt)
    variant_salt = models.CharField(max_length=32, default=new_salt)

    # Schedule
    starts_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True)
    at_end = models.CharField(max_length=16, default="stop")
    ship_on = models.CharField(max_length=16, blank=True)

    # What has happened
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    pauses = models.JSONField(default=list, help_text="[from, until or null] in microseconds.")
    period = models.ForeignKey("Period", models.SET_NULL, null=True, related_name="+")
    shipped_variant = models.ForeignKey("Variant", models.SET_NULL, null=True, related_name="+")

    # Counting
    sealed = models.BooleanField(default=False, help_text="No facts: the tallies are the record.")
    thinned_until = models.BigIntegerField(default=0, help_text="Older buckets are whole days.")
    needs_recount = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="experiment_key")]

    def __str__(self) -> str:
        return self.name

    @property
    def goal(self) -> Metric:
        return next(metric for metric in self.metrics.all() if metric.role == Metric.Role.GOAL)

    @property
    def control(self) -> Variant:
        return next(variant for variant in self.variants.all() if variant.is_control)

    @property
    def is_imported(self) -> bool:
        """From a file, which says nothing of windows or of the split that was intended."""
        return not self.fingerprint

    @property
    def is_live(self) -> bool:
        return self.status in self.LIVE


class Variant(models.Model):
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="variants")
    key = models.CharField(max_length=100)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    payload = models.TextField(default="null", help_text="JSON as text, so that 1.0 stays 1.0.")
    weight = models.FloatField(default=1, help_text="Its relative share in the fixed mode.")
    is_control = models.BooleanField(default=False)
    number = models.PositiveSmallIntegerField(help_text="Order of creation; 0 is the control.")
    position = models.PositiveSmallIntegerField(help_text="Order of display.")
    retired_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["experiment", "key"], name="variant_key")]

    def __str__(self) -> str:
        return self.name


class Metric(models.Model):
    class Role(models.TextChoices):
        GOAL = "goal"
        SECONDARY = "secondary"
        GUARDRAIL = "guardrail"

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="metrics")
    role = models.CharField(max_length=16, choices=Role.choices)
    event = models.CharField(max_length=200)
    kind = models.CharField(max_length=16, default="conversion")
    direction = models.CharField(max_length=4, default="up")
    window_hours = models.FloatField(default=72)
    cap = models.FloatField(null=True, help_text="The most that one unit can contribute.")
    server_only = models.BooleanField(default=False)
    auto_retire = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    @property
    def window(self) -> int:
        return round(self.window_hours * clock.HOUR)


class Period(models.Model):
    """A stretch with one set of weights."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="periods")
    number = models.PositiveIntegerField(help_text="From 1.")
    segment = models.CharField(max_length=200, blank=True, help_text="Empty: every unit.")
    started_at = models.DateTimeField(default=timezone.now)
    weights = models.JSONField(help_text="Variant key to share, for the live variants.")

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["experiment", "number"], name="period_number")
        ]
