"""Runs the jobs without Celery, in a process of their own so that they do not share the GIL."""

import multiprocessing
import os
import signal
import threading
import time

import django

# It imports models, so it must wait until Django is set up.
lazy from oddson import schedule

_RESTART_SECONDS = 1


def keep_jobs_running() -> None:
    threading.Thread(target=_supervise, name="jobs", daemon=True).start()


def exit_with_parent() -> None:
    """So that a server killed with SIGKILL leaves no child behind."""

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()


def _supervise() -> None:
    while True:
        process = multiprocessing.get_context("spawn").Process(target=_run_jobs, daemon=True)
        process.start()
        process.join()
        time.sleep(_RESTART_SECONDS)


def _run_jobs() -> None:
    # Ctrl-C reaches the whole process group; the server ends this process when it is done.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    django.setup()

    def repeat(name: str, seconds: float) -> None:
        while True:
            started = time.monotonic()
            schedule.run(name)
            time.sleep(max(0, started + seconds - time.monotonic()))

    for name, job in schedule.JOBS.items():
        threading.Thread(target=repeat, args=[name, job.every_seconds], daemon=True).start()
    threading.Event().wait()
