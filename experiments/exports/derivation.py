"""The steps from an experiment's raw counts to its results, for the report and the notebook."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

import bandit
from experiments.locks import reading
from experiments.models import Experiment
from experiments.results.analysis import analyse
from experiments.results.backdrop import counted_until
from experiments.results.document import ResultsDocument, VariantResult
from experiments.results.tables import Tables
from experiments.services.definitions import reload

_STRETCHES = 24


@dataclass(frozen=True)
class Step:
    """One variant. The adjusted counts are those of a conversion goal, less the prior."""

    variant: VariantResult
    raw_mean: float | None
    adjusted_units: float | None
    adjusted_conversions: float | None


@dataclass(frozen=True)
class Stretch:
    """One period, or a run of them where there are many."""

    first: int
    last: int
    started_at: datetime
    units: int
    mean: float
    shares: list[float]


@dataclass(frozen=True)
class Derivation:
    """Lists and columns go by variant, the control first."""

    results: ResultsDocument
    variants: list[VariantResult]
    prior: bandit.Prior
    compared: bandit.Counts
    """The counts that the posteriors rest on."""
    starts: list[datetime]

    @property
    def closed_only(self) -> bool:
        return uses_closed_only(self.results)

    @property
    def steps(self) -> list[Step]:
        steps = []
        for variant in self.variants:
            units = conversions = None
            if variant.alpha is not None and variant.beta is not None:
                conversions = variant.alpha - self.prior.alpha
                units = conversions + variant.beta - self.prior.beta
            raw_mean = variant.total / variant.units if variant.units else None
            steps.append(Step(variant, raw_mean, units, conversions))
        return steps

    @property
    def stretches(self) -> list[Stretch]:
        units, total, _ = self.compared.sums(self.results.goal.kind)
        stretches = []
        for rows in np.array_split(np.arange(len(units)), _STRETCHES):
            if size := int(units[rows].sum()):
                first, last = int(rows[0]), int(rows[-1])
                mean, shares = total[rows].sum() / size, units[rows].sum(axis=0) / size
                stretches.append(
                    Stretch(first + 1, last + 1, self.starts[first], size, mean, shares.tolist())
                )
        return stretches


def derive(experiment: Experiment) -> Derivation:
    with reading():
        experiment = reload(experiment)
        results, tables = analyse(experiment).document, Tables(experiment)
        closed = tables.closed(experiment.goal, counted_until())
        starts = list(experiment.periods.values_list("started_at", flat=True))
    by_key = {variant.key: variant for variant in results.variants}
    return Derivation(
        results,
        [by_key[variant.key] for variant in tables.variants],
        bandit.Prior(**experiment.prior),
        tables.counts(experiment.goal, closed if uses_closed_only(results) else True),
        starts,
    )


def uses_closed_only(results: ResultsDocument) -> bool:
    return any(finding.code == "speed_differs" for finding in results.health)
