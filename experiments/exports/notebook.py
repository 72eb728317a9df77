"""A Jupyter notebook that recomputes an experiment's results without Oddson's code."""

import json
import re
import shlex
from importlib.resources import files
from typing import Any

import bandit
from experiments import clock
from experiments.counting.inbox import waiting_since
from experiments.locks import reading
from experiments.models import Experiment
from experiments.results.analysis import analyse
from experiments.results.document import ResultsDocument
from experiments.results.tables import Tables
from experiments.services.definitions import reload


def notebook(experiment: Experiment) -> str:
    source = files(__package__).joinpath("notebook.txt").read_text(encoding="utf-8")
    parts = re.split(r"^%% (markdown|code)\n", source, flags=re.MULTILINE)[1:]
    # People's text enters only as JSON inside a string literal, so it cannot become code.
    page = repr(json.dumps(_page(experiment)))
    cells: list[dict[str, Any]] = [
        {"cell_type": kind, "id": f"cell-{number}", "metadata": {}}
        | {"source": text.strip().replace("PAGE_AS_JSON", page)}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        for number, (kind, text) in enumerate(zip(parts[::2], parts[1::2], strict=True))
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    document = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
    return json.dumps(document | {"cells": cells}, indent=1)


def analyze_command(experiment: Experiment, results: ResultsDocument) -> str:
    """The command that gives these results from the experiment's units export."""
    goal, prior = results.goal, bandit.Prior(**experiment.prior)
    words = ["oddson", "analyze", f"{experiment.key}-units.parquet"]
    words += ["--control", experiment.control.key]
    if goal.kind != "conversion":
        words += ["--kind", goal.kind]
    if goal.direction != "up":
        words += ["--direction", goal.direction]
    if prior != bandit.Prior():
        words += ["--prior", str(prior.alpha), str(prior.beta)]
    if retired := [variant.key for variant in results.variants if variant.retired]:
        words += ["--retired", *retired]
    if uses_closed_only(results):
        words.append("--closed-only")
    return shlex.join(words)


def uses_closed_only(results: ResultsDocument) -> bool:
    return any(finding.code == "speed_differs" for finding in results.health)


def _page(experiment: Experiment) -> dict[str, Any]:
    with reading():
        experiment = reload(experiment)
        results, tables = analyse(experiment).document, Tables(experiment)
        closed = tables.closed(experiment.goal, waiting_since() or clock.now())
    by_key = {variant.key: variant for variant in results.variants}
    variants = [by_key[variant.key] for variant in tables.variants]
    counts = tables.counts(experiment.goal, closed if uses_closed_only(results) else True)
    units, total, squares = counts.sums(results.goal.kind)
    prior = bandit.Prior(**experiment.prior)
    return {
        "experiment": experiment.key,
        "at": results.updated_at.isoformat(timespec="seconds"),
        "kind": results.goal.kind,
        "direction": results.goal.direction,
        "prior": [prior.alpha, prior.beta],
        "closed_only": uses_closed_only(results),
        "variants": [
            variant.model_dump(
                include={"key", "retired", "units", "conversions", "mean", "interval", "prob_best"}
            )
            for variant in variants
        ],
        "tallies": [units.tolist(), total.tolist(), squares.tolist()],
    }
