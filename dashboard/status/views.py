"""One page that tells an operator whether the installation is well, and what to do if not."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import NamedTuple

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import UserRequest, operator_view
from experiments import clock
from experiments.operations import vitals
from experiments.results.health import OVERDUE

_LITTLE_DISK = 1_000_000_000


class Check(NamedTuple):
    name: str
    is_well: bool
    finding: str
    cure: str


@operator_view
def status(request: UserRequest) -> HttpResponse:
    readings = vitals.read_vitals()
    checks = list(_checks(readings))
    context = {
        "checks": checks,
        "is_well": all(check.is_well for check in checks),
        "vitals": readings,
        "facts": vitals.stored_facts(),
        "database": vitals.database_name(),
        "version": version("oddson"),
        "settings": {
            "Jobs": "Celery workers" if settings.REDIS_URL else "Run by the server",
            "HTTPS proxy": "Yes" if settings.HTTPS_PROXY else "No",
            "Email": "On" if settings.SENDS_EMAIL else "Off",
            "Prometheus metrics": "At /metrics" if settings.METRICS_TOKEN else "Off",
        },
    }
    return render(request, "status/status.html", context)


def _checks(readings: vitals.Vitals) -> Iterator[Check]:
    limit = OVERDUE / clock.SECOND
    runner = "that a worker and Redis run" if settings.REDIS_URL else "the server's log"
    cure = f"Nothing is lost meanwhile. Check {runner}."
    if readings.jobs_ran_at is None:
        yield Check("Jobs", False, "They have not run yet.", cure)
    else:
        idle = vitals.seconds_since(readings.jobs_ran_at)
        yield Check("Jobs", idle <= limit, f"They last reported {_span(idle)} ago.", cure)

    lag, waiting = readings.counting_lag, readings.facts_waiting
    finding = f"Facts waiting: {waiting:,}, the oldest for {_span(lag)}."
    yield Check("Counting", lag <= limit, finding if waiting else "Every fact is counted.", cure)

    lag = readings.analysis_lag
    finding = f"An update has waited {_span(lag)}." if lag else "All are up to date."
    yield Check("Results", lag <= limit, finding, cure)

    if (free := vitals.free_disk_bytes()) is not None:
        cure = "On a full disk no unit is enrolled and events are refused. Make room."
        yield Check("Disk", free >= _LITTLE_DISK, f"{free / 1e9:,.1f} GB is free.", cure)


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
