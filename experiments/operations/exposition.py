"""The meter and the vitals in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from experiments import clock
from experiments.fastpath.meter import ITEMS, SECONDS, Series
from experiments.operations.vitals import Vitals


class Reading(Collector):
    """`vitals` is missing while the database is away."""

    def __init__(self, totals: Mapping[Series, float], vitals: Vitals | None) -> None:
        self._totals, self._vitals = totals, vitals

    def as_text(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(self)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        yield from self._requests()
        yield from self._commits()
        yield _gauge("database_up", "Whether the database answers.", self._vitals is not None)
        if self._vitals:
            yield from _vitals(self._vitals)

    def _named(self, name: str) -> dict[Series, float]:
        return {series[1:]: value for series, value in self._totals.items() if series[0] == name}

    def _requests(self) -> Iterator[Metric]:
        by_status: dict[tuple[str, str], float] = defaultdict(float)
        by_route: dict[str, dict[Series, float]] = defaultdict(lambda: defaultdict(float))
        for (route, status, bucket), count in self._named("requests").items():
            by_status[str(route), str(status)] += count
            by_route[str(route)][bucket,] += count
        requests = CounterMetricFamily("oddson_requests", "Replies.", labels=["route", "status"])
        for labels, count in sorted(by_status.items()):
            requests.add_metric(labels, count)
        yield requests
        latency = HistogramMetricFamily(
            "oddson_request_seconds", "Time to reply.", labels=["route"]
        )
        for route, counts in sorted(by_route.items()):
            total = self._totals.get(("seconds", route), 0)
            latency.add_metric([route], _buckets(SECONDS, counts), total)
        yield latency

    def _commits(self) -> Iterator[Metric]:
        for name, bounds, meaning in (
            ("commit_items", ITEMS, "Allocations, events and links in one commit."),
            ("commit_seconds", SECONDS, "Time that one commit took."),
        ):
            buckets = _buckets(bounds, self._named(name))
            total = self._totals.get((f"{name}_sum",), 0)
            yield HistogramMetricFamily(f"oddson_{name}", meaning, buckets, total)
        refused = CounterMetricFamily(
            "oddson_refused_items", "Items that were degraded or refused.", labels=["kind", "cause"]
        )
        for labels, count in sorted(self._named("refused").items()):
            refused.add_metric(list(map(str, labels)), count)
        yield refused


def _vitals(vitals: Vitals) -> Iterator[Metric]:
    yield _gauge("database_bytes", "Size of the database.", vitals.database_bytes)
    yield _gauge("facts_waiting", "Facts stored and not yet counted.", vitals.facts_waiting)
    yield _gauge("counting_lag_seconds", "Age of the oldest uncounted fact.", vitals.counting_lag)
    yield _gauge("analysis_lag_seconds", "How overdue the analysis is.", vitals.analysis_lag)
    ran_at = (vitals.jobs_ran_at or 0) / clock.SECOND
    yield _gauge("jobs_heartbeat_timestamp_seconds", "When jobs last ran.", ran_at)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"oddson_{name}", meaning, value)


def _buckets(bounds: Sequence[float], counts: Mapping[Series, float]) -> list[tuple[str, float]]:
    labels = [*(str(float(bound)) for bound in bounds), "+Inf"]
    each = (counts.get((index,), 0) for index in range(len(labels)))
    return list(zip(labels, accumulate(each), strict=True))
