"""Random faults under load on both deployments: `python -m benchmarks.faults`. Linux only.

Exits with 1 if an acknowledged fact was lost, or anything was counted wrongly.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict

from tests.faults.audit import audit, enrolled_unawares
from tests.faults.deployments import Embedded, Production
from tests.faults.trial import draw_faults, run_trial
from tests.support.api import Api
from tests.support.processes import wait_for


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help="on each deployment")
    parser.add_argument("--only", choices=["embedded", "production"])
    parser.add_argument("--rate", type=float, default=200, help="requests a second, at most")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tmpfs", action="store_true", help="fill a real file system; needs root")
    options = parser.parse_args()
    kept = True
    for name in [options.only] if options.only else ["embedded", "production"]:
        with tempfile.TemporaryDirectory(prefix="oddson-faults-") as folder:
            is_embedded = name == "embedded"
            unstarted = Embedded(folder, tmpfs=options.tmpfs) if is_embedded else Production(folder)
            with unstarted as deployment:
                kept &= _trial(name, deployment, options)
    sys.exit(not kept)


def _trial(name, deployment, options):
    chance, episodes = random.Random(options.seed), defaultdict(list)

    def note(episode):
        episodes[episode.fault].append(episode)
        done, seconds = sum(map(len, episodes.values())), episode.recovered - episode.began
        print(f"{name} {done}/{options.faults}: {episode.fault}, {seconds:.1f} s", file=sys.stderr)

    faults = draw_faults(type(deployment), options.faults, chance)
    ledger = run_trial(deployment, faults, chance, rate=options.rate, on_episode=note)
    print(f"\n## {name}\n")
    print("| fault | times | median recovery | slowest | allocations, p99 | slowest |")
    print("| --- | --: | --: | --: | --: | --: |")
    for fault, own in sorted(episodes.items()):
        print(f"| {fault.replace('_', ' ')} | {len(own)} | {_timings(own, ledger)} |")
    print(
        f"\nAcknowledged: {len(ledger.variants):,} units, {len(ledger.acknowledged_events):,} "
        f"events, {len(ledger.links):,} links. Replies: {dict(ledger.replies)}."
    )
    print(f"Of 10 revoked keys, the last to stop took {_revocation(deployment, chance):.2f} s.")
    unawares = len(enrolled_unawares(deployment, ledger))
    print(f"Told `degraded` while their commit went through: {unawares:,} units.")
    wrong = audit(deployment, ledger)
    print(f"BROKEN: {wrong}" if wrong else "Nothing was lost, assigned twice or counted twice.")
    return not wrong


def _revocation(deployment, chance):
    """The longest time from asking until every process refuses the key."""

    def refuse(key):
        holders = [Api(api.client, key) for api in deployment.apis]
        return all(each.send("POST", "/events", {}).status_code == 401 for each in holders)

    def once():
        created = deployment.api.post("/keys", {"scope": "server"})
        for api in deployment.apis:
            Api(api.client, created["key"]).post("/events", {"events": []})
        time.sleep(chance.random() / 2)
        started = time.monotonic()
        deployment.api.call("DELETE", f"/keys/{created['id']}")
        wait_for(lambda: refuse(created["key"]), pause=0.01)
        return time.monotonic() - started

    return max(once() for _ in range(10))


def _timings(episodes, ledger):
    recoveries = [episode.recovered - episode.ended for episode in episodes]
    waits = sorted(
        1000 * seconds
        for at, seconds in ledger.allocation_times
        if any(episode.began <= at <= episode.recovered for episode in episodes)
    )
    return (
        f"{statistics.median(recoveries):.1f} s | {max(recoveries):.1f} s | "
        f"{waits[len(waits) * 99 // 100]:,.0f} ms | {waits[-1]:,.0f} ms"
    )


if __name__ == "__main__":
    main()
