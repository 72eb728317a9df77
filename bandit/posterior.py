"""The posterior of each variant's mean, for every kind of metric."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, betaln, xlog1py, xlogy

from bandit.arrays import TINY, Flags, Floats
from bandit.counts import Sums
from bandit.drift import Adjusted, adjust, linked_groups
from bandit.integrals import integrate
from bandit.priors import Prior

HEADROOM = 1000.0  # a Beta stretched this far past its mean is a Gamma, for all purposes
MAX_SHAPE = 1e11  # no mean is claimed to more than five or six digits


class Ranking(NamedTuple):
    """A contest `among` some variants. The leader has the least expected loss.

    `size` is the magnitude of the leader's mean, against which losses and gaps are measured.
    """

    among: Flags
    chances: Floats
    loss: Floats
    leader: int
    size: float

    @property
    def risk(self) -> float:
        return float(self.loss[self.leader]) / self.size


@dataclass(frozen=True, eq=False)
class Posterior:
    """Variant k's mean per unit is `offset + scale * Beta(alpha[k], beta[k])`.

    For a conversion metric that is the plain Beta. `groups` marks the variants that ran together,
    and `base` is each period's level against an average period.
    """

    alpha: Floats
    beta: Floats
    groups: list[Flags]
    base: Floats
    scale: float = 1.0
    offset: float = 0.0
    _rankings: dict[tuple[bytes, float], Ranking] = field(
        default_factory=dict, init=False, repr=False
    )

    @cached_property
    def mean(self) -> Floats:
        return self.offset + self.scale * self.alpha / (self.alpha + self.beta)

    @cached_property
    def deviation(self) -> Floats:
        size = self.alpha + self.beta
        return self.scale * np.sqrt(self.alpha * self.beta / (size + 1)) / size

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval, as a row of (low, high) per variant."""
        tails = [(1 - level) / 2, (1 + level) / 2]
        bounds: Floats = betaincinv(self.alpha[:, None], self.beta[:, None], tails)
        return self.offset + self.scale * bounds

    def rank(self, among: Flags, sign: float) -> Ranking:
        """P(best) and expected loss in a contest between the variants marked in `among`.

        Groups that never ran together are not ranked against each other: each gets a share of
        P(best) that goes by its size alone.
        """
        key = (among.tobytes(), sign)
        if key not in self._rankings:
            self._rankings[key] = self._rank(among, sign)
        return self._rankings[key]

    def _rank(self, among: Flags, sign: float) -> Ranking:
        alpha, beta = (self.alpha, self.beta) if sign > 0 else (self.beta, self.alpha)
        chances = np.zeros(len(alpha))
        chances[among], loss = integrate(alpha[among], beta[among])
        if len(self.groups) > 1:
            for group in self.groups:
                if (members := group & among).any():
                    within = integrate(alpha[members], beta[members])[0]
                    chances[members] = within * members.sum() / among.sum()
        merit = alpha / (alpha + beta)
        highest = loss[0] + merit[among][0]
        leader = int(np.where(among, merit, -1).argmax())
        size = float(max(abs(self.mean[leader]), self.deviation[leader]))
        return Ranking(among, chances, self.scale * np.maximum(highest - merit, 0), leader, size)

    def linked_to(self, variant: int) -> Flags:
        return next(group for group in self.groups if group[variant])


def fit_rates(units: Floats, conversions: Floats, prior: Prior) -> Posterior:
    """Beta posteriors from period-adjusted counts: with one period, the conjugate update."""
    # Drift multiplies the rarer outcome; a rate of 90% has no room to double.
    mostly_converts = conversions.sum() > units.sum() / 2
    groups = linked_groups(units)
    fit = _adjust_groups(units, units - conversions if mostly_converts else conversions, groups)
    rare, common = fit.total, np.maximum(fit.units - fit.total, 0)
    hits, misses = (common, rare) if mostly_converts else (rare, common)
    return Posterior(prior.alpha + hits, prior.beta + misses, groups, fit.base)


def fit_amounts(sums: Sums) -> Posterior:
    """Gamma posteriors for a value or a count per unit.

    An amount whose variance is d times its mean carries as much information as a count of events
    of size d. So one huge order widens the posteriors instead of deciding the experiment.
    """
    units, total, _ = sums
    groups = linked_groups(units)
    enrolled = units.sum(axis=0)
    if not (total.any() and enrolled.any()):
        return Posterior(np.ones(len(enrolled)), 1 + enrolled, groups, np.ones(len(units)))

    own_mean = total.sum(axis=0) / (enrolled + TINY)
    own_variance = np.maximum(sums.squares.sum(axis=0) / (enrolled + TINY) - own_mean**2, 0)
    variance = float(own_variance @ enrolled / enrolled.sum())
    lowest = (total / np.maximum(units, 1)).min()
    # Where amounts add up to a loss, lift them all clear of zero and lower the answer again.
    shift = float(variance**0.5 - 2 * lowest) if lowest < 0 else 0.0
    mean = float(total.sum() / enrolled.sum()) + shift
    # Amounts that have not varied so far are still not known exactly.
    pooled = variance / mean + mean * (enrolled.sum() ** -2 + enrolled.sum() / MAX_SHAPE)
    # A variant that has not met its large orders yet borrows its rivals' spread.
    dispersion = np.maximum(pooled, own_variance / (own_mean + shift + TINY))

    fit = _adjust_groups(units, (total + shift * units) / pooled, groups)
    shape = 1 + fit.total * pooled / dispersion
    rate = 1 / mean + fit.units / dispersion
    scale = HEADROOM * float((shape / rate).max())
    return Posterior(shape, rate * scale - shape, groups, fit.base, scale, -shift)


def _adjust_groups(units: Floats, total: Floats, groups: list[Flags]) -> Adjusted:
    if len(groups) == 1:
        return adjust(units, total)
    merged = Adjusted(np.zeros(units.shape[1]), np.zeros(units.shape[1]), np.ones(len(units)))
    for group in groups:
        fit = adjust(units[:, group], total[:, group])
        merged.units[group], merged.total[group] = fit.units, fit.total
        ran = units[:, group].any(axis=1)
        merged.base[ran] = fit.base[ran]
    return merged


def curves(
    alpha: Floats, beta: Floats, *, scale: float = 1.0, offset: float = 0.0, points: int = 81
) -> tuple[Floats, Floats]:
    """Points to draw `offset + scale * Beta(alpha[k], beta[k])` by: x and density, a row each.

    Every variant gets its own x, over 99.9% of its mass, so a narrow peak is never stepped over.
    """
    a, b = np.asarray(alpha, dtype=float)[:, None], np.asarray(beta, dtype=float)[:, None]
    low, high = betaincinv(a, b, 0.0005), betaincinv(a, b, 0.9995)
    x = np.clip(low + (high - low) * (np.arange(points) + 0.5) / points, 1e-15, 1 - 1e-15)
    density = np.exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))
    return offset + scale * x, density / scale
