"""Made the fixture: `python -m tests.oddson.first_release.make`.

Its worth is that it is old. Do not run this again once the first release is out; to cover a later
release, add a folder beside this one.
"""

import json
import os
from contextlib import closing
from datetime import UTC, datetime, timedelta

import django
import time_machine

from tests.oddson.first_release import BACKUP, EXPECTED

UNITS = [f"u{number}" for number in range(120)] + ['名前\t\\N "quoted"\n']


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from experiments.management.base import migrate
    from experiments.operations.backup import back_up
    from experiments.services.keys import create_key
    from experiments.services.projects import create_project
    from tests.support.inprocess import Application, LocalApi

    migrate()
    with time_machine.travel(datetime(2025, 1, 6, 9, tzinfo=UTC)) as traveller:
        project = create_project("shop", actor="a script", time_zone="Europe/Berlin")
        key = create_key(project, "admin", actor="a script")[1]
        with closing(Application()) as application:
            expected = {"key": key, **_experiment(LocalApi(application, key), traveller)}
        _people(project)
        with BACKUP.open("wb") as file:
            back_up(file)
    EXPECTED.write_text(json.dumps(expected, separators=(",", ":")) + "\n")


def _experiment(api, traveller):
    variants = ["control", {"key": "b", "payload": {"price": 1.0}}, "c"]
    api.create(variants=variants, segments=["country"], metrics=[{"event": "refund"}])
    api.create("prices", goal={"event": "purchase", "kind": "value"}, mode="fixed")
    api.create("draft", start=False)
    assigned = api.allocate_all(UNITS, attributes={"country": "DE"})
    api.allocate_all(UNITS, "prices")
    api.identify("u1", "cookie")
    api.track("cookie", id="order-7", value=20.5)
    api.track("u1", "refund", reverses="order-7", value=0.25)
    api.track_all(UNITS[2::3], value=12.34)
    # Its square needs more than 64 bits.
    api.track("u3", value=987_654_321.123456)
    api.allocate("erased")
    api.run_jobs()
    api.post("/erase", {"unit": "erased"})
    api.post("/experiments/prices/ship", {"variant": "b"})
    traveller.shift(timedelta(days=10))
    return {
        "variants": {unit: answer["variant"] for unit, answer in assigned.items()},
        "results": {key: api.results(key) for key in ("checkout", "prices")},
    }


def _people(project):
    from dashboard.models import Channel, Membership
    from dashboard.team.accounts import create_user

    user = create_user("editor@example.com")
    Membership.objects.create(project=project, user=user, role="editor")
    address = "editor@example.com"
    channel = Channel.objects.create(project=project, kind="email", address=address, topics=[])
    channel.deliveries.create(message={"text": "Delivered."}, state="sent")


if __name__ == "__main__":
    main()
