"""How the jobs and the database are doing, for the metrics and the status page."""

from dataclasses import dataclass
from shutil import disk_usage

from django.core.cache import cache
from django.db import connection
from django.db.models import Min, Model, Sum

from experiments import clock, storage
from experiments.counting.inbox import waiting_since
from experiments.locks import writing
from experiments.models import Assignment, Event, Inbox, Link, Results

HEARTBEAT_SECONDS = 10
_HEARTBEAT = "jobs:heartbeat"


@dataclass(frozen=True)
class Vitals:
    facts_waiting: int
    counting_lag: float
    """Seconds that the oldest uncounted fact has waited."""
    analysis_lag: float
    """Seconds since the most overdue analysis fell due."""
    jobs_ran_at: int | None
    database_bytes: int


def beat() -> bool:
    """A job that only shows that jobs run, which nothing else does while no facts arrive."""
    with writing():
        cache.set(_HEARTBEAT, clock.now(), timeout=None)
    return False


def read_vitals() -> Vitals:
    return Vitals(
        facts_waiting=Inbox.objects.aggregate(facts=Sum("size"))["facts"] or 0,
        counting_lag=seconds_since(waiting_since()),
        analysis_lag=seconds_since(Results.objects.aggregate(first=Min("due_at"))["first"]),
        jobs_ran_at=cache.get(_HEARTBEAT),
        database_bytes=_database_bytes(),
    )


def stored_facts() -> dict[str, int]:
    """Estimates, since counting the rows would read them all."""
    return {
        str(model._meta.verbose_name_plural): _estimated_rows(model)
        for model in (Assignment, Event, Link)
    }


def database_name() -> str:
    return f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}"


def free_disk_bytes() -> int | None:
    """Unknown for PostgreSQL, whose disk may be anywhere."""
    return None if storage.is_postgres() else disk_usage(connection.settings_dict["NAME"]).free


def seconds_since(moment: int | None) -> float:
    return 0 if moment is None else max(0, clock.now() - moment) / clock.SECOND


def _database_bytes() -> int:
    if storage.is_postgres():
        return _number("pg_database_size(current_database())")
    return _number("page_count * page_size FROM pragma_page_count(), pragma_page_size()")


def _estimated_rows(model: type[Model]) -> int:
    table = model._meta.db_table
    if storage.is_postgres():
        return _number("pg_stat_get_live_tuples(%s::regclass)", table)
    span = f"(SELECT max(id) FROM {table}) - (SELECT min(id) FROM {table}) + 1"
    return _number(f"coalesce({span}, 0)")


def _number(selection: str, *parameters: str) -> int:
    return int(storage.first_row(f"SELECT {selection}", *parameters)[0])
