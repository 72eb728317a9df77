from collections.abc import Mapping
from typing import Any

from experiments.models import AuditEntry, Experiment, Project

AUTOMATION = "Oddson"
"""The actor of what a team asked to have done for it."""
COMMAND_LINE = "the command line"


def audit(
    subject: Project | Experiment,
    actor: str,
    action: str,
    summary: str,
    changes: Mapping[str, Any] | None = None,
) -> None:
    experiment = subject if isinstance(subject, Experiment) else None
    AuditEntry.objects.create(
        project_id=experiment.project_id if experiment else subject.id,
        experiment=experiment,
        actor=actor[:300],
        action=action,
        summary=summary,
        changes=changes or {},
    )


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Field to [old, new], for the fields that differ."""
    return {
        name: [old[name], value] for name, value in new.items() if repr(old[name]) != repr(value)
    }
