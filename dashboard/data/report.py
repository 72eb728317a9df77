"""One HTML file that needs nothing else: the decision, today's figures, and how they came about."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import ProjectRequest, Role, experiment_view
from dashboard.results.figures import share
from dashboard.results.rows import Lineup, mean_format
from experiments.exports.derivation import derive
from experiments.exports.download import attachment
from experiments.models import Experiment
from experiments.results.document import ResultsDocument

_STYLES = ("dashboard/app.css", "dashboard/data.css")


@experiment_view(Role.VIEWER)
def report(request: ProjectRequest, experiment: Experiment) -> HttpResponse:
    styles = "".join(Path(str(finders.find(name))).read_text("utf-8") for name in _STYLES)
    context = {"experiment": experiment, "styles": styles, **_contents(experiment)}
    response = render(request, "data/report.html", context)
    digest = base64.b64encode(hashlib.sha256(styles.encode()).digest()).decode()
    response["Content-Security-Policy"] = (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; frame-ancestors 'none'"
    )
    if "download" in request.GET:
        for name, value in attachment(f"{experiment.key}-report.html").items():
            response[name] = value
    return response


def _contents(experiment: Experiment) -> dict[str, Any]:
    today = derive(experiment)
    results, variants = today.results, experiment.variants.all()
    lineup, write = Lineup(variants, results), mean_format(results.goal, results.variants)
    decisions = []
    for decision in experiment.decisions.all():
        then = ResultsDocument.model_validate_json(decision.results)
        decisions.append((decision, then, Lineup(variants, then).table(then.goal, then.variants)))
    others = {"Guardrail": results.guardrails, "Also measured": results.metrics}
    return {
        "today": today,
        "table": lineup.table(results.goal, results.variants),
        "decisions": decisions,
        "stretches": [
            (stretch, write(stretch.mean), [share(each) for each in stretch.shares])
            for stretch in today.stretches
        ],
        "steps": [
            (step, write(step.raw_mean), write(step.variant.mean))
            for step in today.steps
            if step.raw_mean is not None
        ],
        "others": [
            (heading, lineup.table(metric, metric.variants))
            for heading, metrics in others.items()
            for metric in metrics
        ],
    }
