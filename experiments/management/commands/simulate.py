"""`oddson simulate`: how long an experiment will take, and what it will cost, in each mode."""

import json
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management.base import BaseCommand, CommandError

import bandit
from bandit.planner import RUNS

ROW = "{:<6} {:>16} {:>16} {:>17}"


class Command(BaseCommand):
    help = "Plan an experiment: days to a decision and conversions lost, in each mode."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--daily-units", type=float, required=True, help="new units a day")
        add("--rate", type=float, required=True, help="today's conversion rate: 0.05 is 5%%")
        add("--lift", type=float, required=True, help="the lift worth finding: 0.1 is +10%%")
        add("--variants", type=int, default=2, help="the control included (default: 2)")
        add("--value-spread", type=float, help="for revenue: an order's deviation over its mean")
        add("--min-days", type=float, default=7, help="default: 7")
        add("--window-hours", type=float, default=72, help="default: 72")
        add("--runs", type=int, default=RUNS, help=f"runs in each mode (default: {RUNS})")
        add("--json", action="store_true", help="print the plan as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            plan = bandit.simulate(
                options["daily_units"],
                options["rate"],
                options["lift"],
                variants=options["variants"],
                value_spread=options["value_spread"],
                min_days=options["min_days"],
                window_days=options["window_hours"] / 24,
                runs=options["runs"],
            )
        except ValueError as error:
            raise CommandError(error) from error
        self.stdout.write(json.dumps(asdict(plan), indent=2) if options["json"] else _table(plan))


def _table(plan: bandit.Plan) -> str:
    def days(median: float | None) -> str:
        return f"over {plan.days:.3g}" if median is None else f"{median:.3g}"

    rows = [
        ROW.format(
            each.mode, days(each.days_to_decision), days(each.days_to_winner), f"{each.lost:,.0f}"
        )
        for each in plan.forecasts
    ]
    note = (
        f"\nMedian days and mean losses of {plan.runs} runs, each until it has a winner or for "
        f"{plan.days:.3g} days.\nA decision is the first of safe_to_ship, winner and no_difference."
    )
    header = ROW.format("mode", "days to decision", "days to winner", "conversions lost")
    return "\n".join([header, *rows, note])
