"""Invitations and roles."""

import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from dashboard.models import Invitation, Membership, Role, User
from experiments.locks import hold_until_commit, writing
from experiments.models import Project
from experiments.problems import Conflict
from experiments.services.audit import audit
from experiments.services.keys import digest

INVITATION_LIFE = timedelta(days=7)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).select_related("project")


def find_invitation(token: str) -> Invitation | None:
    return open_invitations().filter(digest=digest(token)).first()


def invite(project: Project, email: str, role: str, *, by: User) -> str:
    """Returns the token, this once. It replaces any earlier one for the address."""
    email, token = email.lower(), secrets.token_urlsafe(32)
    with writing():
        hold_until_commit("invitations")
        if project.memberships.filter(user__email=email).exists():
            raise Conflict("This person is a member already.", field="email")
        project.invitations.filter(email=email).delete()
        project.invitations.create(
            email=email,
            role=role,
            digest=digest(token),
            invited_by=by,
            expires_at=timezone.now() + INVITATION_LIFE,
        )
        audit(project, by.email, "invited", f"Invited {email} as {role}.")
    return token


def withdraw(invitation: Invitation, *, actor: str) -> None:
    with writing():
        invitation.delete()
        summary = f"Withdrew the invitation of {invitation.email}."
        audit(invitation.project, actor, "invitation_withdrawn", summary)


def accept(invitation: Invitation, user: User) -> None:
    with writing():
        deleted, _ = open_invitations().filter(id=invitation.id, email=user.email).delete()
        if not deleted:
            raise Conflict("This invitation is no longer open. Ask for a new one.")
        invitation.project.memberships.create(user=user, role=invitation.role)
        audit(invitation.project, user.email, "joined", f"Joined as {invitation.role}.")


def change_role(member: Membership, role: str, *, by: User) -> None:
    if role != member.role:
        with writing():
            _lose_powers(member, by)
            Membership.objects.filter(id=member.id).update(role=role)
            summary = f"Changed the role of {member.user.email}."
            audit(member.project, by.email, "role_changed", summary, {"role": [member.role, role]})


def remove(member: Membership, *, by: User) -> None:
    with writing():
        _lose_powers(member, by)
        member.delete()
        audit(member.project, by.email, "member_removed", f"Removed {member.user.email}.")


def _lose_powers(member: Membership, by: User) -> None:
    if member.user == by:
        raise Conflict("Ask another admin to change your own role.")
    if member.role == Role.ADMIN:
        # A link that they kept would be a way back in.
        member.user.invitations.filter(project=member.project).delete()
