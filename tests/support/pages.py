"""Reads pages as a person would, and gives them results of a known truth to show."""

import html
import re
from datetime import timedelta

import time_machine
from django.utils.html import strip_tags


def words(response):
    """The text of a page, without its markup and its marks of direction."""
    assert response.status_code == 200, response
    spaced = re.sub(r"</(td|th|dt|dd|strong)>|</?small>", r" \g<0>", response.text)
    text = html.unescape(strip_tags(spaced)).replace("\u2068", "").replace("\u2069", "")
    return " ".join(text.split())


def convert(api, rates, *, units=2000, key="checkout", event="purchase", prefix="u", **fields):
    """Sends `units` units, of which each variant's first `rate` convert. Returns the counts."""
    allocations = api.allocate_all((f"{prefix}{number}" for number in range(units)), key)
    counts = {}
    for variant, rate in rates.items():
        own = [unit for unit, got in allocations.items() if got["variant"] == variant]
        converted = own[: round(rate * len(own))]
        for start in range(0, len(converted), 1000):
            api.track_all(converted[start : start + 1000], event, **fields)
        counts[variant] = len(own), len(converted)
    api.run_jobs()
    return counts


def close_windows(api):
    """Analyses as if a fortnight had passed."""
    with time_machine.travel(timedelta(days=14)):
        api.run_jobs()
