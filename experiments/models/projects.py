from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone


class Project(models.Model):
    key = models.SlugField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64, default="UTC")
    origins = models.JSONField(default=list, help_text="Sites that may use a browser key.")
    retention_days = models.PositiveIntegerField(null=True, help_text="Empty keeps every fact.")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


class Scope(models.TextChoices):
    ADMIN = "admin"
    MANAGE = "manage"
    SERVER = "server"
    BROWSER = "browser"
    READ = "read"


class ApiKey(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=200)
    scope = models.CharField(max_length=16, choices=Scope.choices)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=32, help_text="How the key begins, to tell keys apart.")
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"key {self.name} ({self.hint}…)"
