import os
from contextlib import suppress
from pathlib import Path

from celery import Celery, platforms, signals

# It imports models, so it must wait until Django is set up.
lazy from oddson import schedule

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "oddson.settings")

app = Celery("oddson")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="oddson.run")
def run_job(name: str) -> None:
    # During an upgrade, another version's schedule may name a job that this one does not have.
    if name in schedule.JOBS:
        schedule.run(name)


def touch_after_each_job(path: Path) -> None:
    def touch(**_: object) -> None:
        with suppress(OSError):
            path.touch()

    signals.task_postrun.connect(touch, weak=False)


@app.on_after_finalize.connect
def _schedule_jobs(sender: Celery, **_: object) -> None:
    for name, job in schedule.JOBS.items():
        # A run that nobody took in time is dropped: the next one does its work.
        expires = max(2 * job.every_seconds, 2)
        sender.add_periodic_task(job.every_seconds, run_job.s(name), name=name, expires=expires)


@signals.beat_embedded_init.connect
def _end_schedule_with_worker(**_: object) -> None:
    """Left behind by a killed worker, it would fill Redis with tasks for ever."""
    platforms.set_pdeathsig("SIGKILL")


@signals.setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    """With a receiver here, Celery sets up no logging of its own, which would hide no secret."""
