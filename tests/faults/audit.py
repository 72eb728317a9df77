"""Holds the database and the results against the ledger. Shares no code with the counting."""

from collections import Counter, defaultdict


def stored_assignments(deployment):
    return deployment.query(
        "SELECT unit, key FROM experiments_assignment"
        " JOIN experiments_variant ON experiments_variant.id = variant_id"
    )


def audit(deployment, ledger):
    """What is wrong, by kind: empty when every promise was kept."""
    rows = stored_assignments(deployment)
    assigned = dict(rows)
    values = deployment.query("SELECT value FROM experiments_event")
    events = Counter(value // 1_000_000 for (value,) in values)
    links = dict(deployment.query("SELECT anonymous, unit FROM experiments_link"))
    found = {
        "wrong replies": ledger.wrong_replies,
        "assignments lost": [unit for unit in ledger.variants if unit not in assigned],
        "units in two variants": [
            unit
            for unit, told in ledger.variants.items()
            if len(told | {assigned.get(unit, min(told))}) > 1
        ]
        + [unit for unit, times in Counter(unit for unit, _ in rows).items() if times > 1],
        "events lost": sorted(ledger.acknowledged_events - set(events)),
        "events stored twice": [serial for serial, times in events.items() if times > 1],
        "links lost": [each for each, user in ledger.links.items() if links.get(each) != user],
        "facts that nobody sent": [
            *set(assigned) - ledger.asked,
            *set(events) - set(ledger.events),
        ],
        "results that differ": _differences(deployment, ledger, assigned, events),
        "recount": _recount(deployment),
    }
    return {kind: cases[:10] for kind, cases in found.items() if cases}


def enrolled_unawares(deployment, ledger):
    """Units that only ever heard `degraded`, though the commit that was under way went through."""
    told_only = ledger.answered_degraded - set(ledger.variants) - ledger.unanswered
    return told_only & set(dict(stored_assignments(deployment)))


def _differences(deployment, ledger, assigned, events):
    units, buyers, revenue = Counter(assigned.values()), defaultdict(set), Counter()
    for serial in events:
        user = ledger.events.get(serial)
        buyers[assigned.get(user)].add(user)
        revenue[assigned.get(user)] += serial
    results = deployment.api.results()
    shown_revenue = {each["key"]: each["total"] for each in results["metrics"][0]["variants"]}
    differences = []
    for variant in results["variants"]:
        key = variant["key"]
        shown = variant["units"], variant["conversions"], round(shown_revenue[key])
        if shown != (due := (units[key], len(buyers[key]), revenue[key])):
            differences.append(f"{key} shows {shown}, and should show {due}")
    return differences


def _recount(deployment):
    done = deployment.installation.run("recount", "--check", check=False)
    return [done.stdout + done.stderr] if done.returncode else []
