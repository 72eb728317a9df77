"""A project's holdout: a built-in experiment whose control sees no other, even if shipped."""

from pydantic import Field

from experiments.definition import Definition, MetricDefinition
from experiments.locks import hold_until_commit, writing
from experiments.models import Experiment, Project
from experiments.problems import Conflict
from experiments.services.definitions import with_parts
from experiments.services.editing import create
from experiments.shapes import Shape, parse


class HoldoutDefinition(Shape):
    share: float = Field(0.05, ge=0.001, le=0.5)
    goal: MetricDefinition


def holdouts(project: Project) -> list[Experiment]:
    """Newest first. Only the first can be running."""
    return list(with_parts(project.experiments.filter(is_holdout=True).order_by("-id")))


def start_holdout(project: Project, holdout: HoldoutDefinition, *, actor: str) -> Experiment:
    """It covers the experiments that start from now on. End it with `lifecycle.stop`."""
    with writing():
        hold_until_commit(f"project {project.id}")
        earlier = holdouts(project)
        if earlier and earlier[0].is_live:
            raise Conflict("This project already has a holdout. Stop that one first.")
        definition = {
            "key": f"oddson.holdout.{len(earlier) + 1}",
            "name": "Holdout",
            "mode": "fixed",
            "goal": holdout.goal,
            "variants": [
                {"key": "held_out", "name": "Held out", "weight": holdout.share},
                {"key": "experimenting", "name": "Experimenting", "weight": 1 - holdout.share},
            ],
        }
        return create(
            project, parse(Definition, definition), actor=actor, start=True, is_holdout=True
        )[0]
