"""A metric's estimates as the rows of a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dashboard.results import figures
from dashboard.results.figures import Format, Interval
from experiments.models import Variant
from experiments.results.document import (
    MetricName,
    ResultsDocument,
    VariantEstimate,
    VariantResult,
)

FEATURED = 6
"""How many variants a chart or a folded table can hold and stay readable."""
_COLOURS = 9
_SHADES = 4
_DASHES = 3
_HEADINGS = {"conversion": "Rate", "value": "Value per unit", "count": "Count per unit"}


class Look(NamedTuple):
    """Follows a variant's order of creation, so that no edit changes it."""

    colour: str
    """CSS classes."""
    dash: int


class Whisker(NamedTuple):
    """Positions as percentages of the width."""

    low: str
    mean: str
    high: str


@dataclass(frozen=True)
class Row:
    variant: VariantEstimate
    colour: str
    dash: int
    folded: bool
    units: str
    conversions: str
    chance: str
    traffic: str
    mean: str = ""
    unadjusted: str = ""
    interval: str = ""
    whisker: Whisker | None = None
    lift: str = ""
    lift_interval: str = ""

    @property
    def bar(self) -> str:
        return f"{self.variant.prob_best:.1%}"


@dataclass(frozen=True)
class Table:
    metric: MetricName
    heading: str
    rows: list[Row]
    control_at: str

    @property
    def folded(self) -> int:
        return sum(row.folded for row in self.rows)


class Lineup:
    """The order in which a page lists the variants, and those that it brings forward."""

    def __init__(self, variants: Iterable[Variant], results: ResultsDocument) -> None:
        # For a moment after an edit, the results and the experiment may list different variants.
        numbers = {variant.key: variant.number for variant in variants}
        self.looks = {each.key: _look(numbers.get(each.key, 0)) for each in results.variants}
        listed = results.variants
        if len(listed) > FEATURED:
            named = results.verdict.variant
            listed = sorted(
                listed, key=lambda v: (not v.control, v.key != named, v.retired, -v.prob_best)
            )
        self.keys = [variant.key for variant in listed]
        self.featured = self.keys[:FEATURED]

    def table(self, metric: MetricName, estimates: Sequence[VariantEstimate]) -> Table:
        by_key = {each.key: each for each in estimates}
        measured = [each for each in estimates if each.units]
        write = mean_format(metric, measured)
        scale = _Scale([each.interval for each in measured])
        control = next((each for each in measured if each.control), None)
        return Table(
            metric,
            _HEADINGS[metric.kind],
            [self._row(by_key[key], write, scale) for key in self.keys],
            scale(control.mean) if control else "",
        )

    def _row(self, variant: VariantEstimate, write: Format, scale: _Scale) -> Row:
        is_seen, lift = variant.units > 0, variant.lift if variant.units else None
        low, high = variant.interval
        return Row(
            variant,
            *self.looks[variant.key],
            folded=variant.key not in self.featured and not variant.harmed,
            units=figures.number(variant.units),
            conversions=figures.number(variant.conversions),
            chance="" if variant.retired else figures.chance(variant.prob_best),
            traffic=figures.share(variant.weight) if isinstance(variant, VariantResult) else "",
            # Until somebody converts, the estimate is only the prior's.
            mean=write(variant.mean) if variant.conversions else "",
            unadjusted=_unadjusted(variant, write),
            interval=write.between(variant.interval) if is_seen else "",
            whisker=Whisker(scale(low), scale(variant.mean), scale(high)) if is_seen else None,
            lift=Format.of_lift(lift)(lift.estimate) if lift else "",
            lift_interval=Format.of_lift(lift).between(lift.interval) if lift else "",
        )


def mean_format(metric: MetricName, estimates: Sequence[VariantEstimate]) -> Format:
    intervals = [each.interval for each in estimates]
    return Format.fitting(intervals, percent=metric.kind == "conversion")


def _unadjusted(variant: VariantEstimate, write: Format) -> str:
    """The plain average, where a reader who divides the counts would doubt the estimate."""
    if not variant.conversions:
        return ""
    plain = (variant.conversions if write.percent else variant.total) / variant.units
    low, high = variant.interval
    return write(plain) if abs(plain - variant.mean) > (high - low) / 4 else ""


class _Scale:
    """One axis for all the intervals of a table."""

    def __init__(self, intervals: Sequence[Interval]) -> None:
        self.low = min((low for low, _ in intervals), default=0)
        self.width = max((high for _, high in intervals), default=1) - self.low or 1

    def __call__(self, value: float) -> str:
        return f"{min(max((value - self.low) / self.width, 0), 1):.1%}"


def _look(number: int) -> Look:
    """Past the palette, colours come round again in another shade and with another dash."""
    if number == 0:
        return Look("v0", 0)
    turn, place = divmod(number - 1, _COLOURS)
    shade = f" shade{turn % _SHADES}" if turn % _SHADES else ""
    return Look(f"v{place + 1}{shade}", turn % _DASHES)
