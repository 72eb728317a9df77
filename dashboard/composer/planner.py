"""The planner beside the form: how long each mode takes, and what it costs."""

from functools import lru_cache
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_POST

import bandit
from dashboard.access import ProjectRequest, Role, project_view
from dashboard.composer import faults
from dashboard.composer.sheet import Sheet, defaults
from dashboard.fields import CountField, PercentField
from dashboard.results import figures
from experiments.definition import Definition
from experiments.models import Project

_READ = {"goal", "thresholds", "min_days", "traffic", "layer"}
_STAND_INS = {"key": "plan", "name": "plan", "variants": [{"key": "a"}, {"key": "b"}]}

_simulate = lru_cache(maxsize=256)(bandit.simulate)


class PlanForm(forms.Form):
    prefix = "plan"
    use_required_attribute = False

    daily_units = CountField(label="Units a day", initial=2000, min_value=1, max_value=10**9)
    rate = PercentField(label="Rate today", initial=0.05, min_value=0.0001, max_value=0.99)
    lift = PercentField(label="Lift to find", initial=0.1, min_value=0.001, max_value=10)
    spread = PercentField(
        label="Spread of order values",
        initial=0.8,
        max_value=20,
        help_text="Their standard deviation, as a share of the average order.",
    )


@project_view(Role.EDITOR)
@require_POST
def plan(request: ProjectRequest, project: Project) -> HttpResponse:
    form, sheet = PlanForm(request.POST), _unfinished(request.POST)
    definition = sheet.definition()
    context: dict[str, Any] = {"faulty": [*sheet.faulty(), *(each for each in form if each.errors)]}
    if definition and form.is_valid():
        variants = max(2, len(request.POST.getlist("variants")))
        try:
            context |= _forecasts(definition, variants, **form.cleaned_data)
        except ValueError as error:
            context["refusal"] = faults.sentence(f"there is no plan for this: {error}")
    return render(request, "composer/plan.html", context)


def _unfinished(typed: QueryDict) -> Sheet:
    """Reads only what a plan depends on, so that it works before anything has a name."""
    data = typed.copy()
    data["goal-event"] = "goal"
    return Sheet(defaults() | _STAND_INS, data, frozen=set(Definition.model_fields) - _READ)


def _forecasts(
    definition: Definition, variants: int, daily_units: int, rate: float, lift: float, spread: float
) -> dict[str, Any]:
    goal = definition.goal
    enrolled = (
        daily_units * definition.traffic * (definition.layer.share if definition.layer else 1)
    )
    if not enrolled:
        raise ValueError("no traffic takes part")
    simulated = _simulate(
        enrolled,
        rate,
        lift if goal.direction == "up" else -lift,
        variants=variants,
        value_spread=spread if goal.kind == "value" else None,
        min_days=definition.min_days or 0,
        window_days=goal.window_hours / 24,
        thresholds=bandit.Thresholds(**definition.thresholds.model_dump()),
    )
    horizon = _duration(simulated.days)
    rows = [
        {
            "mode": each.mode,
            "decision": _duration(each.days_to_decision) if each.days_to_decision else None,
            "winner": _duration(each.days_to_winner) if each.days_to_winner else None,
            "lost": figures.rough(each.lost),
        }
        for each in simulated.forecasts
    ]
    return {"rows": rows, "horizon": horizon, "runs": simulated.runs, "variants": variants}


def _duration(days: float) -> str:
    """A simulation this short is good to about a fifth, so it gets no fractions."""
    return figures.span(24 * round(days) if days >= 1.5 else max(1, round(24 * days)))
