"""Creating and editing experiments."""

import hashlib
from collections.abc import Mapping
from typing import Any

from experiments import changes
from experiments.counting import inbox
from experiments.definition import Definition, VariantDefinition, payload_text
from experiments.locks import hold_until_commit, writing
from experiments.models import Backfill, Experiment, Project, Results
from experiments.periods import rebalance
from experiments.problems import Conflict, Problem
from experiments.services import lifecycle
from experiments.services.audit import audit, differences
from experiments.services.definitions import describe, reload, store
from experiments.services.revision import Revision, announce, revising
from experiments.shapes import parse

_ANEW = "Duplicate the experiment and change the copy."
_FROZEN = {
    "key": f"apps already use it. {_ANEW}",
    "goal": "traffic has followed it. Add a secondary metric, which is filled in from the start.",
    "activation_event": f"it decides who has been counted. {_ANEW}",
    "layer": f"moving it would put units in two of the layer's experiments. {_ANEW}",
}
_NOTES = {"name", "hypothesis", "conclusion", "owner", "tags", "archived", "variants"}
_AFTER_THE_END = _NOTES | {"metrics", "browser", "pins"}


def create(
    project: Project,
    definition: Definition,
    *,
    actor: str,
    start: bool = False,
    is_holdout: bool = False,
) -> tuple[Experiment, bool]:
    """Also returns whether it is new: sending the same definition again is harmless."""
    text = definition.model_dump_json(include=set(Definition.model_fields))
    fingerprint = hashlib.sha256(text.encode()).hexdigest()
    with writing():
        hold_until_commit(f"project {project.id}")
        experiment = project.experiments.filter(key=definition.key).first()
        if experiment and experiment.fingerprint != fingerprint:
            raise Conflict("a different experiment has this key; choose another", field="key")
        is_new = experiment is None
        if experiment is None:
            experiment = Experiment(project=project, fingerprint=fingerprint, is_holdout=is_holdout)
            store(experiment, definition)
            Results.objects.create(experiment=experiment)
            audit(experiment, actor, "created", "Created the experiment.")
        if start and experiment.status == Experiment.Status.DRAFT:
            lifecycle.start(experiment, actor=actor)
        elif is_new:
            announce(experiment)
    return reload(experiment), is_new


def edit(
    experiment: Experiment, edits: Mapping[str, Any], *, actor: str, version: int | None = None
) -> Experiment:
    """`edits` holds some of a definition's fields. A variant or goal may leave out what stays."""
    with revising(experiment, actor, version) as revision:
        old = describe(revision.experiment)
        new = parse(Definition, _merged(old.model_dump(), edits))
        if revision.experiment.status != Experiment.Status.DRAFT:
            _check_variants(old, new)
        if changed := _apply(revision, old, new):
            revision.record("edited", _summary(changed), changed)
    return revision.experiment


def add_variant(experiment: Experiment, variant: VariantDefinition, *, actor: str) -> Experiment:
    with revising(experiment, actor) as revision:
        current, old = revision.experiment, describe(revision.experiment)
        if variant in old.variants:
            return current
        if any(variant.key == each.key for each in old.variants):
            raise Conflict("a different variant has this key; choose another", field="key")
        if current.ended_at or current.is_holdout:
            raise Conflict(f"This experiment takes no more variants. {_ANEW}")
        variants = [each.model_dump() for each in (*old.variants, variant)]
        _apply(revision, old, parse(Definition, old.model_dump() | {"variants": variants}))
        revision.record("variant_added", f"Added the variant {variant.name}.")
    return revision.experiment


def copy_of(experiment: Experiment) -> Definition:
    """The definition to start a duplicate from. It still needs a key of its own."""
    definition = describe(experiment)
    live = {variant.key for variant in experiment.variants.all() if not variant.retired_at}
    variants = [variant for variant in definition.variants if variant.key in live or len(live) < 2]
    variants.sort(key=lambda variant: variant.key != experiment.control.key)
    pins = {unit: key for unit, key in definition.pins.items() if key in live}
    fresh = {"starts_at": None, "ends_at": None, "conclusion": "", "archived": False}
    return definition.model_copy(update=fresh | {"variants": variants, "pins": pins})


def delete_draft(experiment: Experiment, *, actor: str) -> None:
    with revising(experiment, actor) as revision:
        draft = revision.experiment
        if draft.status != Experiment.Status.DRAFT:
            raise Conflict("Only a draft can be deleted. Stop this experiment, then archive it.")
        audit(draft.project, actor, "deleted", f"Deleted the draft {draft.name}.")
        draft_id = draft.id
        draft.delete()
        changes.publish(draft.project_id, experiment_id=draft_id)


def frozen_fields(experiment: Experiment) -> dict[str, str]:
    """The fields of its definition that can no longer change, each with why and what to do."""
    if experiment.status == Experiment.Status.DRAFT:
        return {}
    allowed, why = set(Definition.model_fields), ""
    if experiment.sealed:
        allowed, why = _NOTES, "because this experiment keeps no facts"
    elif experiment.ended_at:
        allowed, why = _AFTER_THE_END, "after the end"
    elif experiment.is_holdout:
        allowed, why = _NOTES - {"variants"} | {"metrics", "segments"}, "in a holdout"
    frozen = {
        name: f"cannot change {why}. {_ANEW}"
        for name in Definition.model_fields
        if name not in allowed
    }
    return frozen | {
        name: f"cannot change after the start, because {why}" for name, why in _FROZEN.items()
    }


def _merged(old: dict[str, Any], edits: Mapping[str, Any]) -> dict[str, Any]:
    merged = old | dict(edits)
    for name in ("goal", "prior", "thresholds"):
        if isinstance(merged[name], dict):
            merged[name] = old[name] | merged[name]
    if isinstance(merged["variants"], list):
        by_key = {variant["key"]: variant for variant in old["variants"]}
        merged["variants"] = [
            by_key.get(str(each.get("key")), {}) | each if isinstance(each, dict) else each
            for each in merged["variants"]
        ]
    return merged


def _check_variants(old: Definition, new: Definition) -> None:
    payloads = {variant.key: payload_text(variant.payload) for variant in old.variants}
    if {variant.key for variant in new.variants} != set(payloads):
        cure = "Add a variant, or retire one."
        raise Conflict(f"the keys cannot change after the start. {cure}", field="variants")
    for index, variant in enumerate(new.variants):
        if payload_text(variant.payload) != payloads[variant.key]:
            raise Conflict(
                "cannot change after the start, because its results would mix two designs. "
                "Add a variant with the new payload, and retire this one.",
                field=f"variants.{index}.payload",
            )


def _apply(revision: Revision, old: Definition, new: Definition) -> dict[str, list[Any]]:
    experiment = revision.experiment
    changed = differences(old.model_dump(), new.model_dump())
    if not changed:
        return changed
    _check_allowed(experiment, new, set(changed))
    metrics_changed = store(experiment, new)
    if experiment.status == Experiment.Status.DRAFT:
        return changed
    if metrics_changed:
        Backfill.objects.create(experiment=experiment)
    if repinned := set(old.pins) ^ set(new.pins):
        inbox.settle_again(experiment.project_id, repinned)
    if experiment.is_live and _split(old) != _split(new):
        rebalance(experiment)
    return changed


def _check_allowed(experiment: Experiment, new: Definition, changed: set[str]) -> None:
    for name, refusal in frozen_fields(experiment).items():
        if name in changed:
            raise Conflict(refusal, field=name)
    if "key" in changed and experiment.project.experiments.filter(key=new.key).exists():
        raise Conflict("a different experiment has this key; choose another", field="key")
    if new.archived and experiment.is_live:
        raise Problem("stop or ship the experiment first", field="archived")


def _split(definition: Definition) -> dict[str, float | None]:
    is_fixed = definition.mode == "fixed"
    return {variant.key: variant.weight if is_fixed else None for variant in definition.variants}


def _summary(changed: Mapping[str, list[Any]]) -> str:
    if list(changed) == ["traffic"]:
        before, after = (f"{100 * share:g}%" for share in changed["traffic"])
        return f"Changed traffic from {before} to {after}."
    return f"Changed {', '.join(name.replace('_', ' ') for name in changed)}."
