"""The key's own project: settings, keys, holdout, audit log and erasure."""

from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status
from pydantic import ConfigDict

from experiments.api.auth import ADMIN, MANAGE, READ, KeyRequest, actor_of, project_of
from experiments.api.experiments import StoredExperiment, stored
from experiments.api.paging import Page, Paging, page
from experiments.counting.erasure import Erased
from experiments.models import ApiKey, AuditEntry, Project, Scope
from experiments.problems import NotFound
from experiments.services import holdout, keys, projects
from experiments.shapes import Label, Shape

router = Router(tags=["Project"], auth=ADMIN)


class StoredProject(Schema):
    key: str
    name: str
    time_zone: str
    origins: list[str]
    retention_days: int | None


class NewKey(Shape):
    scope: Scope
    name: Label = ""


class StoredKey(Schema):
    id: int
    name: str
    scope: str
    hint: str
    created_at: datetime
    last_used_at: datetime | None
    revoked_at: datetime | None


class CreatedKey(StoredKey):
    key: str


class StoredAuditEntry(Schema):
    at: datetime
    actor: str
    action: str
    experiment: str | None
    summary: str
    changes: dict[str, Any]

    @staticmethod
    def resolve_experiment(entry: AuditEntry) -> str | None:
        return entry.experiment.key if entry.experiment else None


class ErasureRequest(projects.Subject):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class ErasureReceipt(Schema):
    ids: list[str]
    assignments: int
    events: int


@router.get("/project", response=StoredProject, auth=READ)
def get_project(request: KeyRequest) -> Project:
    return project_of(request)


@router.patch("/project", response=StoredProject)
def edit_project(request: KeyRequest, body: projects.ProjectSettings) -> Project:
    edits = body.model_dump(exclude_unset=True)
    return projects.edit_project(project_of(request), edits, actor=actor_of(request))


@router.get("/keys", response=Page[StoredKey])
def list_keys(request: KeyRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(project_of(request).keys.order_by("id"), paging, lambda key: key)


@router.post("/keys", response={201: CreatedKey})
def create_key(request: KeyRequest, body: NewKey) -> Status[dict[str, Any]]:
    """The key itself is shown this once."""
    key, secret = keys.create_key(
        project_of(request), body.scope.value, name=body.name, actor=actor_of(request)
    )
    return Status(201, StoredKey.from_orm(key).model_dump() | {"key": secret})


@router.delete("/keys/{id}", response={204: None})
def revoke_key(request: KeyRequest, id: int) -> Status[None]:
    key = ApiKey.objects.filter(project=project_of(request), id=id).first()
    if key is None:
        raise NotFound("this project has no such key", field="id")
    keys.revoke_key(key, actor=actor_of(request))
    return Status(204, None)


@router.post("/holdout", response={201: StoredExperiment}, auth=MANAGE)
def start_holdout(request: KeyRequest, body: holdout.HoldoutDefinition) -> Status[StoredExperiment]:
    """It covers the experiments that start from now on. Read and stop it by its key, like them."""
    experiment = holdout.start_holdout(project_of(request), body, actor=actor_of(request))
    return Status(201, stored(experiment))


@router.get("/holdout", response=StoredExperiment, auth=READ)
def get_holdout(request: KeyRequest) -> StoredExperiment:
    """The latest one."""
    for experiment in holdout.holdouts(project_of(request)):
        return stored(experiment)
    raise NotFound("This project has never had a holdout.")


@router.get("/audit", response=Page[StoredAuditEntry])
def list_audit_entries(request: KeyRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Newest first."""
    entries = project_of(request).audit.select_related("experiment").order_by("-id")
    return page(entries, paging, lambda entry: entry)


@router.post("/erase", response=ErasureReceipt)
def erase(request: KeyRequest, body: ErasureRequest) -> Erased:
    """Removes one person's facts under every linked id, and takes them out of the results."""
    return projects.erase(project_of(request), body.unit, actor=actor_of(request))
