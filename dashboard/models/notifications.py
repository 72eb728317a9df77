"""Where a project's notices go, and how far each has got."""

import uuid
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from experiments.models import Project


class Channel(models.Model):
    class Kind(models.TextChoices):
        SLACK = "slack"
        EMAIL = "email"
        WEBHOOK = "webhook"

    project = models.ForeignKey(Project, models.CASCADE, related_name="channels")
    kind = models.CharField(max_length=16, choices=Kind.choices)
    address = models.CharField(max_length=2000)
    topics = models.JSONField(help_text="The kinds of notice that it takes.")
    secret = models.CharField(max_length=64, blank=True, help_text="Signs a webhook's messages.")
    site = models.CharField(max_length=300, help_text="Where links lead without ODDSON_URL.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        """Safe for logs: the rest of a URL is often its password."""
        if self.kind == self.Kind.EMAIL:
            return f"email to {self.address}"
        return f"{self.get_kind_display()} at {urlsplit(self.address).hostname}"


class Delivery(models.Model):
    """One message for one channel."""

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    message_id = models.UUIDField(default=uuid.uuid4, help_text="The same on every attempt.")
    message = models.JSONField()
    state = models.CharField(max_length=16, choices=State.choices, default=State.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Why the last attempt failed.")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"], name="delivery_due")]
