"""The next period's weights, and when a new period is worth opening."""

import numpy as np
from numpy.typing import ArrayLike

from bandit.arrays import Flags, Floats, Mode, numbers, per_variant, require_between
from bandit.counts import Counts

FLOOR = 0.01  # shared by all live variants, so that none is ever out of the running
WARM_UP_CONVERSIONS = 10  # per live variant, counted over all of them
LEADER_SHARE = 0.5

MIN_PERIOD_UNITS = 50
MIN_PERIOD_SHARE = 0.02  # of all units so far, so periods grow with the logarithm of traffic
MIN_SHIFT = 0.015  # Hellinger distance: about 50/50 to 52/48, or 99/1 to 98.5/1.5


def fixed_split(weights: ArrayLike | None, live: Flags) -> Floats:
    shares = live * (1.0 if weights is None else per_variant("fixed_weights", weights, len(live)))
    if not shares.any():
        raise ValueError("fixed_weights give no traffic to any live variant")
    split: Floats = shares / shares.sum()
    return split


def warming_up(counts: Counts, live: Flags, min_units: float) -> Flags:
    """The live variants that keep an even share for now: all at first, later only newcomers."""
    short: Flags = live & (counts.units.sum(axis=0) < max(min_units, 1))
    if counts.conversions.sum() < WARM_UP_CONVERSIONS * live.sum():
        return live
    if short.any():
        founders = counts.units[counts.units.any(axis=1).argmax()] > 0
        if (short & founders).any():
            return live
    return short


def adaptive_split(
    mode: Mode, chances: Floats, live: Flags, warming: Flags, steered: Flags
) -> Floats:
    """Give each warming variant an even share, and the steered ones the rest by their `chances`.

    A live variant that is neither, because it harms a guardrail, is left with the floor.
    """
    even = 1 / live.sum()
    weights: Floats = np.where(warming, even, FLOOR * even * live)
    if steered.any():
        shares = chances[steered] if mode == "earn" else top_two(chances[steered])
        weights[steered] += shares * (1 - weights.sum())
    weights /= weights.sum()
    return weights


def top_two(chances: Floats) -> Floats:
    """Top-two Thompson sampling: draw the best, and half the time draw again until it differs."""
    if len(chances) == 1:
        return chances
    chances = chances + 1e-12  # below the integrals' error, rivals are alike
    odds = chances / (chances.sum() - chances)
    second = chances * (odds @ (1 - np.eye(len(odds))))
    shares: Floats = LEADER_SHARE * chances + (1 - LEADER_SHARE) * second / second.sum()
    return shares


def should_open_period(
    current: ArrayLike, proposed: ArrayLike, *, period_units: float, total_units: float
) -> bool:
    """Whether to publish `proposed` weights as a new period, in place of the `current` ones.

    Yes at once when a variant starts or stops getting traffic. Otherwise the weights must have
    moved, and the current period must hold 50 units and 2% of `total_units`, which includes its
    own. That allows at most 350 periods for a million units and 700 for a billion.
    """
    old, new = numbers("current", current), numbers("proposed", proposed)
    require_between("period_units", period_units, 0, inclusive=True)
    require_between("total_units", total_units, 0, inclusive=True)
    if old.shape != new.shape or ((old > 0) != (new > 0)).any():
        return True
    if period_units < max(MIN_PERIOD_UNITS, MIN_PERIOD_SHARE * total_units):
        return False
    return bool(np.square(np.sqrt(old) - np.sqrt(new)).sum() / 2 > MIN_SHIFT**2)
