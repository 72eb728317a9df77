"""The jobs under load, and everything again with millions of units and 500 experiments stored."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import median

import httpx

from benchmarks.service import works
from benchmarks.service.comparison import compare
from benchmarks.service.load import known_unit
from benchmarks.service.subject import VARIANTS

EXPERIMENTS = 500


def say(database, what, figure):
    print(f"- {database}, {what}: {figure}", flush=True)


def jobs_under_load(subject, database, seconds):
    peak = subject.run(works.NEW_UNITS, seconds)
    behind = f"results {subject.lag():.1f} s behind at the end"
    say(database, f"{seconds} s at the peak of {peak.rate:,.0f} new units a second", behind)
    # Each connection waits between requests, for about half of that rate.
    half = replace(works.NEW_UNITS, pause_ms=max(1, round(1.4 * 64_000 / peak.rate)))
    with ThreadPoolExecutor(1) as pool:
        running, lags = pool.submit(subject.run, half, 10), []
        while not running.done():
            lags.append(subject.lag())
    ages = f"median {median(lags):.1f} s, at most {max(lags):.1f} s"
    say(database, f"age of the results at {running.result().rate:,.0f} a second", ages)


def at_size(subject, unleash, database, empty_ratios, options):
    _fill(subject, options.units)
    say(database, f"memory after {options.units:,} distinct units", f"{subject.memory_mb():.0f} MB")
    chosen = {name: works.WORKS[name] for name in ("new units", "single events")}
    chosen["returning units, not cached"] = replace(works.RETURNING, known=options.units)
    for name, ratio in compare(subject, unleash, f"{database}, full", chosen, options).items():
        if name in empty_ratios:
            say(database, f"{name}, full against empty", f"{ratio / empty_ratios[name]:.2f}x")
    tick = json.loads(subject.inside("idle_tick"))
    say(database, "a tick with nothing to do", f"{tick['ms']:.1f} ms, {tick['writes']} writes")
    _pages(subject, database)
    facts, started = json.loads(subject.inside("facts")), time.perf_counter()
    subject.installation.run("recount")
    say(
        database,
        f"recount of {facts:,} facts",
        f"{facts / (time.perf_counter() - started):,.0f} a second",
    )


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


def _fill(subject, units):
    api, step = subject.api, 50_000
    for number in range(EXPERIMENTS - api.get("/experiments")["count"] - 1):
        api.create(f"other-{number}", VARIANTS)
    api.create("year", VARIANTS)
    subject.inside("a_year", "year")

    def send(start):
        api.allocate_all(known_unit(n + 1) for n in range(start, min(start + step, units)))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, range(0, units // 2, step)))
        halfway = subject.memory_mb()
        list(pool.map(send, range(units // 2 // step * step, units, step)))
    print(f"- memory halfway: {halfway:.0f} MB", flush=True)
    subject.lag()


def _pages(subject, database):
    url = subject.server.url
    output = subject.installation.run(
        "sign_in", "bench@example.com", "--admin", "--url", url
    ).stdout
    with httpx.Client(base_url=url, follow_redirects=True) as visitor:
        visitor.get(re.search(r"http\S+", output)[0])
        visitor.follow_redirects = False
        visitor.headers["Authorization"] = f"Bearer {subject.api.key}"
        for path in (
            "/p/shop/",
            "/p/shop/e/year/",
            "/p/shop/e/checkout/",
            "/api/v1/experiments/year/results",
        ):
            replies = [visitor.get(path).raise_for_status() for _ in range(15)]
            say(
                database,
                path,
                f"{1000 * median(each.elapsed.total_seconds() for each in replies):.0f} ms",
            )
