"""Results by segment, pooled so that noise does not pass for a discovery."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bandit.arrays import TINY, Floats, Kind, require_between, require_shape
from bandit.counts import Counts
from bandit.estimates import LIFT_ERRORS, Lift, fit, log_ratios
from bandit.priors import Prior
from bandit.sequential import boundary

MIN_CONVERSIONS = 10  # in a variant and the control together, before a segment can stand out


@dataclass(frozen=True, eq=False)
class Segment:
    """One segment's results, with an entry per variant.

    mean         adjusted for periods, from the segment's own units
    lift         `estimate` is the segment's own; `shrunken` and `interval` are pooled toward the
                 lift over all segments, the more so the smaller the segment. Show those two
    highlighted  the variant's lift here is proven to differ from its lift elsewhere
    """

    mean: Floats
    lift: tuple[Lift | None, ...]
    highlighted: tuple[bool, ...]


def segments(
    counts: Sequence[Counts], *, kind: Kind = "conversion", error_rate: float = 0.05
) -> tuple[Segment, ...]:
    """Compare the lift against control across the values of one attribute, a `Counts` for each.

    Where the lift is the same everywhere, the chance that any segment is highlighted is at most
    `error_rate`, however often anyone looks. Split it between attributes when showing several.
    """
    require_between("error_rate", error_rate, 0, 0.5)
    if not counts:
        return ()
    variants = counts[0].units.shape[1]
    for segment in counts:
        require_shape("a segment", segment.units.shape, (len(segment.units), variants))
    posteriors = [fit(segment, kind, _centred_prior(segment)) for segment in counts]

    # Axes from here on: segment, variant.
    ratio, error, defined = map(np.array, zip(*(log_ratios(p, 0) for p in posteriors), strict=True))
    conversions = np.array([segment.conversions.sum(axis=0) for segment in counts])
    conversions = conversions + conversions[:, :1]
    defined &= conversions > 0
    defined[:, 0] = False
    precision = defined / error**2
    pooled, pooled_error = _pool(ratio, precision)

    elsewhere = precision.sum(axis=0) - precision + 1e-9
    gap = ratio - ((precision * ratio).sum(axis=0) - precision * ratio) / elsewhere
    gap_variance = error**2 + 1 / elsewhere
    needed = 2 * max(defined.sum(), 1) / error_rate
    stands_out = np.abs(gap) >= np.sqrt(gap_variance) * boundary(1 / gap_variance, needed)
    stands_out &= defined & (conversions >= MIN_CONVERSIONS)

    reach = np.minimum(LIFT_ERRORS * pooled_error, 50)
    figures = np.stack([*np.expm1([ratio, pooled - reach, pooled + reach, pooled]), error], axis=2)
    return tuple(
        Segment(
            mean=posterior.mean,
            lift=tuple(
                Lift(own, (low, high), shrunken, spread) if shown else None
                for (own, low, high, shrunken, spread), shown in zip(rows, shows, strict=True)
            ),
            highlighted=tuple(flags),
        )
        for posterior, rows, shows, flags in zip(
            posteriors, figures.tolist(), defined.tolist(), stands_out.tolist(), strict=True
        )
    )


def _centred_prior(segment: Counts) -> Prior:
    """One made-up rare outcome at the segment's own rate; a uniform prior flatters small cells."""
    rate = float((segment.conversions.sum() + 0.5) / (segment.units.sum() + 1))
    return Prior.informed(rate, 1 / min(rate, 1 - rate))


def _pool(ratio: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Random-effects estimates, with DerSimonian and Laird's variance between segments."""
    total = precision.sum(axis=0) + 1e-9
    scatter = (precision * (ratio - (precision * ratio).sum(axis=0) / total) ** 2).sum(axis=0)
    freedom = np.maximum((precision > 0).sum(axis=0) - 1, 0)
    leverage = np.maximum(total - (precision**2).sum(axis=0) / total, 1e-6)
    between = np.maximum(scatter - freedom, 0) / leverage

    weight = precision / (1 + between * precision)
    overall_variance = 1 / (weight.sum(axis=0) + TINY)
    overall = (weight * ratio).sum(axis=0) * overall_variance
    # The variance between segments is itself a guess, so intervals allow one standard error more.
    wider = between + np.sqrt(2 * freedom) / leverage
    variance = wider / (1 + wider * precision) + overall_variance / (1 + between * precision) ** 2
    return overall + between * weight * (ratio - overall), np.sqrt(variance)
