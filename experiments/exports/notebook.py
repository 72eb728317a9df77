"""A Jupyter notebook that recomputes an experiment's results without Oddson's code."""

import json
import re
import shlex
from importlib.resources import files
from typing import Any

import bandit
from experiments.exports.derivation import derive, uses_closed_only
from experiments.models import Experiment
from experiments.results.document import ResultsDocument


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


def _page(experiment: Experiment) -> dict[str, Any]:
    derived = derive(experiment)
    goal = derived.results.goal
    shown = {"key", "retired", "units", "conversions", "mean", "interval", "prob_best"}
    return {
        "experiment": experiment.key,
        "at": derived.results.updated_at.isoformat(timespec="seconds"),
        "kind": goal.kind,
        "direction": goal.direction,
        "prior": [derived.prior.alpha, derived.prior.beta],
        "closed_only": derived.closed_only,
        "variants": [variant.model_dump(include=shown) for variant in derived.variants],
        "tallies": [sums.tolist() for sums in derived.compared.sums(goal.kind)],
    }
