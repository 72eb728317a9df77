"""The sample project: made once, with a fresh live experiment and key at every start."""

from datetime import timedelta
from itertools import count

import time_machine

from experiments.locks import writing
from experiments.models import Experiment, Project, Scope
from experiments.services import editing, keys, lifecycle
from experiments.services.projects import create_project
from oddson.demo import history, samples
from oddson.demo.history import ACTOR

KEY = "sample"

_VISITORS_KEY = "Simulated visitors"


def find() -> Project | None:
    return Project.objects.filter(key=KEY).first()


def build() -> Project:
    """In one transaction, so that an interrupted start leaves no half-told history."""
    age = timedelta(days=max(sample.days_ago for sample in samples.HISTORY))
    with writing():
        with time_machine.travel(-age):
            project = create_project(KEY, actor=ACTOR, name="Sample shop (simulated)")
        history.replay(project, samples.HISTORY)
        history.create(project, samples.DRAFT)
    return project


def start_live(project: Project) -> Experiment:
    """An earlier round has settled already, and would show nothing moving."""
    stem = f"{samples.LIVE.key}-"
    taken = set(project.experiments.values_list("key", flat=True))
    for earlier in project.experiments.filter(key__regex=rf"^{stem}\d+$", archived=False):
        if earlier.is_live:
            lifecycle.stop(earlier, actor=ACTOR)
        editing.edit(earlier, {"archived": True}, actor=ACTOR)
    key = next(f"{stem}{number}" for number in count(1) if f"{stem}{number}" not in taken)
    return lifecycle.start(history.create(project, samples.LIVE, key=key), actor=ACTOR)


def new_visitors_key(project: Project) -> str:
    for earlier in project.keys.filter(name=_VISITORS_KEY, revoked_at=None):
        keys.revoke_key(earlier, actor=ACTOR)
    return keys.create_key(project, Scope.SERVER, actor=ACTOR, name=_VISITORS_KEY)[1]
