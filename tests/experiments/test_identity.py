import itertools
import random

from experiments.models import Assignment, Event, Link
from experiments.services.keys import create_key
from experiments.services.projects import create_project
from tests.support.inprocess import LocalApi


def find_unit(api, variant, prefix, experiment="checkout"):
    """Enrols units until one gets `variant`, and erases the others."""
    for number in itertools.count():
        unit = f"{prefix}-{number}"
        if api.allocate(unit, experiment)["variant"] == variant:
            return unit
        api.post("/erase", {"unit": unit})
    return None


def test_signing_in_keeps_the_variant_and_counts_one_unit(api):
    api.create()
    cookie = find_unit(api, "b", "cookie")
    answer = api.allocate("user", anonymous=cookie)
    api.track("user")
    api.track(cookie)
    assert (answer["variant"], answer["reason"]) == ("b", "sticky")
    assert api.counts() == {"control": (0, 0), "b": (1, 1)}


def test_of_two_devices_the_earliest_exposure_wins(api):
    api.create()
    phone, laptop = find_unit(api, "b", "phone"), find_unit(api, "control", "laptop")
    api.track(laptop)
    assert api.counts() == {"control": (1, 1), "b": (1, 0)}
    assert api.identify("user", laptop)
    assert api.allocate(laptop)["variant"] == "control"
    assert api.identify("user", phone)
    assert {api.allocate(unit)["variant"] for unit in ("user", phone, laptop)} == {"b"}
    assert api.counts() == {"control": (0, 0), "b": (1, 1)}
    assert "identity_conflicts" in [finding["code"] for finding in api.results()["health"]]


def test_two_people_on_one_device_stay_two(api):
    api.create()
    api.allocate("first", anonymous="tablet")
    assert api.allocate("second", anonymous="tablet")["reason"] == "assigned"
    assert not api.identify("second", "tablet")
    api.track("second")
    assert api.totals() == (2, 1)


def test_links_never_chain(api):
    assert api.identify("user", "cookie")
    assert not api.identify("cookie", "older cookie")
    assert not api.identify("other user", "user")
    assert api.identify("user", "cookie")
    assert Link.objects.count() == 1


def test_a_browser_cannot_move_a_users_own_assignment(api):
    api.create(browser=True)
    cookie, user = find_unit(api, "b", "cookie"), find_unit(api, "control", "user")
    assert api.with_scope("browser").identify(user, cookie)
    assert api.allocate(user)["variant"] == "control"
    assert api.counts() == {"control": (1, 0), "b": (0, 0)}


def test_a_browser_cannot_pass_a_user_off_as_an_anonymous_id(api):
    api.create()
    cookie = "3f2b8c1e-7a54-4d0e-9b6f-2c8d1e5a7f90"
    api.allocate_all(["41", cookie])
    api.track("somebody.with.a.long.name@shop.example")
    browser = api.with_scope("browser")
    assert not browser.identify("stranger", "41")
    assert not browser.identify("stranger", "somebody.with.a.long.name@shop.example")
    assert browser.identify("user", cookie)
    assert api.identify("other user", "41")


def test_signing_up_does_not_roll_the_traffic_share_again(api):
    api.create(traffic=0.5)
    before = api.allocate_all(f"cookie-{number}" for number in range(60))
    requests = [{"experiment": "checkout", "unit": f"user of {c}", "anonymous": c} for c in before]
    after = api.post("/allocate/batch", {"requests": requests})["results"]
    assert [(each["variant"], each["enrolled"]) for each in after] == [
        (each["variant"], each["enrolled"]) for each in before.values()
    ]


def test_with_activation_the_device_that_saw_the_change_first_wins(api):
    api.create(activation_event="seen")
    idle, active = find_unit(api, "control", "idle"), find_unit(api, "b", "active")
    api.track(active, "seen")
    for device in (idle, active):
        api.identify("user", device)
    api.allocate("user")  # caches an answer from before the worker saw the activation
    assert api.counts() == {"control": (0, 0), "b": (1, 0)}
    assert api.allocate("user")["variant"] == "b"


def test_facts_in_any_order_give_the_same_counts(api):
    api.create(goal={"event": "purchase", "kind": "value"})
    for seed in range(12):
        user, phone, laptop = (f"{name}-{seed}" for name in ("user", "phone", "laptop"))
        api.allocate(phone)
        steps = [
            (api.allocate, laptop, {}),
            (api.allocate, user, {}),
            (api.identify, user, {"anonymous": phone}),
            (api.identify, user, {"anonymous": laptop}),
            (api.track, laptop, {"value": 10, "id": seed}),
            (api.track, user, {"value": 3, "reverses": seed}),
            (api.track, phone, {"value": 1}),
        ]
        chance = random.Random(seed)
        chance.shuffle(steps)
        for call, unit, fields in steps:
            call(unit, **fields)
            if chance.random() < 0.4:
                api.run_jobs()
    assert api.totals() == (12, 12)
    assert sum(variant["total"] for variant in api.results()["variants"]) == 12 * 8


def test_erasure_removes_a_person_under_every_id(api):
    api.create()
    api.allocate("cookie")
    api.allocate("bystander")
    api.identify("user", "cookie")
    api.track_all(["user", "cookie", "bystander"])
    assert api.totals() == (2, 2)
    erased = api.post("/erase", {"unit": "cookie"})
    assert erased == {"ids": ["user", "cookie"], "assignments": 1, "events": 2}
    assert api.totals() == (1, 1)
    for model in (Assignment, Event):
        assert list(model.objects.values_list("unit", flat=True)) == ["bystander"]
    assert api.allocate("cookie")["reason"] == "assigned"
    assert api.allocate("user", anonymous="cookie")["reason"] == "sticky"


def test_erasure_before_the_worker_has_counted_leaves_nothing(api):
    api.create()
    api.allocate(7)
    api.post("/erase", {"unit": 7})
    assert api.totals() == (0, 0)


def test_projects_share_no_facts(api):
    key = create_key(create_project("staging", actor="a test"), "admin", actor="a test")[1]
    staging = LocalApi(api.application, key)
    for client in (api, staging):
        client.create()
        assert client.allocate("u")["reason"] == "assigned"
    assert staging.track("u", id=1)["accepted"] == api.track("other", id=1)["accepted"] == 1
    staging.identify("u", "other")
    assert (api.totals(), staging.totals()) == ((1, 0), (1, 1))
