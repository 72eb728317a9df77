"""Every page and call whose cost could grow with the data, one request at a time."""

import re
import time
from itertools import count
from statistics import median

import httpx

from benchmarks.client import Client
from benchmarks.service.load import known_unit

_PROJECT_PAGES = ("", "past", "new", "holdout", "audit", "keys", "import")
_EXPERIMENT_PAGES = (
    "", "?charts", "history", "edit", "connect", "connect/activity",
    f"connect?unit={known_unit(1)}", "ship", "segments", "export", "report",
)  # fmt: skip
_PROJECT_CALLS = ("experiments", "audit", "feed/experiments.csv")
_EXPERIMENT_CALLS = (
    "results", "segments", "export/summary.xlsx", "export/daily.csv", "export/notebook.ipynb",
)  # fmt: skip
_EXPERIMENTS = ("year", "checkout")
_REPEATS = 9

PATHS = [
    "/status",
    *(f"/p/shop/{page}" for page in _PROJECT_PAGES),
    *(f"/p/shop/e/{key}/{page}" for key in _EXPERIMENTS for page in _EXPERIMENT_PAGES),
    *(f"/api/v1/{call}" for call in _PROJECT_CALLS),
    *(f"/api/v1/experiments/{key}/{call}" for key in _EXPERIMENTS for call in _EXPERIMENT_CALLS),
]


def milliseconds(subject):
    """Yields the name and the median time of each."""
    api, url, numbers = subject.api, subject.server.url, count(1)
    output = subject.installation.run("sign_in", "bench@example.com", "--admin", "--url", url)
    with httpx.Client(base_url=url, timeout=120) as visitor:
        visitor.get(re.search(r"http\S+", output.stdout)[0], follow_redirects=True)
        visitor.headers["Authorization"] = f"Bearer {api.key}"
        for path in PATHS:
            yield path, _timed(lambda path=path: visitor.get(path).raise_for_status())
    client = Client(url, subject.server_key)
    changes = {
        "a new unit's variant by the Python client": lambda: _enrol(client, f"py-{next(numbers)}"),
        "create an experiment": lambda: api.create(f"timed-{next(numbers)}"),
        "edit an experiment": lambda: api.edit(name=f"Checkout {next(numbers)}"),
        "link two ids": lambda: api.identify(f"user-{next(numbers)}", known_unit(next(numbers))),
        "erase a unit": lambda: api.post("/erase", {"unit": known_unit(next(numbers))}),
    }
    for name, change in changes.items():
        yield name, _timed(change)


def _enrol(client, unit):
    assert client.allocate("checkout", unit, fallback="control").reason == "assigned"


def _timed(action):
    times = []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return 1000 * median(times)
