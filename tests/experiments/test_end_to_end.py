"""Real processes and real HTTP, on both deployments."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import httpx

from tests.support.api import Api
from tests.support.processes import wait_for

TRUE_RATES = {"control": 0.05, "b": 0.10, "c": 0.25}


def test_traffic_ends_on_the_best_variant_and_every_count_is_exact(live):
    live.create(variants=TRUE_RATES)
    chance, units, conversions = Random(1), Counter(), Counter()
    for start in range(0, 3000, 500):
        variants = {
            u: a["variant"] for u, a in live.allocate_all(range(start, start + 500)).items()
        }
        buyers = [
            unit for unit, variant in variants.items() if chance.random() < TRUE_RATES[variant]
        ]
        live.track_all(buyers)
        units.update(variants.values())
        conversions.update(variants[unit] for unit in buyers)
        live.wait_for_totals(units.total(), conversions.total())
    assert live.counts() == {key: (units[key], conversions[key]) for key in TRUE_RATES}
    assert units["c"] > units.total() / 2
    assert live.results()["variants"][2]["prob_best"] > 0.99
    live.installation.run("recount", "--check")


def test_two_processes_agree_on_every_unit_and_hear_of_a_ship(installation):
    key, servers = installation.create_key(), [installation.serve() for _ in range(2)]
    apis = [Api(httpx.Client(base_url=server.url, timeout=30), key) for server in servers]
    apis[0].create(variants="abcdefgh")
    with ThreadPoolExecutor(50) as pool:
        for unit in range(5):
            answers = list(pool.map(lambda api, unit=unit: api.allocate(unit), apis * 25))
            assert len({answer["variant"] for answer in answers}) == 1
            assert Counter(answer["reason"] for answer in answers) == {"assigned": 1, "sticky": 49}
        # The same units and event ids in opposite orders would deadlock if they were not sorted.
        orders = [range(5, 1000), range(999, 4, -1)]
        forward, backward = pool.map(Api.allocate_all, apis, orders)
        events = [[{"unit": n, "event": "purchase", "id": n} for n in order] for order in orders]
        receipts = list(
            pool.map(lambda api, own: api.post("/events", {"events": own}), apis, events)
        )
    assert all(forward[unit]["variant"] == backward[unit]["variant"] for unit in forward)
    assert sum(receipt["accepted"] for receipt in receipts) == 995
    apis[1].wait_for_totals(1000, 995)

    apis[0].post("/experiments/checkout/ship", {"variant": "b"})
    wait_for(lambda: apis[1].allocate(0)["reason"] == "shipped")
    installation.run("recount", "--check")
