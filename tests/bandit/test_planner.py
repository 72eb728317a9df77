import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

import bandit

USUAL = ["--daily-units=4000", "--rate=0.05", "--lift=0.12", "--runs=5"]


def fixed(*arguments, **options):
    return bandit.simulate(*arguments, min_days=0, window_days=0, **options).forecasts[2]


def test_an_even_split_needs_about_three_standard_errors_and_pays_half_the_gap():
    forecast = fixed(4000, 0.05, 0.12, runs=80)
    days = 2 * 2 * 0.053 * 0.947 * (3 / 0.006) ** 2 / 4000
    assert forecast.days_to_winner == pytest.approx(days, rel=0.25)
    assert forecast.lost == pytest.approx(days * 4000 * 0.003, rel=0.3)
    assert forecast.correct > 0.95


def test_earn_loses_least_and_min_days_are_kept():
    earn, learn, even = bandit.simulate(4000, 0.05, 0.2, variants=5, runs=10).forecasts
    assert earn.lost < learn.lost < even.lost
    assert min(earn.days_to_decision, learn.days_to_decision) >= 7


def test_uneven_orders_take_longer():
    even_orders = fixed(4000, 0.05, 0.2, value_spread=0).days_to_winner
    assert fixed(4000, 0.05, 0.2, value_spread=2).days_to_winner > 3 * even_orders


def test_a_goal_that_should_go_down():
    assert fixed(4000, 0.05, -0.3, runs=8).correct == 1


def test_too_little_traffic_gets_no_date():
    assert fixed(5, 0.01, 0.02, runs=3).days_to_decision is None


def test_the_command_prints_a_table_or_json():
    table, document = StringIO(), StringIO()
    call_command("simulate", *USUAL, stdout=table)
    call_command("simulate", *USUAL, "--json", stdout=document)
    learn = json.loads(document.getvalue())["forecasts"][1]
    assert table.getvalue().splitlines()[2].split()[::3] == ["learn", f"{learn['lost']:.0f}"]


@pytest.mark.parametrize(
    ("argument", "message"),
    [("--rate=5", "rate must be above 0 and below 1"), ("--lift=0", "lift"), ("--variants=1", "2")],
)
def test_the_command_names_bad_input(argument, message):
    with pytest.raises(CommandError, match=message):
        call_command("simulate", *USUAL, argument)
