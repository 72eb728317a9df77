"""Checks on the data behind a verdict."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bandit.arrays import TINY, Flags, Floats, Mode, table
from bandit.counts import Counts
from bandit.posterior import Posterior
from bandit.priors import UNIFORM, Prior
from bandit.sequential import MAX_LOG
from bandit.traffic import WARM_UP_CONVERSIONS

# Log odds by which a variant's share might be off. A gap under half of the smallest, such as
# 50.1% of an even pair's units, never raises the alarm, however many units there are.
TILTS = np.array([-0.5, -0.1, -0.05, -0.012, 0.012, 0.05, 0.1, 0.5])
SAMPLE_RATIO_ALARM = 200.0
DATA_ALONE = Prior(1e-6, 1e-6)


@dataclass(frozen=True, eq=False)
class SampleRatio:
    """Units per variant against what the weights should have given.

    With sound randomisation `failed` is ever true in at most one experiment in 200.
    `variant` is the one that is furthest off.
    """

    failed: bool
    e_value: float
    variant: int
    observed: Floats
    expected: Floats


@dataclass(frozen=True)
class Health:
    """What to warn about.

    sample_ratio     None when the periods' weights were not given
    late_share       of the closed units that converted at all, the share that did so too late
    many_late        that share is large: the window is probably too short
    late_differs     it differs between variants
    speed_differs    some variants convert sooner, so estimates and traffic use closed windows only
    enrolled_blind   most units were enrolled before outcomes could steer them; needs `days`
    prior_sensitive  another variant would lead under a uniform prior, or on the data alone
    """

    sample_ratio: SampleRatio | None
    late_share: float
    many_late: bool
    late_differs: bool
    speed_differs: bool
    enrolled_blind: bool
    prior_sensitive: bool


def sample_ratio(units: ArrayLike, period_weights: ArrayLike) -> SampleRatio:
    """Test the units of each period against that period's weights, safely at every look.

    The e-value averages, over variants and `TILTS`, the likelihood ratio of "this variant's odds
    of being drawn are off by that much".
    """
    drawn = table("units", units)
    weights = table("period_weights", period_weights, drawn.shape)
    by_period, weight_sums = drawn.sum(axis=1), weights.sum(axis=1)
    if by_period[weight_sums == 0].any():
        raise ValueError("period_weights are all 0 in a period that has units")
    weights = weights / (weight_sums[:, None] + TINY)
    observed = drawn.sum(axis=0)
    normalisers = by_period @ np.log1p(np.multiply.outer(np.expm1(TILTS), weights))
    log_ratios = np.multiply.outer(TILTS, observed) - normalisers
    e_value = float(np.exp(np.minimum(log_ratios, MAX_LOG)).mean())
    worst = int(log_ratios.max(axis=0).argmax())
    return SampleRatio(e_value >= SAMPLE_RATIO_ALARM, e_value, worst, observed, by_period @ weights)


def enrolled_blind(counts: Counts, mode: Mode, min_units: float) -> bool:
    """Whether the opening split took most of the units, and far more than warming up needs."""
    variants = counts.units.shape[1]
    would_steer = mode == "earn" or (mode == "learn" and variants > 2)
    if not (would_steer and counts.units.any()):
        return False
    first = counts.units.any(axis=1).argmax()
    return bool(
        counts.units[first].sum() > max(counts.units.sum() / 2, 4 * min_units * variants)
        and counts.conversions[first].sum() > 4 * WARM_UP_CONVERSIONS * variants
    )


def prior_decides(posterior: Posterior, prior: Prior, live: Flags, sign: float) -> bool:
    """Whether the best posterior mean would be another variant's under a neutral prior."""
    hits, misses = posterior.alpha - prior.alpha, posterior.beta - prior.beta
    seen = live & (hits + misses > 0)
    hits, misses = hits[seen], misses[seen]
    if not hits.any():
        return False
    leader = (sign * posterior.mean[seen]).argmax()
    for other in (UNIFORM, DATA_ALONE):
        merit = sign * (hits + other.alpha) / (hits + misses + other.alpha + other.beta)
        if merit.max() - merit[leader] > 1e-12:
            return True
    return False
