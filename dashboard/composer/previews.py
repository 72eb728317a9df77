"""What the form shows of itself before it is saved: the prior's curve, and who gets in."""

from typing import Any

import numpy as np
from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

import bandit
from dashboard.access import ProjectRequest, Role, project_view
from dashboard.composer import notation
from dashboard.composer.inputs import AttributesField
from dashboard.composer.parts import OPERATORS, text_area
from dashboard.composer.sheet import Sheet, defaults
from experiments.audience import Attributes, Rule
from experiments.definition import PriorDefinition
from experiments.models import Project

_WIDTH, _HEIGHT = 400, 80


class TesterForm(forms.Form):
    prefix = "tester"

    attributes = AttributesField(
        label="Try a visitor",
        required=False,
        help_text="A line for each attribute, or the JSON that your app sends.",
        widget=text_area("country = DE\nage = 31", spellcheck="false", **{"class": "code"}),
    )


@project_view(Role.EDITOR)
@require_POST
def prior(request: ProjectRequest, project: Project) -> HttpResponse:
    curve = prior_curve(Sheet(defaults(), request.POST))
    return render(request, "composer/prior.html", {"curve": curve})


@project_view(Role.EDITOR)
@require_POST
def audience(request: ProjectRequest, project: Project) -> HttpResponse:
    sheet, tester = Sheet(defaults(), request.POST), TesterForm(request.POST)
    rules = sheet.audience()
    context: dict[str, Any] = {"faulty": sheet.faulty("audience"), "tester": tester}
    if rules and tester.is_valid():
        given = tester.cleaned_data["attributes"]
        context["is_in"] = rules.matcher()(given)
        context["checks"] = [_check(rule, holds, given) for rule, holds in rules.explain(given)]
    return render(request, "composer/tested.html", context)


def prior_curve(sheet: Sheet) -> dict[str, Any] | None:
    shape = sheet.piece("prior", PriorDefinition)
    if shape is None:
        return None
    points = bandit.curves(np.array([shape.alpha]), np.array([shape.beta]))
    [rates], [densities] = (each.tolist() for each in points)
    step, top = _WIDTH / (len(rates) - 1), max(densities)
    line = " ".join(
        f"{number * step:.1f},{_HEIGHT * (1 - 0.9 * density / top):.1f}"
        for number, density in enumerate(densities)
    )
    # The points are the middles of equal strips.
    margin = (rates[1] - rates[0]) / 2
    is_flat = shape.alpha == shape.beta == 1
    low, high = (0, 1) if is_flat else (rates[0] - margin, rates[-1] + margin)
    return {"line": line, "low": _percent(low), "high": _percent(high), "is_flat": is_flat}


def _percent(rate: float) -> str:
    return f"{float(f'{100 * rate:.2g}'):g}%" if rate > 0.0001 else "0%"


def _check(rule: Rule, holds: bool, given: Attributes) -> dict[str, Any]:
    """Text is shown in quotes, since "18" against 18 is the usual reason for a miss."""
    values = rule.value if isinstance(rule.value, list) else [rule.value]
    return {
        "attribute": rule.attribute,
        "test": OPERATORS[rule.op],
        "values": notation.write_list(map(notation.quoted, values)),
        "holds": holds,
        "given": notation.quoted(given[rule.attribute]) if rule.attribute in given else None,
    }
