"""A table of conversions that happened elsewhere: unit, event, time and value."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from experiments.clock import DAY
from experiments.files import labels, limits, names
from experiments.files.dates import read_times, to_utc
from experiments.files.numbers import decimal_mark, read_values
from experiments.files.options import Options
from experiments.files.table import Column, Integers, Table, name_lines, to_numpy
from experiments.limits import ID_LENGTH, NAME_LENGTH

ROLES = ("unit", "event", "date", "value", "id")


@dataclass(frozen=True, slots=True)
class Conversion:
    line: int
    unit: str
    event: str
    at: int
    value: float | None
    id: str


@dataclass(frozen=True)
class Conversions:
    rows: list[Conversion]
    columns: dict[str, str]
    notes: list[str]


def read_conversions(table: Table, options: Options, measured: Collection[str]) -> Conversions:
    """Each row gets an id that depends on its content alone, so a second import adds nothing.

    `measured` holds the names of the events that the project's experiments count.
    """
    limits.check_count(len(table), limits.MAX_EVENTS, "rows")
    given = names.given_columns(table.names, ROLES, options)
    columns = names.choose_columns(table.names, ROLES, options, given)
    names.require(ROLES[:3], table.names, columns)
    for name in table.names:
        if names.simplify(name) == "reverses":
            table[name].refuse(~table[name].empty, "makes it a reversal; send those by the API")
    undated = table[columns["date"]].missing
    table.leave_out(labels.find_totals(table[table.names[0]]) & undated, "a total")
    table.leave_out(table[columns["unit"]].unnamed, "no unit")

    units = _read_texts(table[columns["unit"]], ID_LENGTH)
    events = _read_texts(table[columns["event"]], NAME_LENGTH)
    events = _spell_as(measured, events, table.notes)
    times = _read_moments(table, table[columns["date"]], options)
    values = np.full(len(table), np.nan)
    if "value" in columns:
        values = read_values(table[columns["value"]], decimal_mark(table, options))
        if (unknown := np.isnan(values)).any():
            table.notes.append(f"There is no value on {name_lines(table.lines[unknown])}.")
    amounts = [None if np.isnan(value) else value for value in values.tolist()]
    contents = list(zip(units, events, times.tolist(), amounts, strict=True))
    if "id" in columns:
        ids = _read_texts(table[columns["id"]], ID_LENGTH)
    else:
        ids = _make_ids(table, contents)
    rows = zip(table.lines.tolist(), contents, ids, strict=True)
    return Conversions([Conversion(n, *row, key) for n, row, key in rows], columns, table.notes)


def _read_texts(column: Column, longest: int) -> list[str]:
    column.refuse(column.empty, "is empty")
    texts = labels.read_ids(column)
    column.refuse(pc.utf8_length(texts).to_numpy() > longest, f"is over {longest} characters long")
    column.refuse(to_numpy(pc.match_substring(texts, "\0")), "holds the NUL character")
    return list(texts.to_pylist())


def _spell_as(measured: Collection[str], events: list[str], notes: list[str]) -> list[str]:
    """Names are matched exactly later on, so "Purchase" would never count for "purchase"."""
    spellings, folded = {}, {each: labels.fold(each) for each in measured}
    for name in dict.fromkeys(events):
        wanted = labels.fold(name)
        alike = [each for each in measured if folded[each] == wanted]
        if len(alike) == 1 and name not in measured:
            spellings[name] = alike[0]
            notes.append(f"Counted {name!r} as {alike[0]!r}.")
    return [spellings.get(name, name) for name in events]


def _read_moments(table: Table, column: Column, options: Options) -> Integers:
    column.refuse(column.missing, "is not a date")
    times = read_times(column, options, table.notes)
    timeless = (times.local % DAY == 0) & ~times.zoned
    if not timeless.any():
        return times.utc
    # At the start of its day, a conversion would come before that day's exposure and not count.
    table.notes.append(
        f"Placed {name_lines(table.lines[timeless])} at the end of the day in "
        f"{options.timezone}: there is no time of day."
    )
    return np.where(timeless, to_utc(times.local + DAY, options.timezone) - 1, times.utc)


def _make_ids(table: Table, contents: list[tuple[str, str, int, float | None]]) -> list[str]:
    seen: Counter[str] = Counter()
    ids, twins = [], []
    for line, content in zip(table.lines.tolist(), contents, strict=True):
        digest = hashlib.sha256(ascii(content).encode()).hexdigest()[:32]
        seen[digest] += 1
        ids.append(f"file-{digest}-{seen[digest]}")
        if seen[digest] > 1:
            twins.append(line)
    if twins:
        table.notes.append(
            f"Counted {name_lines(twins)} as further events, though they equal earlier rows. "
            "An id column would tell copies from repeat orders."
        )
    return ids
