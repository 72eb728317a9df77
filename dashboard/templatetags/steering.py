from typing import Any

from django import template

from dashboard.steering.catalogue import ACTIONS, PROMINENT
from experiments.models import Experiment

register = template.Library()


@register.inclusion_tag("steering/buttons.html")
def steering_buttons(experiment: Experiment) -> dict[str, Any]:
    """The actions that apply to the experiment as it stands."""
    offered = [
        {"name": each.name, "label": each.label, "is_dangerous": each.is_dangerous}
        for each in ACTIONS
        if each.is_offered(experiment)
    ]
    prominent = {each.name for each in PROMINENT}
    return {
        "experiment": experiment,
        "prominent": [each for each in offered if each["name"] in prominent],
        "others": [each for each in offered if each["name"] not in prominent],
    }
