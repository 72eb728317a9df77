"""The jobs under load, and everything again with millions of units and 500 experiments stored."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from statistics import median

from benchmarks.service import pages, works
from benchmarks.service.comparison import compare
from benchmarks.service.load import known_unit
from benchmarks.service.subject import VARIANTS

EXPERIMENTS = 500
_IMPORTED = 100_000
_AT_SIZE = ("new units", "single events", "batches of 100 allocations", "batches of 100 events")


def say(database, what, figure):
    print(f"- {database}, {what}: {figure}", flush=True)


def jobs_under_load(subject, database, seconds, work=works.NEW_UNITS):
    with ThreadPoolExecutor(1) as pool:
        running, lags = pool.submit(subject.run, work, seconds), []
        while not running.done():
            lags.append(subject.lag())
    load = f"{seconds} s at the peak of {running.result().rate:,.0f} new units a second"
    ages = f"median {median(lags):.1f} s, at most {max(lags):.1f} s"
    say(database, f"age of the results over {load}", ages)


def counting(subject, database):
    rate = json.loads(subject.inside("counting_rate"))
    say(database, "counting alone", f"{rate:,.0f} facts a second")
    for kind in ("conversion", "count"):
        subject.api.create(kind, goal={"event": kind, "kind": kind})
        rates = json.loads(subject.inside("counting_regulars", kind))
        what = f"a {kind} goal, units with 200 events before they joined, and 200 more since"
        say(database, what, "{:,.0f} and {:,.0f} events a second".format(*rates))


def at_size(subject, unleash, database, empty_ratios, options):
    others = _add_experiments(subject)
    _fill(subject, database, options.units)
    chosen = {name: works.WORKS[name] for name in _AT_SIZE}
    chosen["returning units, not cached"] = replace(works.RETURNING, known=options.units)
    for name, ratio in compare(subject, unleash, f"{database}, full", chosen, options).items():
        if name in empty_ratios:
            say(database, f"{name}, full against empty", f"{ratio / empty_ratios[name]:.2f}x")
    if options.peak_seconds:
        spread = {"experiment": "other-@number", "unit": "@new"}
        everywhere = replace(works.NEW_UNITS, body=spread, known=others)
        jobs_under_load(
            subject, f"{database}, {others} busy experiments", options.peak_seconds // 2, everywhere
        )
        subject.lag()
    tick = json.loads(subject.inside("idle_tick"))
    say(database, "a tick with nothing to do, and writes refused", f"{tick:.1f} ms")
    for name, taken in pages.milliseconds(subject):
        say(database, name, f"{taken:.0f} ms")
    _commands(subject, database, options.units)


def start_up(installation):
    def seconds(action):
        started = time.perf_counter()
        result = action()
        return time.perf_counter() - started, result

    helping = median(seconds(lambda: installation.run("--help"))[0] for _ in range(5))
    times = []
    for _ in range(4):
        taken, server = seconds(installation.serve)
        times.append(taken)
        server.stop()
    say("SQLite", "`oddson --help`", f"{helping:.2f} s")
    say(
        "SQLite",
        "`oddson serve` to first reply",
        f"{times[0]:.1f} s at first, then {median(times[1:]):.1f} s",
    )


def _commands(subject, database, units):
    facts, folder = json.loads(subject.inside("facts")), subject.installation.folder
    now = datetime.now(UTC).isoformat()
    orders = (f"{known_unit(1 + 97 * row % units)},purchase,{now}\n" for row in range(_IMPORTED))
    (folder / "orders.csv").write_text("unit,event,date\n" + "".join(orders))
    for size, *words in (
        (facts, "recount"),
        (facts, "backup", folder / "backup.gz"),
        (_IMPORTED, "import", folder / "orders.csv", "--project", "shop", "--events"),
    ):
        started = time.perf_counter()
        subject.installation.run(*words)
        rate = size / (time.perf_counter() - started)
        say(database, f"`oddson {words[0]}` of {size:,} facts", f"{rate:,.0f} a second")


def _add_experiments(subject):
    """Returns how many are called other-0, other-1 and so on."""
    api = subject.api
    others = EXPERIMENTS - api.get("/experiments")["count"] - 1
    for number in range(others):
        api.create(f"other-{number}", VARIANTS)
    api.create("year", VARIANTS)
    subject.inside("a_year", "year")
    return others


def _fill(subject, database, units):
    api = subject.api

    def enrol(batch):
        """Returns how many had to be sent again."""
        answers = api.allocate_all(batch)
        again = [unit for unit, answer in answers.items() if not answer["enrolled"]]
        return len(again) + enrol(again) if again else 0

    # In the index's order, which is quick and leaves its pages full for the inserts to come.
    ids, repeated, memory = sorted(map(known_unit, range(1, units + 1))), 0, []
    batches = [ids[start : start + 1000] for start in range(0, units, 1000)]
    with ThreadPoolExecutor(4) as pool:
        for half in (batches[: len(batches) // 2], batches[len(batches) // 2 :]):
            repeated += sum(pool.map(enrol, half))
            memory.append(f"{subject.memory_mb():.0f} MB")
    say(database, f"memory halfway and after {units:,} distinct units", ", ".join(memory))
    say(database, "of those, answered `degraded` at first", f"{repeated:,}")
    subject.lag()
