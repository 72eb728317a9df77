"""Removes one person's facts, and what they added to the results."""

import hashlib
from dataclasses import dataclass

from experiments import changes, clock
from experiments.counting.outcomes import Standing
from experiments.counting.rules import load_rules
from experiments.counting.settlement import Settlement, counting_lock, stored_standings
from experiments.locks import hold_until_commit, writing
from experiments.models import Assignment, Erasure, Event, Link, Sighting
from experiments.people import assignments_of, ids_of


@dataclass(frozen=True)
class Erased:
    ids: list[str]
    assignments: int
    events: int


def erase_facts(project_id: int, unit: str) -> Erased:
    with counting_lock(), writing():
        hold_until_commit("links")
        ids = ids_of(project_id, unit)
        assignments = assignments_of(project_id, ids)
        rules = load_rules({assignment.experiment_id for assignment in assignments})
        settlement = Settlement(project_id)
        for old in stored_standings(assignments).values():
            if counted_by := rules.get(old.assignment.experiment_id):
                settlement.replace(counted_by, old, Standing(old.assignment, None))
        Assignment.objects.filter(id__in=[assignment.id for assignment in assignments]).delete()
        events, _ = Event.objects.filter(project=project_id, unit__in=ids).delete()
        Link.objects.filter(project=project_id, unit__in=ids).delete()
        Sighting.objects.filter(project=project_id, unit__in=ids).delete()
        Erasure.objects.bulk_create(
            Erasure(project_id=project_id, unit_sha256=_sha256(each), erased_at=clock.now())
            for each in ids
        )
        settlement.write()
        changes.publish(project_id, units=ids)
        # Reloading the project also makes every process forget the links that it has seen.
        changes.publish(project_id)
    return Erased(ids, len(assignments), events)


def _sha256(unit: str) -> str:
    return hashlib.sha256(unit.encode()).hexdigest()
