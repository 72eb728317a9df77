"""Results for a file's counts, by the same functions as a live experiment's. Needs no database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from django.utils import timezone

import bandit
from experiments.files.counts import Cell, Counts
from experiments.files.errors import FileError
from experiments.models import Metric, Variant
from experiments.results import health
from experiments.results.document import ResultsDocument
from experiments.results.presentation import results_document


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What a file does not say about itself."""

    direction: bandit.Direction = "up"
    prior: bandit.Prior = bandit.Prior()  # noqa: RUF009

    def metric(self, counts: Counts) -> Metric:
        """Unsaved, and named after its column."""
        kind = counts.kind
        column = counts.columns["conversions" if kind == "conversion" else "value"]
        return Metric(event=column[:200], kind=kind, direction=self.direction, window_hours=0)


def as_arrays(counts: Counts, cells: Sequence[Cell]) -> bandit.Counts:
    sums = np.zeros((counts.cells[-1].period + 1, len(counts.variants), 4))
    for cell in cells:
        sums[cell.period, cell.variant] += cell.units, cell.conversions, cell.total, cell.squares
    units, conversions, total, squares = sums.transpose(2, 0, 1)
    if counts.kind == "conversion":
        return bandit.Counts(units, conversions)
    return bandit.Counts(units, conversions, total=total, squares=squares)


def analyse_file(
    counts: Counts,
    goal: Goal,
    *,
    mode: bandit.Mode = "earn",
    retired: Sequence[str] = (),
    closed_only: bool = False,
) -> ResultsDocument:
    """With `closed_only`, units whose window is open show in the raw counts and nowhere else."""
    for name in set(retired).difference(counts.variants[1:]):
        raise FileError(f"{name!r} cannot be retired: choose among {counts.variants[1:]}.")
    metric = goal.metric(counts)
    every = as_arrays(counts, counts.cells)
    closed = as_arrays(counts, [cell for cell in counts.cells if cell.closed])
    base_rate = bandit.base_rate(())
    analysis = bandit.analyze(
        closed if closed_only else every,
        mode=mode,
        closed=closed,
        kind=cast(bandit.Kind, metric.kind),
        direction=goal.direction,
        prior=goal.prior,
        retired=[name in retired for name in counts.variants],
    )
    variants = [
        Variant(key=name, name=name, position=position)
        for position, name in enumerate(counts.variants)
    ]
    for variant in variants:
        variant.retired_at = timezone.now() if variant.key in retired else None
    findings = health.statistical_findings(analysis.health, counts.variants, metric.event)
    return results_document(
        metric,
        variants,
        every,
        analysis,
        base_rate=base_rate,
        # A file does not say how its traffic was steered.
        health=[finding for finding in findings if finding.code != "enrolled_blind"],
        final=all(cell.closed for cell in counts.cells),
        weights=analysis.weights.tolist(),
    )
