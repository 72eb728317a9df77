"""Between a `Definition` and the rows that store it."""

import json
from typing import Any

from django.db.models import QuerySet

from experiments.definition import (
    Definition,
    GuardrailDefinition,
    MetricDefinition,
    VariantDefinition,
    payload_text,
)
from experiments.models import Experiment, Layer, Metric, Project, Variant
from experiments.problems import NotFound, Problem

# Stored under the same name and in the same form.
_PLAIN = {
    "key", "name", "hypothesis", "mode", "prior", "thresholds", "min_units", "min_days", "traffic",
    "audience", "browser", "segments", "pins", "starts_at", "ends_at", "at_end", "owner", "tags",
    "conclusion", "archived",
}  # fmt: skip


def with_parts(experiments: QuerySet[Experiment]) -> QuerySet[Experiment]:
    """Loads all that `describe` and the analysis read, in three queries."""
    related = experiments.select_related("project", "layer", "period", "shipped_variant")
    return related.prefetch_related("variants", "metrics")


def reload(experiment: Experiment) -> Experiment:
    return with_parts(Experiment.objects.all()).get(id=experiment.id)


def find_experiment(project: Project, key: str) -> Experiment:
    found = None if "\0" in key else with_parts(project.experiments.filter(key=key)).first()
    if found is None:
        raise NotFound(f"this project has no experiment {key!r}", field="experiment")
    return found


def describe(experiment: Experiment) -> Definition:
    """Variants come in their order of display, in which the control need not be first."""

    def metrics(role: str, shape: type[MetricDefinition]) -> list[dict[str, Any]]:
        chosen = (metric for metric in experiment.metrics.all() if metric.role == role)
        return [{name: getattr(each, name) for name in shape.model_fields} for each in chosen]

    layer = experiment.layer and {"key": experiment.layer.key, "share": experiment.layer_share}
    return Definition.model_validate(
        {name: getattr(experiment, name) for name in _PLAIN}
        | {
            "variants": [_describe_variant(variant) for variant in experiment.variants.all()],
            "goal": metrics(Metric.Role.GOAL, MetricDefinition)[0],
            "metrics": metrics(Metric.Role.SECONDARY, MetricDefinition),
            "guardrails": metrics(Metric.Role.GUARDRAIL, GuardrailDefinition),
            "layer": layer,
            "activation_event": experiment.activation_event or None,
            "ship_on": experiment.ship_on or None,
        }
    )


def store(experiment: Experiment, definition: Definition) -> bool:
    """Call in a transaction. Returns whether the set of metrics to count changed."""
    _check(definition)
    for name, value in definition.model_dump(include=_PLAIN).items():
        setattr(experiment, name, value)
    experiment.activation_event = definition.activation_event or ""
    experiment.ship_on = definition.ship_on or ""
    experiment.layer, experiment.layer_share = None, 1
    if layer := definition.layer:
        experiment.layer = Layer.objects.get_or_create(project=experiment.project, key=layer.key)[0]
        experiment.layer_share = layer.share
    experiment.save()
    _store_variants(experiment, definition.variants)
    return _store_metrics(experiment, definition)


def _check(definition: Definition) -> None:
    keys = [variant.key for variant in definition.variants]
    for unit, key in definition.pins.items():
        if key not in keys:
            raise Problem(f"{unit!r} is pinned to {key!r}, which is not a variant", field="pins")
    starts_at, ends_at = definition.starts_at, definition.ends_at
    if starts_at and ends_at and ends_at <= starts_at:
        raise Problem("must be after the start", field="ends_at")


def _describe_variant(variant: Variant) -> dict[str, Any]:
    fields = {name: getattr(variant, name) for name in VariantDefinition.model_fields}
    return fields | {"payload": json.loads(variant.payload)}


def _store_variants(experiment: Experiment, definitions: list[VariantDefinition]) -> None:
    stored = {variant.key: variant for variant in Variant.objects.filter(experiment=experiment)}
    is_draft = experiment.status == Experiment.Status.DRAFT
    next_number = len(stored)
    for position, definition in enumerate(definitions):
        variant = stored.pop(definition.key, None) or Variant(
            experiment=experiment, key=definition.key
        )
        if is_draft:
            variant.number, variant.is_control = position, position == 0
        elif variant.pk is None:
            variant.number, next_number = next_number, next_number + 1
        variant.name, variant.description = definition.name, definition.description
        variant.payload, variant.weight = payload_text(definition.payload), definition.weight
        variant.position = position
        variant.save()
    for dropped in stored.values():
        dropped.delete()


def _store_metrics(experiment: Experiment, definition: Definition) -> bool:
    stored = list(Metric.objects.filter(experiment=experiment))
    wanted = [
        (Metric.Role.GOAL, definition.goal),
        *((Metric.Role.SECONDARY, metric) for metric in definition.metrics),
        *((Metric.Role.GUARDRAIL, metric) for metric in definition.guardrails),
    ]
    added = False
    for role, metric in wanted:
        fields = metric.model_dump(include=set(MetricDefinition.model_fields)) | {"role": role}
        same = (
            each for each in stored if all(getattr(each, name) == fields[name] for name in fields)
        )
        row = next(same, None) or Metric(experiment=experiment, **fields)
        if row.pk is None:
            added = True
        else:
            stored.remove(row)
        row.auto_retire = isinstance(metric, GuardrailDefinition) and metric.auto_retire
        row.save()
    for dropped in stored:
        dropped.delete()
    return added or bool(stored)
