"""The jobs and how often they run, for Celery and for the embedded timer alike."""

import logging
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from django.db import InterfaceError, OperationalError

from dashboard.notifications.jobs import notify
from dashboard.team.accounts import forget_expired
from experiments import jobs
from experiments.fastpath.threads import disconnect
from experiments.operations import checkpoints, retention, vitals
from experiments.storage import is_postgres

logger = logging.getLogger(__name__)

_LONGEST_RUN_SECONDS = 10
_LOG_SECONDS = 10

_quiet_until: dict[str, float] = {}


class Job(NamedTuple):
    function: Callable[[], bool]
    """Returns whether it left work undone."""
    every_seconds: float


JOBS = {
    "tick": Job(jobs.tick, 1),
    "tidy": Job(jobs.tidy, 15),
    "notify": Job(notify, 2),
    "forget_expired": Job(forget_expired, 3600),
    "retention": Job(retention.apply_retention, 60),
    "heartbeat": Job(vitals.beat, vitals.HEARTBEAT_SECONDS),
}
if not is_postgres():
    JOBS["checkpoint"] = Job(checkpoints.checkpoint, 0.1)


def run(name: str) -> None:
    """Never raises: the work is recorded in the database, and the next run takes it up."""
    deadline = monotonic() + _LONGEST_RUN_SECONDS
    try:
        while JOBS[name].function() and monotonic() < deadline:
            pass
    except (OperationalError, InterfaceError) as error:
        if monotonic() >= _quiet_until.get(name, 0):
            _quiet_until[name] = monotonic() + _LOG_SECONDS
            logger.error("The database failed the job %s: %s", name, error)
        disconnect()
    except Exception:
        logger.exception("The job %s failed.", name)
        disconnect()
