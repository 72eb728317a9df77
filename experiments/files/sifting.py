"""Leave out the rows that are not one test's own counts: totals, other tests, repeated names."""

import re

import numpy as np
import pyarrow as pa

from experiments.files import labels, names
from experiments.files.errors import AmbiguousFileError
from experiments.files.options import NO_COLUMN, Options
from experiments.files.table import Mask, Table, name_lines

# For each option, the names of a column that tells the rows of several tests apart.
_SUBJECTS = {
    "experiment": "(experiment|test|abtest|flag)(id|key|name)?",
    "metric": "(metric|event)(key|name)?",
}


def sift(table: Table, columns: dict[str, str], options: Options) -> None:
    pair = (table[name].holds([name]) for name in list(columns.values())[:2])
    table.leave_out(np.logical_and(*pair), "the column names again")
    table.leave_out(_find_totals(table, columns), "a total, not a variant")
    for option in _SUBJECTS:
        _keep_one(table, columns, option, getattr(options, option))
    if "units" in columns and "date" in columns:
        _fill_merged_variants(table, columns)
    table.leave_out(table[columns["variant"]].unnamed, "no variant")
    if "units" in columns:
        table.leave_out(_find_subtotals(table, columns), "a total of the variant's other rows")


def _find_totals(table: Table, columns: dict[str, str]) -> Mask:
    totals = labels.find_totals(table[columns["variant"]])
    if "units" in columns:
        if "date" in columns:
            totals |= labels.find_totals(table[columns["date"]])
        if table.names[0] not in columns.values():
            totals |= labels.find_totals(table[table.names[0]])
    return totals


def _find_subtotals(table: Table, columns: dict[str, str]) -> Mask:
    """Rows such as "all devices", where the same variant and day also has rows by device."""
    keys = [table[columns[r]].distinct()[1] for r in ("variant", "date", "period") if r in columns]
    group = np.unique(np.stack(keys), axis=1, return_inverse=True)[1].ravel()
    subtotals = np.zeros(len(table), np.bool_)
    for name in names.unused(table.names, columns):
        if pa.types.is_string(table[name].cells.type):
            whole = labels.find_totals(table[name], or_all=True)
            subtotals |= whole & np.isin(group, group[~whole & ~table[name].empty])
    return subtotals


def _keep_one(table: Table, columns: dict[str, str], option: str, wanted: str) -> None:
    """Adding up the controls of two tests would give a result that belongs to neither."""
    if wanted == NO_COLUMN:
        return
    spare = names.unused(table.names, columns)
    found = [name for name in spare if re.fullmatch(_SUBJECTS[option], names.simplify(name))]
    held = {name: [text for text in table[name].distinct()[0] if text] for name in found}
    for name, texts in held.items():
        if wanted in texts:
            table.leave_out(~table[name].holds([wanted]), f"not the {option} {wanted!r}")
            return
    for name, texts in held.items():
        if wanted or len(texts) > 1:
            question = f"Column {name!r} names the {option}. Whose rows are to be compared?"
            raise AmbiguousFileError(question, option, [NO_COLUMN, *texts])
    if wanted:
        question = f"No column names the {option}, so {wanted!r} cannot be picked."
        raise AmbiguousFileError(question, option, [NO_COLUMN])


def _fill_merged_variants(table: Table, columns: dict[str, str]) -> None:
    """A pivot table, or a merged cell, names each variant only on its first day."""
    variant = table[columns["variant"]]
    below = variant.empty & ~table[columns["date"]].empty
    named = np.flatnonzero(~variant.empty)
    is_named_once = len(set(variant.distinct()[1][named])) == len(named)
    if is_named_once and not variant.empty[0] and np.append(below, False)[named + 1].all():
        rows = np.arange(len(table))
        table.replace(variant.name, variant.cells.take(np.maximum.accumulate(rows * ~below)))
        table.notes.append(f"Took the variant on {name_lines(table.lines[below])} from above.")
