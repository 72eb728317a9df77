"""Variants that differ in how soon they convert, which a window can mistake for how often."""

import numpy as np

from bandit.arrays import TINY, Floats
from bandit.counts import Counts, Sums
from bandit.sequential import Score, score

# E-values per comparison. Waiting for closed windows is cheap, so traffic does it on a hint;
# figures change, and people are warned, only on proof.
HINT = 10.0
PROOF = 200.0
MIN_DELAY_GAP = 0.005  # of the window; with enough units, even a second would be significant
MIN_LATE_GAP = 0.005  # of all conversions
SUSPECT = 1.5  # standard errors at which a claim must survive an allowance for timing
DOUBT = 2.0  # standard errors by which that allowance reads the delays against the leader
MANY_LATE = 0.2
MIN_LATE = 20

# An exponential delay cut off by the window: its mean as a fraction of the window, and the share
# of all conversions that falls inside. Both columns run from fast to slow.
_SPEEDS = np.geomspace(50, 0.05, 200)
MEAN_DELAY = 1 / _SPEEDS - 1 / np.expm1(_SPEEDS)
SHARE_INSIDE = -np.expm1(-_SPEEDS)


def speed_evidence(counts: Counts) -> float:
    """Evidence that, among units exposed in the same periods, some variant's convert sooner."""
    return _evidence(_delays(counts), MIN_DELAY_GAP)


def late_differs(closed: Counts) -> bool:
    """Whether a larger share of some variant's conversions misses the window."""
    return _evidence(_lateness(closed), MIN_LATE_GAP) >= PROOF


def late_share(closed: Counts) -> tuple[float, bool]:
    """The share of conversions that missed the window, and whether it is worth a warning."""
    late = 0.0 if closed.late is None else float(closed.late.sum())
    share = late / (late + float(closed.conversions.sum()) + TINY)
    return share, late >= MIN_LATE and share > MANY_LATE


def allowance(closed: Counts, leader: int, sign: float) -> Floats:
    """The factor by which each rival's outcomes might rise against the leader's, given time.

    It is 1 unless the window seems to flatter the leader. Late conversions show that directly,
    but only once they arrive, so the delays inside the window are extrapolated as well. When less
    is better, it is a slow leader that is flattered, and factors are below 1.
    """
    log_factors = np.zeros(closed.units.shape[1])
    if (lateness := _lateness(closed)) is not None:
        inside = (closed.conversions.sum(axis=0) + 1) / (lateness.size.sum(axis=0) + 1)
        suspect = _flatters(score(lateness, leader), sign)
        log_factors = np.maximum(suspect * sign * np.log(inside[leader] / inside), 0)
    if (delays := _delays(closed)) is not None:
        size, total, squares = (column.sum(axis=0) for column in delays)
        mean = total / (size + TINY)
        error = np.sqrt(np.maximum(squares / (size + TINY) - mean**2, 0) / np.maximum(size, 1))
        error[leader] *= -1
        inside = np.interp(mean + sign * DOUBT * error, MEAN_DELAY, SHARE_INSIDE)
        suspect = _flatters(score(delays, leader), sign)
        log_factors = np.maximum(suspect * sign * np.log(inside[leader] / inside), log_factors)
    return np.exp(sign * log_factors)


def _flatters(leader: Score, sign: float) -> Floats:
    return (-sign * leader.z > SUSPECT).astype(np.float64)


def _evidence(sums: Sums | None, min_gap: float) -> float:
    """That some variant's mean differs from the busiest one's, and by enough to matter."""
    if sums is None:
        return 0.0
    busiest = int(sums.size.sum(axis=0).argmax())
    against = score(sums, busiest)
    matters = np.abs(against.gap) >= min_gap
    either_way = against._replace(excess=np.abs(against.excess)).e_values(1) * matters
    return float(either_way.max()) / max(len(either_way) - 1, 1)


def _delays(counts: Counts) -> Sums | None:
    if counts.delay is None or counts.delay_squares is None or not counts.delay.any():
        return None
    return Sums(counts.conversions, counts.delay, counts.delay_squares)


def _lateness(counts: Counts) -> Sums | None:
    if counts.late is None or not counts.late.any():
        return None
    return Sums(counts.conversions + counts.late, counts.late, counts.late)
