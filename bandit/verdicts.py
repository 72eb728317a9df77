"""What may be claimed about the leader, judged on closed windows alone."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bandit.arrays import Flags, Floats, require_between
from bandit.counts import Counts, Sums
from bandit.posterior import Posterior, Ranking
from bandit.sequential import boundary, score

Status = Literal["collecting", "leading", "safe_to_ship", "winner", "no_difference", "unhealthy"]
Reason = Literal[
    "units",
    "conversions",
    "no_values",
    "min_days",
    "late_conversions",
    "not_compared",
    "no_rival",
    "sample_ratio",
    "no_events",
]

CLAIMS: tuple[Status, ...] = ("winner", "no_difference", "safe_to_ship")
KEEP_SAFE = 2.5  # `safe_to_ship` stands until the risk is this many times the threshold


@dataclass(frozen=True)
class Thresholds:
    """What a team asks of a verdict.

    error_rate       the most that `winner` may be wrong, however often anyone looks
    risk             `safe_to_ship` needs an expected loss below this share of the leader's mean
    min_conversions  and this many conversions among the contending variants
    min_effect       `no_difference` needs every relative difference shown to be below this
    """

    error_rate: float = 0.05
    risk: float = 0.001
    min_conversions: float = 600
    min_effect: float = 0.02

    def __post_init__(self) -> None:
        require_between("error_rate", self.error_rate, 0, 0.5)
        require_between("risk", self.risk, 0, 1)
        require_between("min_conversions", self.min_conversions, 0, inclusive=True)
        require_between("min_effect", self.min_effect, 0, 1)


@dataclass(frozen=True)
class Evidence:
    """The figures behind a verdict, all from closed windows, as plain Python values.

    `e_values` has the leader's evidence against each rival (None for a variant that is not one),
    and `e_value` the weakest of them. `risk` is the leader's expected loss as a share of its mean.
    `difference` bounds, at every look, how far any rival is from it as a share of that mean.
    """

    units: tuple[float, ...]
    conversions: tuple[float, ...]
    prob_best: tuple[float, ...]
    leader: int
    e_values: tuple[float | None, ...]
    e_value: float | None
    e_value_needed: float
    risk: float
    difference: float | None
    thresholds: Thresholds


@dataclass(frozen=True)
class Verdict:
    """`variant` is an index, or None when collecting, unhealthy or without a difference.

    `reason` says what stands in the way of a claim. `days_left` is a rough time to the next claim
    and `days_to_winner` to a proof; each is None when it is unknown or over a year.
    """

    status: Status
    variant: int | None = None
    reason: Reason | None = None
    evidence: Evidence | None = None
    days_left: float | None = None
    days_to_winner: float | None = None


@dataclass(frozen=True, eq=False)
class Contest:
    """The leader among the contending variants, measured against each of its rivals."""

    posterior: Posterior
    ranking: Ranking
    leader: int
    rivals: Flags
    e_values: Floats
    gaps: Floats  # the leader's advantage, as a share of its mean
    errors: Floats  # and the standard errors of those

    def conversions(self, closed: Counts) -> float:
        return float(closed.conversions.sum(axis=0) @ self.ranking.among)

    def difference(self, error_rate: float) -> float:
        reach = boundary(self.errors[self.rivals] ** -2, 2 * self.rivals.sum() / error_rate)
        return float((np.abs(self.gaps[self.rivals]) + reach * self.errors[self.rivals]).max())


def contest(sums: Sums, posterior: Posterior, ranking: Ranking, sign: float) -> Contest:
    leader = ranking.leader
    rivals = ranking.among.copy()
    rivals[leader] = False
    mean, deviation = posterior.mean, posterior.deviation
    return Contest(
        posterior=posterior,
        ranking=ranking,
        leader=leader,
        rivals=rivals,
        e_values=score(sums, leader).e_values(sign),
        gaps=sign * (mean[leader] - mean) / ranking.size,
        errors=np.hypot(deviation, deviation[leader]) / ranking.size,
    )


def e_value_needed(variants: int, thresholds: Thresholds) -> float:
    """A false winner must beat the best of its rivals, and any of the variants could be it."""
    return variants / thresholds.error_rate


def claim(race: Contest, closed: Counts, thresholds: Thresholds, standing: Status | None) -> Status:
    """The strongest thing to say of the leader. `standing` is what was said of it last time.

    A claim is kept on weaker evidence than it took to make, so that it does not flicker. That
    adds no error, since the error rate already counts every claim that was ever made.
    """
    needed = e_value_needed(len(race.rivals), thresholds)
    if race.e_values[race.rivals].min() >= (math.sqrt(needed) if standing == "winner" else needed):
        return "winner"
    if race.conversions(closed) < thresholds.min_conversions:
        return "leading"
    slack = 1.25 if standing == "no_difference" else 1
    if race.difference(thresholds.error_rate) < slack * thresholds.min_effect:
        return "no_difference"
    slack = KEEP_SAFE if standing in ("safe_to_ship", "winner") else 1
    return "safe_to_ship" if race.ranking.risk < slack * thresholds.risk else "leading"


def evidence(race: Contest, closed: Counts, thresholds: Thresholds) -> Evidence:
    contested = race.rivals.any()
    return Evidence(
        units=tuple(closed.units.sum(axis=0).tolist()),
        conversions=tuple(closed.conversions.sum(axis=0).tolist()),
        prob_best=tuple(race.ranking.chances.tolist()),
        leader=race.leader,
        e_values=tuple(
            e_value if rival else None
            for e_value, rival in zip(race.e_values.tolist(), race.rivals.tolist(), strict=True)
        ),
        e_value=float(race.e_values[race.rivals].min()) if contested else None,
        e_value_needed=e_value_needed(len(race.rivals), thresholds),
        risk=race.ranking.risk,
        difference=race.difference(thresholds.error_rate) if contested else None,
        thresholds=thresholds,
    )
