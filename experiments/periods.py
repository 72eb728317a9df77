from collections.abc import Mapping

from experiments.models import Experiment, Variant


def open_period(experiment: Experiment, weights: Mapping[str, float]) -> None:
    """Call with the experiment's row locked, then publish the change."""
    number = experiment.period.number + 1 if experiment.period else 1
    total = sum(weights.values())
    shares = {key: weight / total for key, weight in weights.items()}
    experiment.period = experiment.periods.create(number=number, weights=shares)
    experiment.save(update_fields=["period"])


def rebalance(experiment: Experiment) -> None:
    """Opens a period for the variants that are live now, without waiting for an analysis."""
    live = list(Variant.objects.filter(experiment=experiment, retired_at=None))
    if experiment.mode == "fixed":
        open_period(experiment, {variant.key: variant.weight for variant in live})
        return
    previous = experiment.period.weights if experiment.period else {}
    kept = [previous[variant.key] for variant in live if variant.key in previous]
    even_share = sum(kept) / len(kept) if kept else 1
    open_period(experiment, {each.key: previous.get(each.key, even_share) for each in live})
