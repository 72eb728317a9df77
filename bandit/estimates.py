"""What the data say about one metric: means, P(best), expected loss and lift."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bandit import timing
from bandit.arrays import Direction, Flags, Floats, Kind, per_variant, sign_of
from bandit.base_rates import DEFAULT_BASE_RATE, BaseRate
from bandit.counts import Counts, Sums, require_possible
from bandit.posterior import Posterior, curves, fit_amounts, fit_rates
from bandit.priors import UNIFORM, Prior

# A bandit starves the variants that start badly, so 1.96 standard errors cover less than 95%.
LIFT_ERRORS = 2.45


@dataclass(frozen=True)
class Lift:
    """A variant's mean against the control's: 0.1 is 10% higher, whichever way is better.

    `shrunken` is the lift to expect after shipping, and `error` the standard error of the
    logarithm of 1 + `estimate`.
    """

    estimate: float
    interval: tuple[float, float]
    shrunken: float
    error: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """One metric's results. Arrays have an entry per variant.

    `interval` has a 95% (low, high) row per variant. `lift` is None for the control, and where
    there is nothing to compare. `alpha` and `beta` are the rate's own for conversion metrics only.
    """

    posterior: Posterior
    mean: Floats
    interval: Floats
    prob_best: Floats
    expected_loss: Floats
    lift: tuple[Lift | None, ...]

    @property
    def alpha(self) -> Floats:
        return self.posterior.alpha

    @property
    def beta(self) -> Floats:
        return self.posterior.beta

    def curves(self, points: int = 81) -> tuple[Floats, Floats]:
        """The posterior densities to draw: x and y, each of shape (variants, points)."""
        scale, offset = self.posterior.scale, self.posterior.offset
        return curves(self.alpha, self.beta, scale=scale, offset=offset, points=points)


def estimate(
    counts: Counts,
    *,
    closed: Counts | None = None,
    kind: Kind = "conversion",
    direction: Direction = "up",
    prior: Prior = UNIFORM,
    retired: ArrayLike | None = None,
    base_rate: BaseRate = DEFAULT_BASE_RATE,
) -> Estimate:
    """Describe a metric that decides nothing, such as a secondary one. Variant 0 is the control.

    When some variants convert sooner than others, only the `closed` part of the counts is used.
    """
    require_possible(counts, kind, closed)
    if closed is not None and timing.speed_evidence(counts) >= timing.PROOF:
        counts = closed
    posterior = fit(counts, kind, prior)
    live = live_variants(retired, counts.units.shape[1])
    _, chances, loss, *_ = posterior.rank(live, sign_of(direction))
    lift = lifts(posterior, counts.sums(kind), base_rate)
    return Estimate(posterior, posterior.mean, posterior.interval(), chances, loss, lift)


def fit(counts: Counts, kind: Kind, prior: Prior) -> Posterior:
    if kind == "conversion":
        return fit_rates(counts.units, counts.conversions, prior)
    return fit_amounts(counts.sums(kind))


def live_variants(retired: ArrayLike | None, variants: int) -> Flags:
    if retired is None:
        return np.ones(variants, dtype=bool)
    live: Flags = per_variant("retired", retired, variants) == 0
    if not live.any():
        raise ValueError("every variant is retired")
    return live


def log_ratios(posterior: Posterior, reference: int) -> tuple[Floats, Floats, Flags]:
    """log(mean[k] / mean[reference]), its standard error, and where that ratio makes sense."""
    mean, deviation = posterior.mean, posterior.deviation
    positive = mean > (2 * deviation if posterior.offset else 0)
    mean = np.where(positive, mean, 1)
    relative = deviation / mean
    defined = positive & positive[reference] & posterior.linked_to(reference)
    ratio = np.clip(np.log(mean / mean[reference]), -30, 30)  # or a lift could round to -100%
    return ratio, np.hypot(relative, relative[reference]), defined


def lifts(posterior: Posterior, sums: Sums, base_rate: BaseRate) -> tuple[Lift | None, ...]:
    ratio, error, defined = log_ratios(posterior, 0)
    defined[0] = False
    defined &= sums.squares.any()
    reach = np.minimum(LIFT_ERRORS * error, 50)
    columns = np.expm1([ratio, ratio - reach, ratio + reach, base_rate.shrink(ratio, error)])
    return tuple(
        Lift(middle, (low, high), shrunken, spread) if shown else None
        for middle, low, high, shrunken, spread, shown in zip(
            *columns.tolist(), error.tolist(), defined.tolist(), strict=True
        )
    )


def gain_over_even(
    posterior: Posterior, units: Floats, served: Flags, base_rate: BaseRate, sign: float
) -> tuple[float, tuple[float, float]]:
    """How much better the total is than under an even split of the variants `served`; its range.

    Differences are shrunk first. Traffic follows luck as well as merit, so at face value a bandit
    seems to gain even between identical variants.
    """
    even = served * (units.sum(axis=1) / np.maximum(served.sum(axis=1), 1))[:, None]
    busiest = int(units.sum(axis=0).argmax())
    ratio, error, defined = log_ratios(posterior, busiest)
    moved = sign * posterior.base @ (units - even) * defined
    mean = posterior.mean
    gain = float(moved @ np.expm1(base_rate.shrink(ratio, error)) * mean[busiest])
    face_value = float(moved @ (mean - mean[busiest]))
    reach = LIFT_ERRORS * math.hypot(*(moved * posterior.deviation))
    return gain, (min(gain, face_value) - reach, max(gain, face_value + reach))
