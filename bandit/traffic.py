"""The next period's weights, and when a new period is worth opening."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bandit.arrays import Flags, Floats, Mode, numbers, per_variant, require_between
from bandit.counts import Counts
from bandit.posterior import Posterior

FLOOR = 0.005  # shared by all live variants, so that none is ever out of the running
WARM_UP_CONVERSIONS = 10  # per live variant, counted over all of them
CHALLENGE = {"earn": 0.1, "learn": 0.5}  # the share of draws that go to a second choice
SCEPTICISM = 50.0  # made-up conversions per variant at the common rate: lifts of about 14%
SHARPNESS = 2.5  # the posterior's variance is divided by this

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


def adaptive_split(shares: Floats, live: Flags, warming: Flags) -> Floats:
    """Give each warming variant an even share, each other the floor, and the rest by `shares`."""
    even = 1 / live.sum()
    weights: Floats = np.where(warming, even, FLOOR * even * live)
    weights += shares * (1 - weights.sum())
    weights /= weights.sum()
    return weights


def thompson(mode: Mode, posterior: Posterior, among: Flags, sign: float, risk: float) -> Floats:
    """Each variant's chance of being drawn from `among` those marked.

    `earn` stops challenging its leader once shipping it is within `risk`. Without that small
    share, it would settle just short of ever being able to say so.
    """
    if among.sum() <= 1:
        return among.astype(np.float64)
    ranking = posterior.rank(among, sign)
    shares = ranking.chances
    if mode == "earn":
        shares = reshaped(posterior, among).rank(among, sign).chances
        if ranking.risk < risk:
            return shares
    second = np.zeros(len(among))
    second[among] = second_choice(ranking.chances[among])
    return shares + CHALLENGE[mode] * (second - shares)


def reshaped(posterior: Posterior, among: Flags) -> Posterior:
    """The posterior that `earn` samples from: slower to believe a gap, then quicker to act on it.

    Plain Thompson sampling chases early luck, because its priors do not know that variants are
    usually alike, and later goes on testing what it already knows. Mending only the second would
    make the worst runs worse.
    """
    hits, misses = posterior.alpha[among].sum(), posterior.beta[among].sum()
    pull = SCEPTICISM / min(hits, misses)
    return replace(
        posterior,
        alpha=SHARPNESS * (posterior.alpha + pull * hits),
        beta=SHARPNESS * (posterior.beta + pull * misses),
    )


def second_choice(chances: Floats) -> Floats:
    """Top-two sampling's challenger: draw the best, then draw again until it is another."""
    chances = chances + 1e-12  # below the integrals' error, rivals are alike
    others = 1 - np.eye(len(chances))
    second: Floats = chances * (chances / (chances @ others) @ others)
    second /= second.sum()
    return second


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
