"""Bayes' theorem with a project's own track record: is a win real, and how large will it be?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bandit.arrays import Floats, require_between

POWER = 0.8  # assumed share of real improvements that are declared
FALSE_WINS = 0.025  # share of the other experiments in which a challenger is declared all the same
TYPICAL_WIN = 0.1  # the lift of an idea that works
PROOF_ERRORS = 3.0  # about how many standard errors a `winner` is ahead
DEFAULT_WORTH = 10  # the default weighs as much as this many finished experiments
# Most changes move a metric a little and a few move it a lot: (multiple of the spread, share).
EFFECTS = np.array([[1.0, 0.89], [5.0, 0.1], [25.0, 0.01]])


def bayes(prior: float, if_true: float, if_false: float) -> float:
    """P(true | signal), from P(true), P(signal | true) and P(signal | false)."""
    for name, chance in (("prior", prior), ("if_true", if_true), ("if_false", if_false)):
        require_between(name, chance, 0, 1, inclusive=True)
    signal = prior * if_true + (1 - prior) * if_false
    if not signal:
        raise ValueError("a signal that can never occur has no posterior")
    return prior * if_true / signal


@dataclass(frozen=True)
class Finished:
    """A past experiment: whether a challenger was declared `winner`, and what was measured.

    `lifts` holds (`Lift.estimate`, `Lift.error`) for each challenger, winning or not.
    """

    won: bool
    lifts: Sequence[tuple[float, float]] = ()

    def __post_init__(self) -> None:
        for estimate, error in self.lifts:
            require_between("a past lift", estimate, -1)
            require_between("a past lift's error", error, 0)

    @property
    def worth(self) -> float:
        """From 0 to 1: a test that was too small to find a win does not show that there is none."""
        if self.won or not self.lifts:
            return 1.0
        error = min(error for _, error in self.lifts)
        return min(float(ndtr(TYPICAL_WIN / error - PROOF_ERRORS)) / POWER, 1.0)


@dataclass(frozen=True)
class BaseRate:
    """How often a project's ideas work, and how far they usually move a metric.

    The default, which holds while `experiments` is 0: one idea in ten, and about 5%.
    """

    win_rate: float = 0.1
    spread: float = 0.05
    experiments: int = 0

    def __post_init__(self) -> None:
        require_between("win_rate", self.win_rate, 0, 1)
        require_between("spread", self.spread, 0)

    @property
    def chance_real(self) -> float:
        """The chance that a challenger declared `winner` is really better."""
        return bayes(self.win_rate, POWER, FALSE_WINS)

    def shrink(self, log_lift: Floats, error: Floats) -> Floats:
        """The log lift to expect, given one that was measured with this standard error."""
        log_weights, kept = _explain(log_lift, error, self.spread)
        weights = np.exp(log_weights - log_weights.max(axis=0))
        shrunken: Floats = log_lift * (weights * kept).sum(axis=0) / weights.sum(axis=0)
        return shrunken


DEFAULT_BASE_RATE = BaseRate()


def base_rate(history: Sequence[Finished]) -> BaseRate:
    """Learn a base rate from finished experiments, moving away from the default as they add up."""
    if not history:
        return DEFAULT_BASE_RATE
    # Declared wins miss some real ones and include some false ones.
    tried = sum(past.worth for past in history)
    real = (sum(past.won for past in history) - FALSE_WINS * tried) / (POWER - FALSE_WINS)
    win_rate = (real + DEFAULT_WORTH * DEFAULT_BASE_RATE.win_rate) / (tried + DEFAULT_WORTH)

    lifts, errors = np.array([lift for past in history for lift in past.lifts]).reshape(-1, 2).T
    steps = np.linspace(-3, 3, 61)
    spreads = DEFAULT_BASE_RATE.spread * np.exp(steps)
    fits = [np.logaddexp.reduce(_explain(np.log1p(lifts), errors, s)[0]).sum() for s in spreads]
    spread = spreads[np.argmax(fits - 2 * steps**2)]
    return BaseRate(min(max(win_rate, 0.01), 0.9), float(spread), len(history))


def _explain(log_lift: Floats, error: Floats, spread: float) -> tuple[Floats, Floats]:
    """For each size of effect: the log likelihood, and the share of a lift that is real."""
    signal = (EFFECTS[:, :1] * spread) ** 2
    variance = signal + error**2
    log_likelihood = np.log(EFFECTS[:, 1:] / np.sqrt(variance)) - log_lift**2 / variance / 2
    return log_likelihood, signal / variance
