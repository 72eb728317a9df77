"""Take each period's base rate out of the counts.

The model is mean[t, k] = base[t] * theta[k]. A period tells variants apart only by how its
outcomes are shared among them, so theta is fitted to those shares and `base` takes up the rest:
sales, weekends, and young cohorts whose conversions are still to come.
"""

from typing import NamedTuple

import numpy as np

from bandit.arrays import TINY, Flags, Floats

ANCHOR = 0.25  # made-up outcomes per variant, shared evenly, which keep every theta finite
TOLERANCE = 1e-3  # Newton's method doubles its digits, so a step this small leaves about 1e-6
MAX_STEPS = 50


class Adjusted(NamedTuple):
    """What each variant's data would be worth, had it all come from one average period."""

    units: Floats
    total: Floats
    base: Floats


def adjust(units: Floats, total: Floats) -> Adjusted:
    """Adjust variants that are linked by shared periods. `total` counts outcomes of size one."""
    enrolled, outcomes = units.sum(axis=0), total.sum(axis=0)
    by_period = total.sum(axis=1)
    if min(units.shape) <= 1 or not by_period.any():
        return Adjusted(enrolled, outcomes, np.ones(len(units)))

    theta = _relative_rates(units, by_period, outcomes)
    weighted = units @ theta + TINY
    base = by_period / weighted
    exposure = base @ units
    scale = enrolled.sum() / exposure.sum()

    # Traffic that a variant had nearly to itself says little about its rivals.
    shares = units * theta / weighted[:, None]
    expected = exposure * theta
    contested = by_period @ (shares * (1 - shares))
    at_best = expected * (1 - expected / expected.sum())
    overlap = np.minimum((contested + 1e-12) / (at_best + 1e-12), 1)
    return Adjusted(overlap * exposure * scale, overlap * outcomes, base * scale)


def _relative_rates(units: Floats, by_period: Floats, outcomes: Floats) -> Floats:
    """Newton's method on the likelihood of the shares.

    Alternating between base and theta is simpler, but crawls once traffic has swung from one
    variant to another, which is when the adjustment matters.
    """
    variants = len(outcomes)
    units = np.concatenate([units, np.ones((1, variants))])
    by_period = np.concatenate([by_period, [ANCHOR * variants]])
    outcomes = outcomes + ANCHOR
    theta: Floats = outcomes / (by_period / (units.sum(axis=1) + TINY) @ units)
    for _ in range(MAX_STEPS):
        shares = units * theta / (units @ theta + TINY)[:, None]
        expected = by_period @ shares
        # Only ratios of theta matter; the added constant pins their common level.
        curvature = np.diag(expected) - (shares.T * by_period) @ shares + expected.sum() / variants
        step = np.linalg.solve(curvature, outcomes - expected)
        longest = np.abs(step).max()
        theta = theta * np.exp(step / max(longest, 1))
        if longest < TOLERANCE:
            break
    return theta


def linked_groups(units: Floats) -> list[Flags]:
    """Split the variants into groups that ran together, directly or through another variant."""
    present = units > 0
    left = np.ones(units.shape[1], dtype=bool)
    if present.all(axis=1).any():
        return [left]
    groups = []
    while left.any():
        group = np.arange(len(left)) == left.argmax()
        while True:
            wider = group | present[present[:, group].any(axis=1)].any(axis=0)
            if (wider == group).all():
                break
            group = wider
        groups.append(group)
        left = left & ~group
    return groups
