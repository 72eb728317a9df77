"""Start, pause, stop, ship and retire. Asking twice for the same thing is harmless."""

from django.utils import timezone

from experiments import clock
from experiments.locks import hold_until_commit
from experiments.models import Experiment, Variant
from experiments.periods import rebalance
from experiments.problems import Conflict, NotFound, Problem
from experiments.results.analysis import analyse
from experiments.services.definitions import describe
from experiments.services.revision import Revision, revising

Status = Experiment.Status

_ROUNDING = 1e-9


def start(experiment: Experiment, *, actor: str) -> Experiment:
    """Starts a draft, or resumes a paused experiment."""
    with revising(experiment, actor) as revision:
        current = revision.experiment
        _require(current, "start", Status.DRAFT, Status.PAUSED, Status.RUNNING)
        if current.status == Status.PAUSED:
            current.pauses[-1][1] = clock.now()
            revision.record("resumed", "Resumed the experiment.")
        elif current.status == Status.DRAFT:
            _launch(current)
            revision.record("started", "Started the experiment.")
        current.status = Status.RUNNING
    return revision.experiment


def pause(experiment: Experiment, *, actor: str) -> Experiment:
    with revising(experiment, actor) as revision:
        current = revision.experiment
        _require(current, "pause", *Experiment.LIVE)
        _refuse_for_holdout(current)
        if current.status == Status.RUNNING:
            current.status = Status.PAUSED
            current.pauses.append([clock.now(), None])
            revision.record("paused", "Paused the experiment.")
    return revision.experiment


def stop(experiment: Experiment, *, actor: str) -> Experiment:
    with revising(experiment, actor) as revision:
        current = revision.experiment
        _require(current, "stop", *Experiment.LIVE, Status.STOPPED)
        if current.status != Status.STOPPED:
            _decide(revision, "stop")
            current.status = Status.STOPPED
            revision.record("stopped", "Stopped the experiment.")
    return revision.experiment


def ship(experiment: Experiment, variant_key: str, *, actor: str) -> Experiment:
    """Serves one variant to everybody. Shipping another one later rolls it back."""
    with revising(experiment, actor) as revision:
        current = revision.experiment
        _require(current, "ship", *Experiment.LIVE, Status.STOPPED, Status.SHIPPED)
        _refuse_for_holdout(current)
        variant = _variant(current, variant_key, Problem)
        if variant.retired_at:
            raise Conflict(f"{variant.key!r} was retired; ship a live one", field="variant")
        if current.shipped_variant_id != variant.id:
            _decide(revision, "ship", variant.key)
            current.status, current.shipped_variant = Status.SHIPPED, variant
            revision.record("shipped", f"Shipped {variant.name}.")
    return revision.experiment


def retire(experiment: Experiment, variant_key: str, *, actor: str, why: str = "") -> Experiment:
    """Its units keep counting for it until their windows close, and see the control."""
    with revising(experiment, actor) as revision:
        current = revision.experiment
        variant = _variant(current, variant_key, NotFound)
        if not variant.retired_at:
            _require(current, "retire a variant of", *Experiment.LIVE)
            _refuse_for_holdout(current)
            if variant.is_control:
                raise Conflict("the control cannot be retired; ship another", field="variant")
            variant.retired_at = timezone.now()
            variant.save()
            rebalance(current)
            revision.record("variant_retired", f"Retired the variant {variant.name}{why}.")
    return revision.experiment


def _launch(experiment: Experiment) -> None:
    now = timezone.now()
    if experiment.ends_at and experiment.ends_at <= now:
        raise Conflict("has passed; move it, or clear it", field="ends_at")
    if experiment.layer_id:
        hold_until_commit(f"layer {experiment.layer_id}")
        experiment.layer_start = _free_range(experiment)
    # A holdout covers only what starts under it, so that nobody who is enrolled gets held out.
    holdouts = experiment.project.experiments.filter(is_holdout=True, status=Status.RUNNING)
    experiment.holdout = holdouts.first()
    experiment.started_at, experiment.archived = now, False
    rebalance(experiment)


def _free_range(experiment: Experiment) -> float:
    live = Experiment.objects.filter(layer=experiment.layer_id, status__in=Experiment.LIVE)
    start = widest = 0.0
    for taken, share in [
        *live.order_by("layer_start").values_list("layer_start", "layer_share"),
        (1, 0),
    ]:
        if taken - start >= experiment.layer_share - _ROUNDING:
            return start
        start, widest = taken + share, max(widest, taken - start)
    raise Conflict(
        f"has room for {widest:.0%} at most; take a smaller share, or end another experiment in it",
        field="layer",
    )


def _decide(revision: Revision, action: str, variant_key: str = "") -> None:
    experiment = revision.experiment
    experiment.decisions.create(
        action=action,
        variant=variant_key,
        actor=revision.actor,
        settings=describe(experiment).model_dump_json(),
        results=analyse(experiment).document.model_dump_json(),
    )
    experiment.ended_at = experiment.ended_at or timezone.now()


def _require(experiment: Experiment, verb: str, *statuses: str) -> None:
    if experiment.status not in statuses:
        state = "a draft" if experiment.status == Status.DRAFT else experiment.status
        cure = "Duplicate it to run it again." if experiment.ended_at else "Start it first."
        raise Conflict(f"Cannot {verb} an experiment that is {state}. {cure}")


def _refuse_for_holdout(experiment: Experiment) -> None:
    if experiment.is_holdout:
        raise Conflict("A holdout can only be stopped.")


def _variant(experiment: Experiment, key: str, refusal: type[Problem]) -> Variant:
    variants = {variant.key: variant for variant in experiment.variants.all()}
    if key not in variants:
        raise refusal(f"must be one of {', '.join(variants)}", field="variant")
    return variants[key]
