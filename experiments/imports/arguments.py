"""The options that `oddson analyze` and `oddson import` share."""

from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

import bandit
from experiments.files.options import DATE_ORDERS, DECIMAL_MARKS, NO_COLUMN, Options
from experiments.imports.analysis import Goal
from experiments.problems import Problem

COLUMNS = {
    "variant": "the variant's name",
    "units": "how many units (visitors) the row stands for",
    "unit": "the unit's id, where a row is one unit",
    "conversions": "the outcome: a number of conversions, or yes and no",
    "value": "an amount, such as revenue",
    "date": "the day or time",
    "period": "the period, if it is not the day",
    "closed": "whether the unit's window has closed",
    "event": "the event's name",
    "id": "the event's own id, such as an order number",
}


def add_file_arguments(parser: ArgumentParser, roles: Sequence[str]) -> None:
    parser.add_argument("file", type=Path, help="a CSV, TSV, Excel or Parquet file")
    columns = parser.add_argument_group(
        "columns", f"Found by their names unless given. `{NO_COLUMN}` says that there is none."
    )
    for role in roles:
        columns.add_argument(f"--{role}", metavar="COL", help=COLUMNS[role])
    spelling = parser.add_argument_group("spelling", "Asked for when the file leaves it open.")
    spelling.add_argument("--decimal", choices=DECIMAL_MARKS, help="the decimal mark")
    spelling.add_argument("--date-order", choices=DATE_ORDERS, help="of day, month and year")
    spelling.add_argument("--timezone", metavar="ZONE", help="of days, and of times without one")
    spelling.add_argument("--encoding", help="if not UTF-8, UTF-16 or Windows-1252")
    spelling.add_argument("--sheet", help="of a workbook with several")
    rows = parser.add_argument_group(
        "rows", f"Asked for when a column names several. `{NO_COLUMN}` takes all the rows."
    )
    rows.add_argument("--experiment", metavar="NAME", help="the one to take")
    rows.add_argument("--metric", metavar="NAME", help="the one to take")
    goal = parser.add_argument_group("the goal")
    goal.add_argument(
        "--control", metavar="VARIANT", help="by default found by its name, or the first"
    )
    goal.add_argument("--kind", choices=get_args(bandit.Kind))
    goal.add_argument("--direction", choices=get_args(bandit.Direction), default="up")
    goal.add_argument("--prior", nargs=2, type=float, metavar=("ALPHA", "BETA"), default=(1, 1))


def file_options(given: Mapping[str, Any], timezone: str = "UTC") -> Options:
    chosen = {field.name: given[field.name] for field in fields(Options) if given.get(field.name)}
    return Options(**{"timezone": timezone, **chosen})


def goal_options(given: Mapping[str, Any]) -> Goal:
    try:
        prior = bandit.Prior(*given["prior"])
    except ValueError as error:
        raise Problem(str(error), field="--prior") from error
    return Goal(direction=given["direction"], prior=prior)
