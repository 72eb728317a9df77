"""The planner, the prior's curve and the audience tester."""

import re

import pytest
from django.utils.html import strip_tags


def text_of(form, preview):
    response = form.post(f"/p/shop/new/{preview}")
    assert response.status_code == 200
    return " ".join(strip_tags(response.content.decode()).split())


def days_to_proof(form):
    return int(re.search(r"Fixed \d+ days (\d+) days", text_of(form, "plan"))[1])


def test_the_plan_needs_no_name_and_follows_the_traffic(open_form):
    form = open_form("new").type({"plan-daily_units": "4,000", "goal-window_hours": "1 hour"})
    # An even split shows 5% against 5.5% at three standard errors after about 72,000 units.
    assert 9 <= days_to_proof(form) <= 36
    assert 36 <= days_to_proof(form.type({"traffic": "25%"})) <= 144


@pytest.mark.parametrize(
    ("typed", "cure"),
    [
        ({"plan-rate": "lots"}, "Rate today: Enter a number"),
        ({"plan-rate": "95"}, "There is no plan for this"),
        ({"traffic": "0"}, "no traffic takes part"),
        ({"goal-window_hours": "soon"}, "Within: Enter a length"),
    ],
)
def test_the_planner_says_what_stops_it(new, typed, cure):
    assert cure in text_of(new.type(typed), "plan")


def test_the_prior_is_described_by_its_range(new):
    assert "as likely as any other" in text_of(new, "prior")
    # Beta(5000, 5000) has a deviation of 0.005, and 99.9% of it lies within 3.29 of those.
    assert "between 48% and 52%" in text_of(new.type({"prior-units": "10000"}), "prior")
    assert "needs a rate" in text_of(new.type({"prior-rate": "0"}), "prior")


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ("country = DE\nage = 31", "In the audience"),
        ('{"country": "FR", "age": 18}', "In the audience"),
        ('country = DE\nage = "31"', "It is &quot;31&quot;."),
        ("age = 31", "It was not given."),
        ("country DE", "Line 1 needs an ="),
        ("{country}", "This is not JSON"),
    ],
)
def test_the_tester_explains_rules_that_are_not_saved_yet(new, attributes, said):
    new.add("rules", attribute="country", op="in", typed="DE, FR")
    new.add("rules", attribute="age", op="gte", typed="18")
    assert said in text_of(new.type({"tester-attributes": attributes}), "audience")
