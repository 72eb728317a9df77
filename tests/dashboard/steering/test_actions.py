import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.urls import reverse

from dashboard.steering.catalogue import ACTIONS
from experiments.models import Experiment
from experiments.services.projects import edit_project
from tests.support.pages import close_windows, convert, words

PAGE = "/p/shop/e/checkout/"


def stored():
    return Experiment.objects.get(key="checkout")


def version_in(response):
    return re.search(r'name="version" value="(\d+)"', response.text)[1]


def confirm(client, action, **fields):
    """Opens the confirmation and sends it, as a browser does."""
    return client.post(PAGE + action, {"version": version_in(client.get(PAGE + action)), **fields})


def served(api, unit="somebody"):
    api.run_jobs()
    allocation = api.allocate(unit)
    return allocation["variant"], allocation["reason"]


def test_each_step_does_to_visitors_what_its_confirmation_says(api, editor):
    api.create(start=False)
    assert "No purchase event has arrived yet" in words(editor.get(f"{PAGE}start"))
    assert confirm(editor, "start").url == PAGE
    own, reason = served(api)
    assert reason == "assigned"

    assert "everybody sees “control”" in words(editor.get(f"{PAGE}pause"))
    confirm(editor, "pause")
    assert served(api) == ("control", "not_running")
    confirm(editor, "resume")
    confirm(editor, "ramp", traffic="0")
    assert served(api) == (own, "sticky")
    assert served(api, "newcomer") == ("control", "not_in_traffic")

    assert "also outside the audience and traffic share" in words(editor.get(f"{PAGE}ship"))
    confirm(editor, "ship", variant="b", conclusion="It worked.\r\nTwice.")
    assert served(api, "newcomer") == ("b", "shipped")
    assert stored().conclusion == "It worked.\nTwice."
    assert stored().decisions.get().actor == "editor@example.com"

    confirm(editor, "archive")
    assert served(api) == ("b", "shipped")
    confirm(editor, "restore")
    confirm(editor, "ship", variant="control", conclusion="Rolled back.")
    assert served(api) == ("control", "shipped")
    assert not stored().archived


def test_shipping_warns_without_a_verdict_and_preselects_with_one(api, editor):
    api.create(mode="fixed")
    convert(api, {"control": 0.1, "b": 0.2})
    early = editor.get(f"{PAGE}ship")
    assert "No verdict backs this" in words(early)
    assert " checked" not in early.text
    close_windows(api)
    later = editor.get(f"{PAGE}ship")
    assert "No verdict backs this" not in words(later)
    assert re.search(r'value="b"[^>]* checked', later.text)


@pytest.mark.parametrize("typed", ["5%", "5", "5,0"])
def test_a_percentage_is_read_as_people_type_it(api, editor, typed):
    api.create()
    confirm(editor, "ramp", traffic=typed)
    assert stored().traffic == 0.05


@pytest.mark.parametrize(
    ("action", "fields", "cure"),
    [
        ("ramp", {"traffic": "150"}, "Enter 100% or less"),
        ("ramp", {"traffic": "half"}, "Enter a number"),
        ("schedule", {"ends_at": "2020-01-01T10:00", "at_end": "stop"}, "has passed"),
        ("schedule", {"ends_at": "9999-01-01T10:00", "at_end": "stop"}, "between the years"),
        ("schedule", {"ends_at": "9999-12-31T23:59", "at_end": "stop"}, "between the years"),
        ("add-variant", {"variant_name": "Other", "key": "b"}, "choose another"),
        ("add-variant", {"variant_name": "Other", "key": "a b"}, "Use letters, digits"),
        ("add-variant", {"variant_name": "Other", "payload": "{oops"}, "This is not JSON"),
    ],
)
def test_a_wrong_field_keeps_what_was_typed_and_says_the_cure(api, editor, action, fields, cure):
    api.create()
    before = stored().version
    response = confirm(editor, action, **fields)
    assert cure in words(response)
    assert all(value in response.text for value in fields.values())
    assert stored().version == before


def test_a_refused_conclusion_ships_nothing(api, editor):
    api.create(variants=("control", "b", "c"))
    response = confirm(editor, "ship", variant="b", conclusion="x" * 10_001)
    assert "at most 10000 characters" in words(response)
    assert stored().status == "running"


def test_two_people_do_not_overwrite_each_other(api, editor, admin):
    api.create()
    api.post("/experiments/checkout/stop")
    opened = version_in(editor.get(f"{PAGE}conclude"))
    confirm(admin, "conclude", conclusion="Theirs")

    refused = editor.post(f"{PAGE}conclude", {"version": opened, "conclusion": "Mine"})
    assert "admin@example.com got there first" in words(refused)
    assert "Mine This would replace: Theirs" in words(refused)
    assert stored().conclusion == "Theirs"

    editor.post(f"{PAGE}conclude", {"version": version_in(refused), "conclusion": "Mine"})
    assert stored().conclusion == "Mine"


@pytest.mark.parametrize("action", ["pause", "stop", "ship", "retire"])
@pytest.mark.parametrize("version", ["1", ""])
def test_a_stale_confirmation_does_nothing(api, editor, action, version):
    api.create()
    api.edit(traffic=0.5)
    before = stored().version
    response = editor.post(PAGE + action, {"version": version, "variant": "b"})
    assert re.search("got there first|out of date", words(response))
    assert stored().version == before


def test_an_action_that_no_longer_applies_says_so(api, editor):
    api.create()
    opened = version_in(editor.get(f"{PAGE}pause"))
    api.post("/experiments/checkout/stop")
    response = editor.post(f"{PAGE}pause", {"version": opened}, follow=True)
    assert "“Pause” does not apply" in words(response)
    assert stored().status == "stopped"


def test_variants_are_added_and_retired(api, editor):
    api.create()
    confirm(editor, "add-variant", variant_name="Dark green", payload='{"size": 1.0}')
    assert stored().variants.get(key="dark-green").payload == '{"size":1.0}'
    assert "cannot be chosen" in words(confirm(editor, "retire", variant="control"))
    confirm(editor, "retire", variant="b")
    assert set(stored().period.weights) == {"control", "dark-green"}
    assert "cannot be chosen" in words(confirm(editor, "ship", variant="b"))


def test_a_schedule_is_in_the_projects_time_zone(api, project, editor):
    edit_project(project, {"time_zone": "Asia/Kolkata"}, actor="a test")
    api.create(start=False)
    times = {
        "starts_at": "2100-01-01T09:00",
        "ends_at": "2100-01-01T08:00",
        "at_end": "ship_leader",
    }
    assert "Must be after the start" in words(confirm(editor, "schedule", **times))
    confirm(editor, "schedule", **times | {"ends_at": ""})
    assert stored().starts_at == datetime(2100, 1, 1, 3, 30, tzinfo=UTC)
    assert 'value="2100-01-01T09:00"' in editor.get(f"{PAGE}schedule").text


def test_an_experiment_ships_by_itself_when_asked_to(api, editor):
    api.create(mode="fixed")
    confirm(editor, "auto-ship", ship_on="winner")
    confirm(editor, "auto-ship", ship_on="")
    assert stored().ship_on == ""
    confirm(editor, "auto-ship", ship_on="winner")
    convert(api, {"control": 0.1, "b": 0.2})
    close_windows(api)
    assert stored().shipped_variant.key == "b"


def test_a_verdict_that_already_stands_ships_without_more_traffic(api, editor):
    api.create(mode="fixed", min_days=0, goal={"event": "purchase", "window_hours": 1})
    convert(api, {"control": 0.1, "b": 0.2})
    with time_machine.travel(timedelta(days=1)):
        api.run_jobs()
        assert "could ship at once" in words(editor.get(f"{PAGE}auto-ship"))
        confirm(editor, "auto-ship", ship_on="winner")
        api.run_jobs()
    assert stored().status == "shipped"


def test_a_draft_is_deleted(api, editor):
    api.create(start=False)
    assert confirm(editor, "delete").url == "/p/shop/"
    assert not Experiment.objects.exists()


def test_a_viewer_can_neither_open_nor_send_an_action(api, viewer):
    api.create()
    before = stored().version
    for action in ACTIONS:
        url = reverse(action.name, args=["shop", "checkout"])
        assert viewer.get(url).status_code == 403
        assert viewer.post(url, {"version": before, "variant": "b"}).status_code == 403
    assert stored().version == before
