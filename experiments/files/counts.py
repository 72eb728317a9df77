"""A table with a row per variant, per day and variant, or per unit, summed to checked counts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from experiments.files import labels, limits
from experiments.files.dates import find_dates, looks_dated, read_times
from experiments.files.errors import FileError
from experiments.files.layout import find_layout
from experiments.files.numbers import (
    Floats,
    decimal_mark,
    read_flags,
    read_values,
    read_whole_numbers,
)
from experiments.files.options import NO_COLUMN, Options
from experiments.files.sifting import sift
from experiments.files.table import HEAD_ROWS, Column, Integers, Mask, Table, name_lines

Rows = dict[str, np.ndarray]


@dataclass(frozen=True)
class Cell:
    """The units of one variant that share a period, a day and the state of their window."""

    period: int
    day: int | None
    closed: bool
    variant: int
    units: int
    conversions: int
    total: float
    squares: float


@dataclass(frozen=True)
class Counts:
    variants: list[str]
    """The control comes first."""
    cells: list[Cell]
    """In order of period. Periods count from 0, and days from 1970-01-01."""
    kind: str
    """Of the goal. By default `conversion`, or `value` if the file has only values."""
    columns: dict[str, str]
    """The column that was read for each role."""
    notes: list[str]


def read_counts(table: Table, options: Options) -> Counts:
    columns = find_layout(table, options)
    # Oddson's own export is clean, and its ids and keys mean every character.
    exact = {"closed", "period", "unit"} <= set(columns)
    if not exact:
        sift(table, columns, options)
    table.leave_out(table[columns["variant"]].empty, "no variant")
    if "units" in columns:
        rows = _read_sums(table, columns, options)
    else:
        rows = _read_outcomes(table, columns, options, exact=exact)

    variants, rows["variant"] = labels.read_variants(
        table[columns["variant"]], options.control, table.notes, exact=exact
    )
    rows |= _read_periods(table, columns, options)
    if "units" in columns:
        _note_repeats(table, rows)
    elif "unit" in columns:
        rows = _one_row_per_unit(table, labels.read_ids(table[columns["unit"]], exact=exact), rows)
    else:
        table.notes.append("No column identifies the units, so each row counts as one.")
    cells = _sum_cells(rows)
    if "units" in columns and _only_grow(cells):
        table.notes.append(
            "Every count grows from each period to the next. The rows were added up, "
            "so if they are running totals, give each period's own counts."
        )
    kind = options.kind or ("conversion" if "conversions" in columns else "value")
    return Counts(variants, cells, kind, columns, table.notes)


def _read_sums(table: Table, columns: dict[str, str], options: Options) -> Rows:
    pair = columns["units"], columns["conversions"]
    table.leave_out(table[pair[0]].missing & table[pair[1]].missing, "no counts")
    units, conversions = read_whole_numbers([table[name] for name in pair], options.decimal)
    if (impossible := conversions > units).any():
        row = int(impossible.argmax())
        raise FileError(
            f"The counts are impossible: line {table.lines[row]} has more {pair[1]} "
            f"({conversions[row]:,}) than {pair[0]} ({units[row]:,}). A unit converts at most once."
        )
    # A total under any name stands first or last, and is the only row of its "variant".
    variant = table[columns["variant"]].distinct()[1]
    is_sum = (2 * units == units.sum()) & (2 * conversions == conversions.sum()) & (conversions > 0)
    is_sum &= (np.bincount(variant)[variant] == 1) & (variant.max() > 1)
    is_sum[1:-1] = False
    table.leave_out(is_sum, "the sum of the other rows (if it is a variant, put it between them)")
    units, conversions = units[~is_sum], conversions[~is_sum]
    return {"units": units, "conversions": conversions, "value": np.zeros(len(table))}


def _read_outcomes(table: Table, columns: dict[str, str], options: Options, *, exact: bool) -> Rows:
    if "unit" in columns:
        unit = table[columns["unit"]]
        table.leave_out(unit.empty if exact else unit.unnamed, "no unit")
    if "conversions" in columns:
        flags = _read_outcome_flags(table, columns["conversions"])
    values: Floats = np.zeros(len(table))
    if "value" in columns:
        values = read_values(table[columns["value"]], decimal_mark(table, options))
        unknown = np.isnan(values)
        if "conversions" in columns:
            unknown &= flags > 0
        if unknown.any():
            table.notes.append(
                f"Took the missing value on {name_lines(table.lines[unknown])} as 0."
            )
        values = np.nan_to_num(values)
    converted = flags > 0 if "conversions" in columns else values != 0
    rows = {"units": np.ones(len(table), np.int64), "conversions": converted.astype(np.int64)}
    closed = {"closed": read_flags(table[columns["closed"]]) > 0} if "closed" in columns else {}
    return {**rows, **closed, "value": values}


def _read_outcome_flags(table: Table, name: str) -> Floats:
    if (dated := find_dates(table[name])).any():
        table[name].refuse(~dated & ~table[name].missing, "is not a date like the others")
        table.notes.append(f"A date in {name!r} counts as a conversion, and no date as none.")
        return dated.astype(np.float64)
    flags = read_flags(table[name])
    unknown = np.isnan(flags)
    if unknown.all():
        raise FileError(f"Column {name!r} is empty, so there are no outcomes.")
    if (flags > 1).any():
        table.notes.append(f"A number above 1 in {name!r} counts as one conversion.")
    if (flags == 0).any():
        table.leave_out(unknown, "no outcome")
        return flags[~unknown]
    if unknown.any():
        table.notes.append(f"{name!r} marks only conversions, so an empty cell counts as none.")
    return np.nan_to_num(flags)


def _read_periods(table: Table, columns: dict[str, str], options: Options) -> Rows:
    """Rows are compared within their period, or else within their day."""
    rows: Rows = {}
    for role in ("date", "period"):
        if role not in columns:
            continue
        column = table[columns[role]]
        column.refuse(column.missing, f"is missing. Fill it in, or pass --{role} {NO_COLUMN}")
        if looks_dated(table.head(HEAD_ROWS)[column.name]) or (
            role == "date" and not column.is_numbered()
        ):
            days = read_times(column, options, table.notes).days
            rows["period"] = days
            rows.setdefault("day", days)
        else:
            rows["period"] = _order_labels(column)
    order = rows.get("period", np.zeros(len(table), np.int64))
    ranks = np.cumsum(np.bincount(order) > 0)
    limits.check_count(int(ranks[-1]), limits.MAX_PERIODS, "periods")
    return rows | {"period": ranks[order] - 1}


def _order_labels(column: Column) -> Integers:
    texts, rows = column.distinct()
    if not column.is_numbered():
        return rows
    return np.array([int(text.split()[-1]) for text in texts])[rows]


def _note_repeats(table: Table, rows: Rows) -> None:
    repeats = _repeats(np.stack([rows.get("day", rows["period"]), rows["period"], rows["variant"]]))
    if repeats.any():
        lines = name_lines(table.lines[repeats])
        table.notes.append(f"Added {lines} to earlier rows of the same variant and period.")


def _one_row_per_unit(table: Table, ids: pa.Array, rows: Rows) -> Rows:
    """A unit counts once, from its first period. One that saw two variants does not count."""
    encoded = ids.dictionary_encode()
    count, unit = len(encoded.dictionary), encoded.indices.to_numpy()
    if count == len(unit):
        return rows

    def per_unit(combine: np.ufunc, name: str) -> np.ndarray:
        combined = np.empty(count, rows[name].dtype)
        combined[unit] = rows[name]
        combine.at(combined, unit, rows[name])
        return combined

    units = {name: per_unit(np.minimum, name) for name in rows}
    units["conversions"] = per_unit(np.maximum, "conversions")
    mixed = units["variant"] != per_unit(np.maximum, "variant")
    # Each unit's index is handed out at its first row, so later rows never set a new maximum.
    again = (np.diff(np.maximum.accumulate(unit), prepend=-1) == 0) & ~mixed[unit]
    if again.any():
        lines = name_lines(table.lines[again])
        table.notes.append(f"Counted each unit once, though some come again on {lines}.")
    if rows["value"].any():
        copies = _repeats(np.stack([unit, rows.get("day", rows["period"]), rows["value"]]))
        units["value"] = np.bincount(unit, np.where(copies, 0, rows["value"]), count)
        if again.any():
            table.notes.append("A unit's values are added up; the same one on one day counts once.")
    if mixed.any():
        first, others = encoded.dictionary[int(mixed.argmax())].as_py(), int(mixed.sum()) - 1
        who = f"unit {first!r} " + (f"and {others:,} more are" if others else "is")
        table.leave_out(mixed[unit], f"{who} in more than one variant")
    return {name: values[~mixed] for name, values in units.items()}


def _repeats(keys: np.ndarray) -> Mask:
    """Which rows have the same keys as an earlier one. `keys` has a line per key."""
    order = np.lexsort(keys)
    repeats = np.zeros(len(order), np.bool_)
    repeats[order[1:]] = (np.diff(keys[:, order]) == 0).all(axis=0)
    return repeats


def _sum_cells(rows: Rows) -> list[Cell]:
    keys = [key for key in ("period", "day", "closed", "variant") if key in rows]
    sums = ("units", "conversions", "value", "squares")
    grouped = (
        pa.table({**rows, "squares": rows["value"] ** 2})
        .group_by(keys, use_threads=False)
        .aggregate([(name, "sum") for name in sums])
        .sort_by([(key, "ascending") for key in keys])
    )
    return [
        Cell(
            row["period"],
            row.get("day"),
            row.get("closed", True),
            row["variant"],
            *(row[f"{name}_sum"] for name in sums),
        )
        for row in grouped.to_pylist()
    ]


def _only_grow(cells: list[Cell]) -> bool:
    latest: dict[int, Cell] = {}
    for cell in cells:
        before, latest[cell.variant] = latest.get(cell.variant, cell), cell
        if cell.units < before.units or cell.conversions < before.conversions:
            return False
    return cells[-1].period >= 3 and cells[-1].units > cells[0].units
