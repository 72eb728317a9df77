"""A rough time to the next claim, if traffic, weights and the differences stay as they look."""

import math

import numpy as np
from scipy.special import ndtr

from bandit.arrays import Flags, Floats
from bandit.counts import Counts
from bandit.sequential import boundary
from bandit.verdicts import Contest, Thresholds, e_value_needed

HORIZONS = np.geomspace(1 / 1440, 365, 120)  # in days, from a minute to a year


def days_to_claims(
    race: Contest, closed: Counts, daily_units: Floats, thresholds: Thresholds
) -> tuple[float, float]:
    """Days until `safe_to_ship` and until `winner`, with `daily_units` closing per variant.

    Either is infinite when it is more than a year away.
    """
    units = closed.units.sum(axis=0)
    deviation, size = race.posterior.deviation, race.ranking.size
    worth = np.minimum(race.posterior.alpha + race.posterior.beta, units) + 1
    variance = (deviation / size) ** 2 / (1 + np.multiply.outer(HORIZONS, daily_units / worth))
    errors = np.sqrt(variance[:, race.rivals] + variance[:, race.leader, None])
    z = race.gaps[race.rivals] / errors

    # The sum of the pairwise losses overstates the loss, so only its rate of fall is used.
    pairwise = (errors * (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z))).sum(axis=1)
    safe = race.ranking.risk * pairwise <= thresholds.risk * pairwise[0]
    daily_conversions = daily_units.sum() * closed.conversions.sum() / units.sum()
    safe &= race.conversions(closed) + HORIZONS * daily_conversions >= thresholds.min_conversions
    proven = (z >= boundary(errors**-2, e_value_needed(len(units), thresholds))).all(axis=1)
    return _first(safe), _first(proven)


def _first(reached: Flags) -> float:
    return float(HORIZONS[reached].min(initial=math.inf))
