"""The transaction that every change to an experiment runs in."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from experiments import changes
from experiments.locks import writing
from experiments.models import Experiment
from experiments.problems import Conflict
from experiments.results.refresh import refresh
from experiments.services.audit import audit
from experiments.services.definitions import reload


@dataclass
class Revision:
    experiment: Experiment
    """Freshly read, and locked."""
    actor: str
    changed: bool = False

    def record(self, action: str, summary: str, details: Mapping[str, Any] | None = None) -> None:
        self.changed = True
        audit(self.experiment, self.actor, action, summary, details)


@contextmanager
def revising(experiment: Experiment, actor: str, version: int | None = None) -> Iterator[Revision]:
    """Saves and announces what was recorded. With `version`, refuses to overwrite a later one."""
    with writing():
        Experiment.objects.select_for_update(no_key=True).only("id").get(id=experiment.id)
        revision = Revision(reload(experiment), actor)
        current = revision.experiment
        if version is not None and version != current.version:
            last = current.audit.order_by("id").last()
            who = last.actor if last else "somebody"
            raise Conflict(f"{who} changed this experiment meanwhile; reload it", field="version")
        yield revision
        if revision.changed:
            current.version += 1
            current.save()
            announce(current)
    if revision.changed:
        revision.experiment = reload(experiment)


def announce(experiment: Experiment) -> None:
    """Call last in the transaction."""
    changes.mark_results_due([experiment.id])
    changes.publish(experiment.project_id, experiment_id=experiment.id)
    # Whoever made the change sees it in the results at once. If this fails, the worker follows up.
    transaction.on_commit(lambda: _show_at_once(experiment.id), robust=True)


def _show_at_once(experiment_id: int) -> None:
    if any(each.status == Experiment.Status.RUNNING for each, _ in refresh([experiment_id])):
        # Only the worker acts on a verdict, and the edit may have asked it to.
        with writing():
            changes.mark_results_due([experiment_id])
