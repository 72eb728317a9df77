"""One metric's tallies, by period and variant."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandit.arrays import (
    MAX_UNITS,
    Floats,
    Kind,
    require_between,
    require_choice,
    require_shape,
    table,
)

ROUNDING = 1.01  # how far rounded sums may overstep what is possible


class Sums(NamedTuple):
    """Per period and variant: how many observations, their sum, and the sum of their squares."""

    size: Floats
    total: Floats
    squares: Floats


@dataclass(frozen=True, init=False, eq=False)
class Counts:
    """One metric's tallies. Every array has a row per period and a column per variant.

    units          units exposed
    conversions    units with at least one counted event
    total          sum of the units' values or event counts; may be negative
    squares        sum of their squares. `value` and `count` metrics need both
    late           units whose only events came after the window
    delay          sum, over converted units, of the time to convert as a fraction of the window
    delay_squares  sum of the squares of those fractions
    """

    units: Floats
    conversions: Floats
    total: Floats | None
    squares: Floats | None
    late: Floats | None
    delay: Floats | None
    delay_squares: Floats | None

    def __init__(
        self,
        units: ArrayLike,
        conversions: ArrayLike,
        *,
        total: ArrayLike | None = None,
        squares: ArrayLike | None = None,
        late: ArrayLike | None = None,
        delay: ArrayLike | None = None,
        delay_squares: ArrayLike | None = None,
    ) -> None:
        if (total is None) != (squares is None):
            raise ValueError("total and squares must be given together")
        if (delay is None) != (delay_squares is None):
            raise ValueError("delay and delay_squares must be given together")
        exposed = table("units", units)
        require_between("the number of units", exposed.sum(), 0, MAX_UNITS, inclusive=True)
        object.__setattr__(self, "units", exposed)
        object.__setattr__(self, "conversions", table("conversions", conversions, exposed.shape))
        for name, values in (
            ("total", total),
            ("squares", squares),
            ("late", late),
            ("delay", delay),
            ("delay_squares", delay_squares),
        ):
            if values is not None:
                values = table(name, values, exposed.shape, signed=name == "total")
            object.__setattr__(self, name, values)
        _require_within("conversions", self.conversions, "units", exposed)
        if self.late is not None:
            _require_within(
                "late conversions", self.late, "unconverted units", exposed - self.conversions
            )
        if self.delay is not None:
            _require_within("delay", self.delay, "conversions", self.conversions)

    def sums(self, kind: Kind) -> Sums:
        """The sums that a metric of this kind is judged on."""
        if kind == "conversion":
            return Sums(self.units, self.conversions, self.conversions)
        require_choice("kind", kind, Kind)
        if self.total is None or self.squares is None:
            raise ValueError(f"a {kind} metric needs total and squares")
        return Sums(self.units, self.total, self.squares)


def require_possible(counts: Counts, kind: Kind, closed: Counts | None = None) -> None:
    """Check that the sums could be a metric's of this kind, and that `closed` is part of them."""
    if closed is not None:
        require_shape("closed", closed.units.shape, counts.units.shape)
        _require_within("closed units", closed.units, "units", counts.units)
        _require_within("closed conversions", closed.conversions, "conversions", counts.conversions)
        require_possible(closed, kind)
    if kind == "conversion":
        return
    units, total, squares = counts.sums(kind)
    if total[units == 0].any():
        raise ValueError("total must be 0 where there are no units")
    least = total.sum(axis=0) ** 2 / np.maximum(units.sum(axis=0), 1)
    if (short := squares.sum(axis=0) * ROUNDING + 1e-9 < least).any():
        raise ValueError(
            f"squares are too small for the total in variant {short.argmax()}: "
            "add up the square of each unit's own value"
        )


def _require_within(name: str, part: Floats, whole_name: str, whole: Floats) -> None:
    excess = part > whole
    if excess.any():
        period, variant = np.argwhere(excess)[0]
        raise ValueError(
            f"more {name} than {whole_name} in period {period}, variant {variant}: "
            f"{part[period, variant]:g} of {whole[period, variant]:g}"
        )
