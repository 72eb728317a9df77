"""Who may see and do what."""

from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.utils import timezone

from experiments.models import Experiment, Project


class User(AbstractBaseUser):
    email = models.EmailField(unique=True, help_text="In lower case.")
    is_operator = models.BooleanField(
        default=False, help_text="An admin of the installation, and so of every project."
    )
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    USERNAME_FIELD = "email"


class Role(models.TextChoices):
    """From the least trusted to the most."""

    VIEWER = "viewer"
    EDITOR = "editor"
    ADMIN = "admin"

    def covers(self, other: Role) -> bool:
        return Role.values.index(self) >= Role.values.index(other)

    @property
    def can_edit(self) -> bool:
        return self.covers(Role.EDITOR)

    @property
    def can_admin(self) -> bool:
        return self.covers(Role.ADMIN)


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role.choices)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="member_once")]


class Invitation(models.Model):
    """Open until it is accepted, withdrawn or expired. Only a hash of its link is kept."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    role = models.CharField(max_length=16, choices=Role.choices)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="invitations")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "email"], name="invited_once")]


class SharedLink(models.Model):
    """Shows one experiment's results to whoever has the token. Deleting it revokes it."""

    experiment = models.OneToOneField(Experiment, models.CASCADE, related_name="shared_link")
    token = models.CharField(max_length=64, unique=True)
    actor = models.CharField(max_length=300)
    created_at = models.DateTimeField(default=timezone.now)
