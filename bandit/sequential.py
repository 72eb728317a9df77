"""Tests that stay valid however often they are looked at.

Evidence is an e-value: where there is no difference, the chance that it ever reaches 1 / a is at
most a (Ville's inequality). Comparisons are made within periods, so drift cannot add to it.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from bandit.arrays import TINY, Floats
from bandit.counts import Sums

PRECISION = 25.0  # the mixture expects relative differences of about 1 / sqrt(PRECISION)
MAX_LOG = 200.0  # e-values are cut off here, to stay finite


class Score(NamedTuple):
    """One variant against each of the others: observed minus expected, and its variance.

    `gap` is the difference between their means, averaged over the periods that they shared.
    """

    excess: Floats
    variance: Floats
    gap: Floats

    @property
    def z(self) -> Floats:
        return self.excess / np.sqrt(self.variance + 1e-12)

    def e_values(self, sign: float) -> Floats:
        """Evidence that the variant is higher (`sign` 1) or lower (-1): a half-normal mixture."""
        spread = self.variance + PRECISION
        z = sign * self.excess / np.sqrt(spread)
        log_e = 0.5 * (np.log(4 * PRECISION / spread) + z * z) + log_ndtr(z)
        e_values: Floats = np.exp(np.minimum(log_e, MAX_LOG))
        return e_values


def score(sums: Sums, variant: int) -> Score:
    """Compare `variant` with every other, period by period. Its own entry is zero.

    The variance is the larger of two: that of shuffling the pair's units, which is exact for
    identical variants, and the sum of the squared steps really taken, which holds when spreads
    differ or a variant with little traffic gets lucky.
    """
    size, total, squares = sums
    own_size, own_total, own_squares = (column[:, variant, None] for column in sums)
    pair = size + own_size + TINY
    share = own_size / pair
    rest = size / pair
    mean = (total + own_total) / pair
    own_scatter = own_squares - mean * (2 * own_total - own_size * mean)
    scatter = squares - mean * (2 * total - size * mean)

    excess = (own_total * rest - total * share).sum(axis=0)
    shuffled = share * rest * (own_scatter + scatter) * pair / np.maximum(pair - 1, 1)
    stepped = rest * rest * own_scatter + share * share * scatter
    variance = np.maximum(np.maximum(shuffled.sum(axis=0), stepped.sum(axis=0)), 0)
    excess[variant] = variance[variant] = 0
    unit = 1.0 if total is squares else dispersion(sums)
    return Score(excess / unit, variance / unit**2, excess / (own_size[:, 0] @ rest + 1e-12))


def dispersion(sums: Sums) -> float:
    """Variance over mean: dividing by it frees a score from the currency that it is in."""
    size = float(sums.size.sum()) + TINY
    mean, magnitude = float(sums.total.sum()) / size, float(np.abs(sums.total).sum()) / size
    if not magnitude:
        return 1.0
    return max(float(sums.squares.sum()) / size - mean**2, 1e-4 * magnitude**2) / magnitude


def boundary(variance: Floats, e_value: float) -> Floats:
    """How many standard errors a score with this variance needs to reach `e_value`."""
    ratio = np.maximum(variance, 1e-9) / PRECISION
    return np.sqrt((1 + 1 / ratio) * (2 * math.log(e_value / 2) + np.log1p(ratio)))
