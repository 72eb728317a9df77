"""API keys. Only a hash is stored: a key has 256 random bits, so a fast one is enough."""

import hashlib
import secrets
from collections.abc import Collection

from django.utils import timezone

from experiments import changes
from experiments.locks import writing
from experiments.models import ApiKey, Project, Scope
from experiments.problems import Forbidden, Problem
from experiments.services.audit import audit

MISSING_KEY = "Send an API key in the header `Authorization: Bearer KEY`."
WRONG_KEY = (
    "This API key is unknown or revoked. Make one on the keys page or with `oddson create_key`."
)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def wrong_scope(scope: str, needed: Collection[str]) -> Forbidden:
    return Forbidden(
        f"This key has the scope {scope}. Use one with the scope {' or '.join(needed)}."
    )


def create_key(project: Project, scope: str, *, actor: str, name: str = "") -> tuple[ApiKey, str]:
    """Returns the secret too, this once."""
    if scope not in Scope.values:
        raise Problem(f"must be one of {', '.join(Scope.values)}", field="scope")
    prefix = f"odd_{scope}_"
    secret = prefix + secrets.token_hex(32)
    with writing():
        key = project.keys.create(
            name=name or scope, scope=scope, digest=digest(secret), hint=secret[: len(prefix) + 4]
        )
        audit(project, actor, "key_created", f"Created the {scope} {key}.")
        changes.publish(project.id)
    return key, secret


def revoke_key(key: ApiKey, *, actor: str) -> None:
    with writing():
        if ApiKey.objects.filter(id=key.id, revoked_at=None).update(revoked_at=timezone.now()):
            audit(key.project, actor, "key_revoked", f"Revoked the {key}.")
            changes.publish(key.project_id)


def find_key(secret: str) -> ApiKey | None:
    live = ApiKey.objects.filter(revoked_at=None).select_related("project")
    return live.filter(digest=digest(secret)).first()
