"""Plan an experiment by playing it out through `analyze`."""

import math
from dataclasses import dataclass

import numpy as np

from bandit.analysis import DEFAULT_THRESHOLDS, analyze
from bandit.arrays import MODES, Direction, Floats, Mode, require_between
from bandit.counts import Counts
from bandit.verdicts import CLAIMS, Thresholds

LOOKS = 14
MAX_DAYS = 365.0
MAX_VARIANTS = 100
RUNS = 30  # few enough to answer within a second


@dataclass(frozen=True)
class Forecast:
    """What to expect of one mode. Days are medians, or None if most runs did not get there.

    days_to_decision  until the first of `safe_to_ship`, `winner` and `no_difference`
    days_to_winner    until `winner`
    decided, proven   the shares of runs that reached each within the plan's `days`
    correct           the share of decisions that named the better variant
    lost              conversions lost within the plan's `days`, against serving only the better
                      variant, when the experiment runs until it has a winner
    """

    mode: Mode
    days_to_decision: float | None
    days_to_winner: float | None
    decided: float
    proven: float
    correct: float | None
    lost: float


@dataclass(frozen=True)
class Plan:
    """A forecast for `earn`, `learn` and `fixed`, each from `runs` experiments of `days` days."""

    days: float
    runs: int
    forecasts: tuple[Forecast, ...]


@dataclass(frozen=True, eq=False)
class _Setting:
    rates: Floats
    looks: Floats
    daily_units: float
    value_spread: float | None
    min_days: float
    window_days: float
    thresholds: Thresholds
    direction: Direction


def simulate(
    daily_units: float,
    rate: float,
    lift: float,
    *,
    variants: int = 2,
    value_spread: float | None = None,
    min_days: float = 7,
    window_days: float = 3,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    runs: int = RUNS,
    seed: int = 0,
) -> Plan:
    """Forecast an experiment in which the last variant beats the others' `rate` by `lift`.

    `lift` is relative: 0.1 turns 5% into 5.5%. A negative one plans for a goal that should go
    down. For a revenue goal, `value_spread` is the standard deviation of an order over its mean.
    The same arguments give the same plan. Days are rough, and err on the long side.
    """
    require_between("daily_units", daily_units, 0, 1e10)
    require_between("rate", rate, 0, 1)
    require_between("the rate with the lift", rate * (1 + lift), 0, 1)
    require_between("the size of the lift", abs(lift), 1e-6)
    require_between("variants", variants, 2, MAX_VARIANTS, inclusive=True)
    require_between("value_spread", value_spread or 0, 0, 100, inclusive=True)
    require_between("min_days", min_days, 0, MAX_DAYS, inclusive=True)
    require_between("window_days", window_days, 0, MAX_DAYS, inclusive=True)
    require_between("runs", runs, 1, 10_000, inclusive=True)

    # An even split proves a lift at about 3.3 standard errors; play on for twice as long.
    noise = (1 - rate + (value_spread or 0) ** 2) / rate
    units = variants * max(2 * noise * (1 + lift / 2) * (3.3 / lift) ** 2, 200)
    span = min(max(2 * units / daily_units, min_days - window_days), MAX_DAYS)
    looks = span * (np.arange(1, LOOKS + 1) / LOOKS) ** 1.7
    rates = np.full(variants, rate)
    rates[-1] *= 1 + lift
    direction: Direction = "up" if lift > 0 else "down"
    setting = _Setting(
        rates, looks, daily_units, value_spread, min_days, window_days, thresholds, direction
    )
    forecasts = tuple(_forecast(setting, mode, runs, seed) for mode in MODES)
    return Plan(span + window_days, runs, forecasts)


def _forecast(setting: _Setting, mode: Mode, runs: int, seed: int) -> Forecast:
    plays = [_play(setting, mode, np.random.default_rng([seed, run])) for run in range(runs)]
    decision, winner, correct, lost = np.array(plays).T
    decided = np.isfinite(decision)
    return Forecast(
        mode=mode,
        days_to_decision=_median(decision),
        days_to_winner=_median(winner),
        decided=float(decided.mean()),
        proven=float(np.isfinite(winner).mean()),
        correct=float(correct[decided].mean()) if decided.any() else None,
        lost=float(lost.mean()),
    )


def _median(days: Floats) -> float | None:
    median = float(np.median(days))
    return median if math.isfinite(median) else None


def _play(
    setting: _Setting, mode: Mode, rng: np.random.Generator
) -> tuple[float, float, bool, float]:
    """One experiment: the days of its decision and its proof, whether it was right, its cost.

    Conversions are taken to come soon after exposure, so traffic follows them at once, while the
    verdict on the units of a given day comes a window later.
    """
    rates, window = setting.rates, setting.window_days
    shortfall = np.abs(rates[-1] - rates)
    tallies = np.zeros((4, LOOKS, len(rates)))
    weights = np.full(len(rates), 1 / len(rates))
    decision, correct, lost, start = math.inf, False, 0.0, 0.0
    for look, end in enumerate(setting.looks.tolist()):
        arrivals = round(end * setting.daily_units) - round(start * setting.daily_units)
        tallies[:, look] = _draw(setting, rng.multinomial(arrivals, weights), rng)
        lost += arrivals * float(weights @ shortfall)
        units, conversions, total, squares = tallies[:, : look + 1]
        result = analyze(
            Counts(units, conversions, total=total, squares=squares),
            mode=mode,
            kind="conversion" if setting.value_spread is None else "value",
            direction=setting.direction,
            thresholds=setting.thresholds,
        )
        weights, verdict = result.weights, result.verdict
        if verdict.status in CLAIMS and end + window >= setting.min_days - 1e-9:
            day = max(rng.uniform(start, end) + window, setting.min_days)  # between two looks
            if day < decision:
                decision, correct = day, verdict.variant == len(rates) - 1
            if verdict.status == "winner":
                return decision, day, correct, lost + _waiting_cost(setting, weights @ shortfall)
        start = end
    return decision, math.inf, correct, lost + _waiting_cost(setting, weights @ shortfall)


def _waiting_cost(setting: _Setting, shortfall: np.float64) -> float:
    """Traffic goes on while the last windows close."""
    return float(shortfall * setting.daily_units * setting.window_days)


def _draw(setting: _Setting, units: np.ndarray, rng: np.random.Generator) -> Floats:
    conversions = rng.binomial(units, setting.rates)
    if not setting.value_spread:
        return np.array([units, conversions, conversions, conversions], dtype=float)
    # A sum of log-normal orders, drawn as the log-normal with that sum's mean and variance.
    log_variance = np.log1p(setting.value_spread**2 / np.maximum(conversions, 1))
    total = conversions * rng.lognormal(-log_variance / 2, np.sqrt(log_variance))
    scatter = np.maximum(conversions - 1, 0) * setting.value_spread**2
    return np.array([units, conversions, total, total**2 / np.maximum(conversions, 1) + scatter])
