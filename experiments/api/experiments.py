"""Create, read, edit and steer experiments."""

from datetime import datetime
from typing import Any, Literal, cast

from django.http import HttpResponse
from ninja import Query, Router, Status
from pydantic import BaseModel, Field, create_model

from experiments.api.auth import MANAGE, READ, KeyRequest, actor_of, experiment_of, project_of
from experiments.api.paging import Page, Paging, page
from experiments.definition import Definition, VariantDefinition
from experiments.models import Decision, Experiment
from experiments.results.document import ResultsDocument
from experiments.results.reading import current_results
from experiments.services import editing, lifecycle
from experiments.services.definitions import describe, with_parts
from experiments.shapes import Key, Shape

router = Router(tags=["Experiments"], auth=MANAGE)

StatusName = Literal["draft", "running", "paused", "stopped", "shipped"]


class Creation(Definition):
    start: bool = False


class Shipment(Shape):
    variant: Key


class Versioned(Shape):
    version: int | None = Field(None, description="Refuse the edit unless this is the latest.")


# Checked once merged with what stays, since a goal or a variant may be given in part.
_editable: dict[str, Any] = dict.fromkeys(Definition.model_fields, (Any, None))
Edits = create_model("Edits", __base__=Versioned, **_editable)


class StoredExperiment(Definition):
    status: StatusName
    version: int
    control: str
    retired: list[str]
    shipped_variant: str | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class StoredDecision(BaseModel):
    action: Literal["stop", "ship"]
    variant: str | None
    actor: str
    at: datetime
    settings: Definition
    results: ResultsDocument


def stored(experiment: Experiment) -> StoredExperiment:
    return StoredExperiment.model_construct(
        **dict(describe(experiment)),
        status=cast(StatusName, experiment.status),
        version=experiment.version,
        control=experiment.control.key,
        retired=[variant.key for variant in experiment.variants.all() if variant.retired_at],
        shipped_variant=experiment.shipped_variant.key if experiment.shipped_variant else None,
        created_at=experiment.created_at,
        started_at=experiment.started_at,
        ended_at=experiment.ended_at,
    )


@router.post("/experiments", response={201: StoredExperiment, 200: StoredExperiment})
def create_experiment(request: KeyRequest, body: Creation) -> Status[StoredExperiment]:
    """Sending the same creation again returns the first one, with status 200."""
    experiment, is_new = editing.create(
        project_of(request), body, actor=actor_of(request), start=body.start
    )
    return Status(201 if is_new else 200, stored(experiment))


@router.get("/experiments", response=Page[StoredExperiment], auth=READ)
def list_experiments(
    request: KeyRequest, paging: Query[Paging], status: StatusName | None = None
) -> dict[str, Any]:
    """Oldest first."""
    experiments = project_of(request).experiments.filter(is_holdout=False).order_by("id")
    if status:
        experiments = experiments.filter(status=status)
    return page(with_parts(experiments), paging, stored)


@router.get("/experiments/{key}", response=StoredExperiment, auth=READ)
def get_experiment(request: KeyRequest, key: str) -> StoredExperiment:
    return stored(experiment_of(request, key))


@router.patch("/experiments/{key}", response=StoredExperiment)
def edit_experiment(request: KeyRequest, key: str, body: Edits) -> StoredExperiment:
    """Takes any fields of a creation. Keys, payloads, the goal, the activation event and the layer
    are frozen after the start."""
    edits = Versioned.model_dump(body, exclude_unset=True)
    version = edits.pop("version", None)
    experiment = experiment_of(request, key)
    return stored(editing.edit(experiment, edits, actor=actor_of(request), version=version))


@router.delete("/experiments/{key}", response={204: None})
def delete_draft(request: KeyRequest, key: str) -> Status[None]:
    editing.delete_draft(experiment_of(request, key), actor=actor_of(request))
    return Status(204, None)


@router.post("/experiments/{key}/start", response=StoredExperiment)
def start(request: KeyRequest, key: str) -> StoredExperiment:
    """Starts a draft, or resumes after a pause."""
    return stored(lifecycle.start(experiment_of(request, key), actor=actor_of(request)))


@router.post("/experiments/{key}/pause", response=StoredExperiment)
def pause(request: KeyRequest, key: str) -> StoredExperiment:
    """Everybody sees the control until it resumes."""
    return stored(lifecycle.pause(experiment_of(request, key), actor=actor_of(request)))


@router.post("/experiments/{key}/stop", response=StoredExperiment)
def stop(request: KeyRequest, key: str) -> StoredExperiment:
    """Everybody sees the control for good."""
    return stored(lifecycle.stop(experiment_of(request, key), actor=actor_of(request)))


@router.post("/experiments/{key}/ship", response=StoredExperiment)
def ship(request: KeyRequest, key: str, body: Shipment) -> StoredExperiment:
    """Everybody sees this variant."""
    experiment = experiment_of(request, key)
    return stored(lifecycle.ship(experiment, body.variant, actor=actor_of(request)))


@router.post("/experiments/{key}/variants", response={201: StoredExperiment})
def add_variant(request: KeyRequest, key: str, body: VariantDefinition) -> Status[StoredExperiment]:
    experiment = editing.add_variant(experiment_of(request, key), body, actor=actor_of(request))
    return Status(201, stored(experiment))


@router.post("/experiments/{key}/variants/{variant}/retire", response=StoredExperiment)
def retire_variant(request: KeyRequest, key: str, variant: str) -> StoredExperiment:
    """Its units see the control from now on, and keep their data."""
    return stored(lifecycle.retire(experiment_of(request, key), variant, actor=actor_of(request)))


@router.get("/experiments/{key}/results", response=ResultsDocument, auth=READ, tags=["Results"])
def get_results(request: KeyRequest, key: str) -> HttpResponse:
    document = current_results(experiment_of(request, key))
    return HttpResponse(document.model_dump_json(), content_type="application/json")


@router.get(
    "/experiments/{key}/decisions", response=Page[StoredDecision], auth=READ, tags=["Results"]
)
def list_decisions(request: KeyRequest, key: str, paging: Query[Paging]) -> dict[str, Any]:
    """Each stop and ship, with the settings and the results as they stood."""
    return page(experiment_of(request, key).decisions.all(), paging, _stored_decision)


def _stored_decision(decision: Decision) -> StoredDecision:
    return StoredDecision.model_validate(
        {
            "action": decision.action,
            "variant": decision.variant or None,
            "actor": decision.actor,
            "at": decision.at,
            "settings": Definition.model_validate_json(decision.settings),
            "results": ResultsDocument.model_validate_json(decision.results),
        }
    )
