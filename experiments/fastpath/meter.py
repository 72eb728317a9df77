"""Counts the fast path's work, cheaply enough to do for every request."""

from collections import Counter


class Meter:
    def __init__(self) -> None:
        self.requests: Counter[tuple[str, int]] = Counter()
        self.request_seconds = 0.0
        self.commits = 0
        self.committed_items = 0
        self.commit_seconds = 0.0

    def request(self, route: str, status: int, seconds: float) -> None:
        self.requests[route, status] += 1
        self.request_seconds += seconds

    def commit(self, items: int, seconds: float) -> None:
        self.commits += 1
        self.committed_items += items
        self.commit_seconds += seconds
