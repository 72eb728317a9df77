"""What the benchmark does or measures inside Django, on the installation in the environment."""

import json
import sys
import time
from datetime import timedelta
from random import Random
from statistics import median
from uuid import uuid4

import django

django.setup()

from django.utils import timezone  # noqa: E402

from experiments import clock, jobs  # noqa: E402
from experiments.counting.inbox import count_waiting  # noqa: E402
from experiments.facts.assignments import Claim  # noqa: E402
from experiments.facts.commit import FactStore  # noqa: E402
from experiments.facts.events import event_row  # noqa: E402
from experiments.fastpath.messages import NewEvent  # noqa: E402
from experiments.fastpath.snapshot import ProjectView, load_plans  # noqa: E402
from experiments.locks import exclusive, writing  # noqa: E402
from experiments.models import Assignment, Event, Experiment, Posterior  # noqa: E402
from experiments.periods import rebalance  # noqa: E402
from tests.support.inprocess import refusing_writes  # noqa: E402


def a_year(key):
    """Gives an experiment a year of facts, a period a day, and a full posterior history."""
    chosen, chance, store = Experiment.objects.filter(key=key), Random(1), FactStore()
    start = timezone.now() - timedelta(days=365)
    with exclusive("tick"):
        chosen.update(started_at=start)
        for hour in range(0, 365 * 24, 2):
            if hour % 24 == 0:
                with writing():
                    rebalance(chosen.get())
                [plan] = load_plans(chosen)
            now, project = clock.to_micros(start) + hour * clock.HOUR, ProjectView(plan.project_id)
            units = [f"year-{hour}-{number}" for number in range(40)]
            buyers = [NewEvent(unit, "purchase") for unit in units if chance.random() < 0.05]
            events = [event_row(each, project.id, "server", None, now + 1) for each in buyers]
            store.commit([Claim(project, plan, unit, {}) for unit in units], events, now=now)
        count_waiting()
        experiment, point = chosen.get(), dict.fromkeys(plan.by_key, (0.3, 0.3, 0.05, 1000))
        experiment.posteriors.all().delete()
        Posterior.objects.bulk_create(
            Posterior(experiment=experiment, at=start + timedelta(days=day), variants=point)
            for day in range(300)
        )


def counting_rate(units=50_000):
    """Of a backlog of new units, one in ten with a purchase."""
    [plan] = load_plans(Experiment.objects.filter(key="checkout"))
    project, store = ProjectView(plan.project_id), FactStore()
    with exclusive("tick"):
        for _ in range(units // 1000):
            ids = [str(uuid4()) for _ in range(1000)]
            store.commit([Claim(project, plan, unit, {}) for unit in ids])
            buyers, now = [NewEvent(unit, "purchase") for unit in ids[::10]], clock.now()
            events = [event_row(each, project.id, "server", None, now) for each in buyers]
            store.commit(events=events)
        started = time.perf_counter()
        count_waiting()
        return 1.1 * units / (time.perf_counter() - started)


def counting_regulars(key, units=1000, history=200):
    """The rate for one more event from each unit, after many before and after it joined."""
    [plan] = load_plans(Experiment.objects.filter(key=key))
    project, store = ProjectView(plan.project_id), FactStore()
    visits = [NewEvent(str(uuid4()), key) for _ in range(units)]

    def send(times, ago=0):
        rows = [event_row(each, project.id, "server", None, clock.now() - ago) for each in visits]
        for _ in range(times // 10 or 1):
            store.commit(events=rows * min(times, 10))
        started = time.perf_counter()
        count_waiting()
        return units / (time.perf_counter() - started)

    with exclusive("tick"):
        send(history, ago=clock.DAY)
        store.commit([Claim(project, plan, each.unit, {}) for each in visits])
        send(1)
        before = send(1)
        send(history)
        return before, send(1)


def idle_tick():
    times = []
    with refusing_writes():
        for _ in range(50):
            started = time.perf_counter()
            jobs.tick()
            times.append(time.perf_counter() - started)
    return 1000 * median(times)


def facts():
    return Assignment.objects.count() + Event.objects.count()


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
