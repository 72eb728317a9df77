"""`analyze`: from an experiment's tallies to everything that is shown or acted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bandit import timing, traffic
from bandit.arrays import (
    Direction,
    Flags,
    Floats,
    Kind,
    Mode,
    require_between,
    require_choice,
    sign_of,
    table,
)
from bandit.base_rates import DEFAULT_BASE_RATE, BaseRate
from bandit.counts import Counts, require_possible
from bandit.estimates import Estimate, fit, gain_over_even, lifts, live_variants
from bandit.guardrails import Guardrail, GuardrailFinding, check_guardrails
from bandit.health import Health, enrolled_blind, prior_decides, sample_ratio
from bandit.judge import Judge
from bandit.priors import UNIFORM, Prior
from bandit.verdicts import Thresholds, Verdict, contest, evidence

DEFAULT_THRESHOLDS = Thresholds()


@dataclass(frozen=True, eq=False)
class Analysis(Estimate):
    """The goal's `Estimate`, and what follows from it.

    weights     for the next period; 0 for a retired variant
    gain        conversions (or value) gained so far over an even split; avoided, if less is better.
                It is a cautious estimate, and `gain_interval` is the range that it could be in
    guardrails  a finding for each guardrail, in order
    harmed      the variants proven to harm any of them
    """

    weights: Floats
    verdict: Verdict
    gain: float
    gain_interval: tuple[float, float]
    health: Health
    guardrails: tuple[GuardrailFinding, ...]
    harmed: Flags


def analyze(
    units: ArrayLike | Counts,
    conversions: ArrayLike | None = None,
    mode: Mode = "earn",
    *,
    closed: Counts | None = None,
    kind: Kind = "conversion",
    direction: Direction = "up",
    prior: Prior = UNIFORM,
    period_weights: ArrayLike | None = None,
    fixed_weights: ArrayLike | None = None,
    retired: ArrayLike | None = None,
    guardrails: Sequence[Guardrail] = (),
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    base_rate: BaseRate = DEFAULT_BASE_RATE,
    min_units: float = 100,
    days: float | None = None,
    min_days: float = 0,
    window_days: float = 0,
    previous: Verdict | None = None,
    events_stopped: bool = False,
) -> Analysis:
    """Analyse an experiment's goal. Variant 0 is the control.

    Pass `units` and `conversions` of shape (periods, variants), or one `Counts` in their place.

    closed          the part of those counts whose window has closed; by default all of it
    period_weights  each period's real weights, 0 where a variant was not live; without them
                    the sample ratio is not checked
    fixed_weights   the split for mode `fixed`, on any scale; even by default
    retired         a flag per variant
    days            since the start; without it `min_days` counts as passed and no time is forecast
    window_days     the goal's window, for that forecast
    previous        the last verdict, of which `Verdict(status, variant)` is enough
    events_stopped  makes the verdict `unhealthy`

    Impossible input raises a ValueError that names it.
    """
    counts = _as_counts(units, conversions)
    require_possible(counts, kind, closed)
    closed = closed or counts
    require_choice("mode", mode, Mode)
    spans = {"min_units": min_units, "days": days, "min_days": min_days, "window_days": window_days}
    for name, span in spans.items():
        require_between(name, span or 0, 0, inclusive=True)
    sign = sign_of(direction)
    live = live_variants(retired, counts.units.shape[1])

    findings = check_guardrails(guardrails, len(live), thresholds.error_rate)
    harmed = np.zeros_like(live)
    for finding in findings:
        harmed |= finding.harmed
    contending = live & ~harmed if (live & ~harmed).any() else live

    speed = timing.speed_evidence(counts)
    settled = fit(closed, kind, prior)
    shown = closed if speed >= timing.PROOF else counts
    posterior = settled if shown is closed else fit(counts, kind, prior)
    ranking = posterior.rank(live, sign)
    race = contest(closed.sums(kind), settled, settled.rank(contending, sign), sign)

    if mode == "fixed":
        weights = traffic.fixed_split(fixed_weights, live)
    else:
        basis, belief = (closed, settled) if speed >= timing.HINT else (counts, posterior)
        warming = traffic.warming_up(basis, live, min_units) & contending
        shares = traffic.thompson(mode, belief, contending & ~warming, sign, thresholds.risk)
        weights = traffic.adaptive_split(shares, live, warming)

    served = counts.units > 0
    ratio = None
    if period_weights is not None:
        ratio = sample_ratio(counts.units, period_weights)
        served = table("period_weights", period_weights) > 0

    judge = Judge(race, closed, kind, sign, thresholds)
    wait = 0.0 if days is None else max(min_days - days, 0)
    if ratio and ratio.failed:
        verdict = Verdict("unhealthy", reason="sample_ratio")
    elif events_stopped:
        verdict = Verdict("unhealthy", reason="no_events")
    elif reason := judge.missing(min_units) or ("min_days" if wait else None):
        verdict = Verdict("collecting", reason=reason)
    else:
        verdict = judge.verdict(previous)
    verdict = replace(verdict, evidence=evidence(race, closed, thresholds))
    if days:
        daily_units = weights * counts.units.sum() / days
        lag = 0.0
        if verdict.reason in ("units", "conversions"):
            # Too few windows have closed to go by, so forecast from the open ones.
            early = contest(shown.sums(kind), posterior, posterior.rank(contending, sign), sign)
            judge, lag = replace(judge, race=early, closed=shown), window_days
        verdict = judge.with_outlook(verdict, daily_units, wait, lag)

    gain, gain_interval = gain_over_even(posterior, counts.units, served, base_rate, sign)
    late_share, many_late = timing.late_share(closed)
    return Analysis(
        posterior=posterior,
        mean=posterior.mean,
        interval=posterior.interval(),
        prob_best=ranking.chances,
        expected_loss=ranking.loss,
        lift=lifts(posterior, shown.sums(kind), base_rate),
        weights=weights,
        verdict=verdict,
        gain=gain,
        gain_interval=gain_interval,
        health=Health(
            sample_ratio=ratio,
            late_share=late_share,
            many_late=many_late,
            late_differs=timing.late_differs(closed),
            speed_differs=speed >= timing.PROOF,
            enrolled_blind=days is not None and enrolled_blind(counts, mode, min_units),
            prior_sensitive=kind == "conversion" and prior_decides(posterior, prior, live, sign),
        ),
        guardrails=findings,
        harmed=harmed,
    )


def _as_counts(units: ArrayLike | Counts, conversions: ArrayLike | None) -> Counts:
    if isinstance(units, Counts):
        if conversions is not None:
            raise ValueError("conversions are already part of the Counts")
        return units
    if conversions is None:
        raise ValueError("conversions must be given with units")
    return Counts(units, conversions)
