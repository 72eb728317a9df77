"""Numbers and yes-or-no answers, as people write them."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from experiments.files.errors import AmbiguousFileError
from experiments.files.options import DECIMAL_MARKS, Options
from experiments.files.table import Column, Integers, Table, to_numpy
from experiments.limits import EVENT_VALUE

Floats = NDArray[np.float64]

MAX_COUNT = 10**12
_YES = {"true", "t", "yes", "y", "x", "converted", "wahr", "ja", "vrai", "oui", "verdadero", "sí"}
_NO = {"false", "f", "no", "n", "not converted", "falsch", "nein", "faux", "non", "falso"}


def decimal_mark(table: Table, options: Options) -> str:
    """Empty while it is unknown."""
    return options.decimal or ("point" if table.typed else "")


def read_values(column: Column, decimal: str) -> Floats:
    """NaN where the value is missing."""
    values = _read_numbers(column, decimal)
    column.refuse(abs(values) > EVENT_VALUE, f"is beyond the limit of {EVENT_VALUE:,}")
    return values


def _read_numbers(column: Column, decimal: str) -> Floats:
    if pa.types.is_integer(column.cells.type) or pa.types.is_floating(column.cells.type):
        numbers = column.cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.asarray(numbers)
    readings = _readings(column, decimal)
    fitting = [found for found in readings if np.isfinite(found[~column.missing]).all()]
    if not fitting:
        closest = max(readings, key=lambda found: np.isfinite(found).sum())
        column.refuse(~np.isfinite(closest) & ~column.missing, "is not a number like the others")
    _ask_if_unlike(column, fitting[0], fitting[-1])
    return fitting[0]


def read_whole_numbers(columns: Sequence[Column], decimal: str) -> list[Integers]:
    """Counts. The columns are read together, since one shows how the other is written."""
    if not all(pa.types.is_string(column.cells.type) for column in columns):
        decimal = "point"
    readings = [_readings(column, decimal) for column in columns]
    wrong = [[~_is_count(found) for found in by_mark] for by_mark in readings]
    faults = np.sum(wrong, axis=(0, 2))
    best = int(faults.argmin())
    for column, by_mark in zip(columns, wrong, strict=True):
        column.refuse(column.missing, "is not a count. Write 0 if there were none")
        column.refuse(by_mark[best], "is not a whole number of zero or more")
    if not faults.any():
        if any(re.fullmatch(r"\d+", text) for column in columns for text in column.distinct()[0]):
            # Beside a plain 611, 12.000 is not twelve written with three decimals.
            best = int(np.sum(readings, axis=(0, 2)).argmax())
        else:
            for column, found in zip(columns, readings, strict=True):
                _ask_if_unlike(column, found[0], found[-1])
    return [found[best].astype(np.int64) for found in readings]


def read_flags(column: Column) -> Floats:
    """1 for yes and 0 for no; a count stays as it is; NaN where the answer is missing."""
    texts, rows = column.distinct()
    flags = np.array([_flag(text.casefold()) for text in texts])[rows]
    column.refuse(np.isnan(flags) & ~column.missing, "is neither yes nor no (TRUE, yes, 1 or so)")
    return flags


def _flag(text: str) -> float:
    if whole := re.fullmatch(r"(\d{1,12})([.,]0+)?", text):
        return float(whole[1])
    return 1.0 if text in _YES else 0.0 if text in _NO else np.nan


def _is_count(numbers: Floats) -> NDArray[np.bool_]:
    return np.asarray((numbers >= 0) & (numbers <= MAX_COUNT) & (numbers == np.floor(numbers)))


def _readings(column: Column, decimal: str) -> list[Floats]:
    """The column under each decimal mark that is still open, with NaN where it does not fit."""
    encoded = column.text.dictionary_encode()
    texts = pc.utf8_trim(pc.utf8_normalize(encoded.dictionary, "NFKC"), "$€£¥₹ ")
    texts = pc.replace_substring_regex(texts, "^(?:[−-][$€£¥₹]?)", "-")
    rows = encoded.indices.to_numpy()
    return [_read(texts, mark)[rows] for mark in ([decimal] if decimal else DECIMAL_MARKS)]


def _read(texts: pa.Array, mark: str) -> Floats:
    point, group = (".", "[, '’]") if mark == "point" else (",", "[. '’]")
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    fraction = rf"([{point}]\d*)?"
    pattern = rf"^[+-]?(({whole}){fraction}|[{point}]\d+|\d+{fraction}[eE][+-]?\d+)$"
    fits = to_numpy(pc.match_substring_regex(texts, pattern))
    plain = pc.replace_substring(pc.replace_substring_regex(texts, group, ""), point, ".")
    numbers = np.full(len(texts), np.nan)
    numbers[fits] = plain.filter(fits).cast(pa.float64()).to_numpy()
    return numbers


def _ask_if_unlike(column: Column, with_point: Floats, with_comma: Floats) -> None:
    unlike = (with_point != with_comma) & ~column.missing
    if unlike.any():
        row = int(unlike.argmax())
        raise AmbiguousFileError(
            f"On line {column.lines[row]}, {column.quote(row)} is {with_point[row]:g} with a "
            f"decimal point and {with_comma[row]:g} with a decimal comma. Which does the file use?",
            "decimal",
            DECIMAL_MARKS,
        )
