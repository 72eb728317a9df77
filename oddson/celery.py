import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "oddson.settings")

app = Celery("oddson")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="oddson.run")
def run_job(name: str) -> None:
    from oddson import schedule

    schedule.run(name)


@app.on_after_finalize.connect
def _schedule_jobs(sender: Celery, **_: object) -> None:
    from oddson import schedule

    for name, job in schedule.JOBS.items():
        # A run that nobody took in time is dropped: the next one does its work.
        expires = max(2 * job.every_seconds, 2)
        sender.add_periodic_task(job.every_seconds, run_job.s(name), name=name, expires=expires)
