"""Keep a file's counts as a finished, sealed experiment."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date, datetime, time, timedelta
from typing import cast

import numpy as np
from django.utils import timezone

import bandit
from experiments import clock
from experiments.counting.tallies import Movement, TallyKey, move_tallies
from experiments.definition import Definition
from experiments.files.counts import Cell, Counts
from experiments.files.limits import check_count
from experiments.imports.analysis import Goal, as_arrays
from experiments.locks import hold_until_commit, writing
from experiments.models import UNITS, Experiment, Period, Posterior, Project, Results
from experiments.models.facts import MILLIONTHS
from experiments.problems import Conflict
from experiments.services.audit import audit
from experiments.services.definitions import reload, store
from experiments.services.revision import announce
from experiments.shapes import parse

MAX_CELLS = 20_000
"""They are stored in one transaction, which has to be short."""

_HISTORY_POINTS = 100


def as_key(name: str) -> str:
    """The nearest thing to `name` that can be a key; empty if there is none."""
    letters = unicodedata.normalize("NFKD", name.replace("ß", "ss")).encode("ascii", "ignore")
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", letters.decode()).strip("_.-")[:90]


def import_experiment(
    project: Project, counts: Counts, goal: Goal, *, key: str, name: str = "", actor: str
) -> Experiment:
    check_count(len(counts.cells), MAX_CELLS, "pairs of a day and a variant")
    metric, keys = goal.metric(counts), _variant_keys(counts.variants)
    variants = [{"key": k, "name": n[:200]} for k, n in zip(keys, counts.variants, strict=True)]
    definition = parse(
        Definition,
        {"key": key, "name": name, "mode": "fixed", "min_days": 0, "variants": variants}
        | {"goal": {"event": metric.event, "kind": metric.kind, "direction": metric.direction}}
        | {"prior": asdict(goal.prior)},
    )
    moments = [_moment(cell, project) for cell in counts.cells]
    periods = _periods(counts, keys, moments)
    history = _history(counts, goal, keys, periods) if counts.cells[0].day is not None else []
    with writing():
        hold_until_commit(f"project {project.id}")
        if project.experiments.filter(key=key).exists():
            raise Conflict("a different experiment has this key; choose another", field="key")
        experiment = Experiment(project=project, sealed=True)
        store(experiment, definition)
        for period in periods:
            period.experiment = experiment
        for point in history:
            point.experiment = experiment
        experiment.period = Period.objects.bulk_create(periods)[-1]
        Posterior.objects.bulk_create(history)
        experiment.status = Experiment.Status.STOPPED
        experiment.started_at, experiment.ended_at = min(moments), max(moments)
        experiment.save()
        Results.objects.create(experiment=experiment, final=True)
        _store_tallies(reload(experiment), counts.cells, periods, moments)
        summary = " ".join(["Imported the results from a file.", *counts.notes])
        audit(experiment, actor, "imported", summary.replace("\0", ""))
        announce(experiment)
    return reload(experiment)


def _variant_keys(names: Sequence[str]) -> list[str]:
    keys: list[str] = []
    for number, name in enumerate(names, start=1):
        key = as_key(name) or f"variant-{number}"
        while key in keys:
            key = f"{key[:90]}-{number}"
        keys.append(key)
    return keys


def _moment(cell: Cell, project: Project) -> datetime:
    """Noon, so that a day stays itself if the project's zone is corrected later."""
    if cell.day is None:
        return timezone.now().replace(minute=0, second=0, microsecond=0)
    return datetime.combine(date(1970, 1, 1) + timedelta(cell.day), time(12), project.zone)


def _periods(counts: Counts, keys: list[str], moments: list[datetime]) -> list[Period]:
    """The intended weights are unknown, so the shares that came about stand in for them."""
    units = as_arrays(counts, counts.cells).units.copy()
    units[~units.any(axis=1)] = 1
    starts: dict[int, datetime] = {}
    for cell, moment in zip(counts.cells, moments, strict=True):
        starts.setdefault(cell.period, moment)
    return [
        Period(
            number=index + 1,
            started_at=starts.get(index, moments[0]),
            weights={key: share for key, share in zip(keys, shares, strict=True) if share},
        )
        for index, shares in enumerate((units / units.sum(axis=1)[:, None]).tolist())
    ]


def _history(counts: Counts, goal: Goal, keys: list[str], periods: list[Period]) -> list[Posterior]:
    """What the results would have been after each period, for the charts."""
    kind = cast(bandit.Kind, counts.kind)
    history = []
    for last in np.unique(np.linspace(0, len(periods) - 1, _HISTORY_POINTS).round().astype(int)):
        so_far = as_arrays(counts, [cell for cell in counts.cells if cell.period <= last])
        estimate = bandit.estimate(so_far, kind=kind, direction=goal.direction, prior=goal.prior)
        shares = [periods[last].weights.get(key, 0) for key in keys]
        points = np.stack([estimate.prob_best, shares, estimate.mean, so_far.units.sum(axis=0)], 1)
        variants = dict(zip(keys, points.tolist(), strict=True))
        history.append(Posterior(at=periods[last].started_at, variants=variants))
    return history


def _store_tallies(
    experiment: Experiment, cells: Sequence[Cell], periods: list[Period], moments: list[datetime]
) -> None:
    variants, goal, movement = list(experiment.variants.all()), experiment.goal, Movement()
    for cell, moment in zip(cells, moments, strict=True):
        place = clock.to_micros(moment), periods[cell.period].pk, variants[cell.variant].pk
        total, squares = cell.total, cell.squares
        if goal.kind == "conversion":
            total = squares = cell.conversions
        sums = cell.conversions, 0, round(total * MILLIONTHS), round(squares * MILLIONTHS**2)
        movement.add_sums(TallyKey(experiment.pk, 0, *place, UNITS), [cell.units])
        movement.add_sums(TallyKey(experiment.pk, 0, *place, goal.pk), sums)
    move_tallies(movement.net(admit=False))
