"""Creating, editing and duplicating, through the pages."""

from datetime import UTC, datetime

import pytest

from experiments import limits
from experiments.definition import Definition
from experiments.services import editing, holdout, lifecycle
from experiments.services.projects import create_project, edit_project

HOSTILE = "</textarea><script>alert('x')</script> \"שלום\" 🎉, a=b"

EVERYTHING = {
    "name": HOSTILE,
    "hypothesis": f"Two\nlines {HOSTILE}",
    "mode": "fixed",
    "variants": [
        {"key": "control", "name": "Old", "payload": "text", "weight": 1.234},
        {"key": "b.2", "name": HOSTILE, "description": "a\nb",
         "payload": {"n": [1.0, HOSTILE] * 4}},
    ],
    "goal": {"event": HOSTILE, "kind": "value", "direction": "down", "window_hours": 0.5,
             "cap": 250.5, "server_only": True},
    "metrics": [{"event": "view", "kind": "count", "window_hours": 1.2345678}],
    "guardrails": [{"event": "refund", "direction": "down", "auto_retire": True}],
    "prior": {"alpha": 8, "beta": 192},
    "thresholds": {"error_rate": 0.07, "risk": 0.0025, "min_conversions": 1500, "min_effect": 0.1},
    "min_units": 2000,
    "min_days": 3.5,
    "traffic": 0.29,
    "audience": {"match": "any", "rules": [
        {"attribute": HOSTILE, "op": "in",
         "value": ["DE", "18", 18, 1.5, True, "true", "", HOSTILE]},
        {"attribute": "age", "op": "between", "value": [18, 65.5]},
        {"attribute": "app", "op": "version_gte", "value": "2.10"},
        {"attribute": "city", "op": "equals", "value": "Paris, Texas"},
    ]},
    "layer": {"key": "basket", "share": 0.25},
    "activation_event": "saw_it",
    "browser": True,
    "segments": ["device", HOSTILE],
    "pins": {"tester": "b.2", f" {HOSTILE}\n": "control"},
    "at_end": "ship_leader",
    "ship_on": "winner",
    "owner": "Growth",
    "tags": ["one", "2", "a, b"],
}  # fmt: skip


def test_three_fields_are_enough(new, stored, editor):
    assert new.save().url == "/p/shop/e/checkout/connect"
    assert stored() == Definition(
        key="checkout",
        name="Checkout",
        variants=[{"key": "control", "name": "Control"}, {"key": "green", "name": "Green"}],
        goal={"event": "purchase"},
        owner=editor.user.email,
    )


def test_sending_the_form_twice_creates_one_experiment(new, project):
    new.type({"name": "ボタン", "variants-1-name": "緑", "start": ""})
    assert new.save().url == new.save().url
    assert project.experiments.get().status == "running"


def test_every_setting_survives_a_trip_through_the_form(make, open_form, stored):
    steered_elsewhere = {"conclusion", "archived"}
    left_out = {"key", "starts_at", "ends_at"} | steered_elsewhere
    assert set(EVERYTHING) == set(Definition.model_fields) - left_out
    make(**EVERYTHING)
    form = open_form("e/checkout/duplicate")
    assert "<script>alert" not in form.html
    form.type({"name": HOSTILE}).save()
    assert stored("checkout-2").model_dump_json() == (
        stored().model_copy(update={"key": "checkout-2"}).model_dump_json()
    )


@pytest.mark.parametrize("state", ["draft", "running", "stopped"])
def test_saving_without_typing_changes_nothing(make, open_form, state):
    ends_at = datetime(2100, 1, 1, 10, 20, 30, tzinfo=UTC)
    odd = {"ends_at": ends_at, "prior": {"alpha": 1 / 3, "beta": 7}}
    experiment = make(start=state != "draft", **EVERYTHING | odd)
    if state == "stopped":
        experiment = lifecycle.stop(experiment, actor="a test")
    version = experiment.version
    open_form("e/checkout/edit").save()
    experiment.refresh_from_db()
    assert experiment.version == version


def test_times_are_in_the_projects_zone(project, new, stored):
    edit_project(project, {"time_zone": "Asia/Tokyo"}, actor="a test")
    new.type({"starts_at": "2100-01-02T09:00", "ends_at": "2100-02-02T09:00"}).save()
    assert stored().starts_at == datetime(2100, 1, 2, tzinfo=UTC)
    assert stored().ends_at == datetime(2100, 2, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "typed", "cure"),
    [
        ("name", " ", "Name the experiment."),
        ("name", "x" * 201, "Use 200 characters or fewer."),
        ("key", "two words", "Use letters, digits"),
        ("traffic", "half", "Enter a number, such as 5%."),
        ("traffic", "120", "Enter 100% or less."),
        ("thresholds-error_rate", "60", "Enter less than 50%."),
        ("goal-window_hours", "3", "with its unit"),
        ("goal-window_hours", "2 years", "with its unit"),
        ("goal-window_hours", "400 days", "Enter 366 days or less."),
        ("goal-cap", "1,000", "Enter 1000 or 1.000."),
        ("variants-1-payload", "{colour: green}", "line 1, column 2"),
        pytest.param("variants-1-payload", "[" * 5000 + "]" * 5000, "nested", id="deep"),
        pytest.param("variants-1-payload", "[" * 500_000, "nested too deeply", id="deeper"),
        ("variants-1-payload", "NaN", "JSON"),
        ("variants-1-weight", "0", "or more."),
        ("prior-units", "0.001", "Enter more units"),
        ("pins", "tester", "Line 1 needs an ="),
        ("pins", "tester = blue", "not a variant"),
        ("segments", ",".join("abcdefghijk"), "Use 10 entries or fewer."),
        ("ends_at", "tomorrow", "valid date"),
        ("min_units", "2.5", "whole number"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_field_keeps_what_was_typed_and_says_what_to_change(
    new, project, name, typed, cure
):
    form = new.type({name: typed, "hypothesis": HOSTILE}).refused()
    assert cure in form.errors[name]
    assert (form[name], form["hypothesis"]) == (typed, HOSTILE)
    assert not project.experiments.exists()


def test_a_fault_is_shown_on_its_own_row(new):
    new.add("rules", attribute="country", op="in", typed="DE")
    new.add("rules", attribute="age", op="lt", typed="young")
    assert new.refused().errors["rules-101-typed"] == "“Is below” needs a number."


def test_faults_of_a_whole_list_are_shown_under_it(new):
    new.add("variants", name="Green", weight="1")
    assert "Two variants have the key 'green'" in new.refused().errors["list"]
    assert "at least 2" in new.type({"variants": ["0"]}).refused().errors["list"]


def test_a_guardrail_needs_its_direction_chosen(new):
    new.add("guardrails", event="refund", kind="conversion", direction="", window_hours="1 day")
    assert "which way is better" in new.refused().errors["guardrails-100-direction"]


def test_a_taken_key_is_refused(new, make):
    make()
    assert "choose another" in new.refused().errors["key"]


def test_the_order_of_rows_decides_the_control(new, project):
    new.type({"variants": ["1", "0"]}).save()
    assert project.experiments.get().control.key == "green"


def test_the_form_takes_an_experiment_at_every_limit(make, open_form, stored):
    metrics = [{"event": f"e{number}", "server_only": True} for number in range(limits.METRICS)]
    rule = {"attribute": "a", "op": "equals", "value": 1}
    make(
        variants=[f"v{number}" for number in range(limits.VARIANTS)],
        metrics=metrics,
        guardrails=metrics,
        audience={"rules": [rule] * limits.AUDIENCE_RULES},
    )
    open_form("e/checkout/edit").type({"name": "Wide"}).save()
    assert stored().name == "Wide"


def test_the_wait_for_a_verdict_follows_a_drafts_window(make, open_form, stored):
    make()
    open_form("e/checkout/edit").type({"goal-window_hours": "10 min"}).save()
    assert stored().min_days == 0


def test_frozen_fields_are_shown_with_the_alternative(make, open_form, stored):
    make(start=True)
    form = open_form("e/checkout/edit")
    frozen = {"key", "goal-event", "activation_event", "layer-key", "variants-1-payload"}
    assert frozen <= form.locked
    assert "Add a secondary metric" in form.html
    form.type({"traffic": "5,0", "variants-1-name": "Blue"}).save()
    assert (stored().traffic, stored().variants[1].name) == (0.05, "Blue")


def test_a_forged_payload_is_still_refused(make, open_form):
    make(start=True)
    form = open_form("e/checkout/edit")
    form.values["variants-1-payload"] = ["1"]
    assert "retire this one" in form.refused().errors["variants-1-payload"]


def test_a_holdout_can_be_renamed(project, open_form, stored):
    shape = holdout.HoldoutDefinition(share=0.05, goal={"event": "purchase"})
    key = holdout.start_holdout(project, shape, actor="a test").key
    open_form(f"e/{key}/edit").type({"name": "First quarter"}).save()
    assert stored(key).name == "First quarter"


def test_two_editors_do_not_overwrite_each_other(make, open_form, admin, stored):
    make(start=True)
    mine, theirs = open_form("e/checkout/edit"), open_form("e/checkout/edit", admin)
    theirs.type({"traffic": "20"}).save()
    again = mine.type({"name": "Mine"}).refused()
    assert admin.user.email in again.errors["faults"]
    assert (again["name"], stored().name) == ("Mine", "checkout")
    again.save()
    assert (stored().name, stored().traffic) == ("Mine", 0.2)


def test_a_field_that_both_changed_is_named(make, open_form, stored):
    experiment = make(start=True)
    mine = open_form("e/checkout/edit")
    editing.edit(experiment, {"traffic": 0.2}, actor="somebody")
    assert "both changed the traffic" in mine.type({"traffic": "30"}).refused().errors["faults"]
    assert stored().traffic == 0.2


def test_typing_into_a_field_that_froze_meanwhile_is_not_dropped_silently(make, open_form, stored):
    experiment = make()
    mine = open_form("e/checkout/edit")
    lifecycle.start(experiment, actor="somebody")
    again = mine.type({"goal-event": "signup"}).refused()
    assert "can no longer change" in again.errors["faults"]
    again.save()
    assert stored().goal.event == "purchase"


def test_a_copy_goes_only_to_a_project_that_one_may_edit(
    make, project, signed_in, open_form, stored
):
    make()
    staging, closed = (create_project(key, actor="a test") for key in ("staging", "closed"))
    roles = {project: "editor", staging: "editor", closed: "viewer"}
    form = open_form("e/checkout/duplicate", signed_in("both@example.com", roles))
    assert "project" in form.type({"project": "closed"}).refused().errors
    assert form.type({"project": "staging", "key": "checkout"}).save().url.startswith("/p/staging/")
    assert stored(within=staging).goal == stored().goal
    assert not closed.experiments.exists()


def test_the_events_really_seen_are_offered(api, open_form):
    api.create()
    api.track("u1", "order", value=20)
    api.track("u1", "view")
    api.results()
    html = open_form("new").html
    assert '<option value="order" data-money>' in html
    assert '<option value="view">' in html
