"""A file's cells under their column names, with the line that each row came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from experiments.files import names
from experiments.files.errors import FileError

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]

HEAD_ROWS = 50
_MISSING = pa.array(["", "-", "–", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N"])
# What databases and analytics tools write for no name. "NA" and "None" may well be names.
_UNNAMED = ["", "NULL", "\\N", "#N/A", "(not set)"]


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.Array
    lines: Integers

    @cached_property
    def text(self) -> pa.Array:
        try:
            return pc.utf8_trim_whitespace(self.cells.cast(pa.string()).fill_null(""))
        except pa.ArrowException as error:
            raise FileError(f"Column {self.name!r} holds {self.cells.type}, not text.") from error

    @cached_property
    def empty(self) -> Mask:
        is_text = pa.types.is_string(self.cells.type)
        return to_numpy(
            pc.equal(self.text, "") if is_text else self.cells.is_null(nan_is_null=True)
        )

    @cached_property
    def missing(self) -> Mask:
        """Empty, or one of the ways to write "no value". Only numbers and dates go missing."""
        if not pa.types.is_string(self.cells.type):
            return self.empty
        return to_numpy(pc.is_in(self.text, _MISSING))

    @cached_property
    def unnamed(self) -> Mask:
        return self.empty | self.holds(_UNNAMED)

    def holds(self, texts: Sequence[str]) -> Mask:
        return to_numpy(pc.is_in(self.text, pa.array(texts)))

    def distinct(self) -> tuple[list[str], Integers]:
        """The different texts in order of appearance, and each row's index among them."""
        encoded = self.text.dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)

    def is_unique(self) -> bool:
        return len(self.distinct()[0]) == len(self.cells)

    def is_numbered(self) -> bool:
        """Whether it holds only small whole numbers, as in 1, 2, 3 or Day 1, Day 2."""
        numbered = r"(?i)^((day|week|period) )?\d{1,4}$"
        return not pa.types.is_temporal(self.cells.type) and self.matches(numbered)

    def matches(self, pattern: str) -> bool:
        """Whether every cell does. The first one usually settles it."""
        parts = self.text[:1], self.text
        return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in parts)

    def is_counted(self) -> bool:
        """Whether most of it is numbers above 1, which a yes-or-no column is not."""
        above_one = pc.match_substring_regex(self.text, r"^([2-9]|1[,.' ]?\d\d|1\d)")
        return bool(to_numpy(above_one).mean() > 0.5)

    def quote(self, row: int) -> str:
        return f"{self.text[row].as_py()[:60]!r} in column {self.name!r}"

    def refuse(self, rows: Mask, problem: str) -> None:
        """Stop at the first of these rows, if there is one."""
        if rows.any():
            row = int(rows.argmax())
            raise FileError(f"On line {self.lines[row]}, {self.quote(row)} {problem}.")


class Table:
    """Rows leave only through `leave_out`, which makes a note of them."""

    def __init__(self, cells: pa.Table, lines: Integers, notes: list[str], *, typed: bool) -> None:
        self.cells = cells
        self.lines = lines
        self.notes = notes
        # Workbooks and Parquet store numbers as numbers, so their decimal mark is known.
        self.typed = typed
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            cells = self.cells[name].combine_chunks()
            if pa.types.is_dictionary(cells.type):
                cells = cells.dictionary_decode()
            if pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type):
                cells = cells.cast(pa.string())
            self._columns[name] = Column(name, cells, self.lines)
        return self._columns[name]

    @property
    def names(self) -> list[str]:
        return list(self.cells.column_names)

    def head(self, rows: int) -> Table:
        return Table(self.cells.slice(0, rows), self.lines[:rows], [], typed=self.typed)

    def sample(self, rows: int = 5) -> list[tuple[int, list[str]]]:
        """The first rows as text, each with its line, for a person to look at."""
        return [
            (line, ["" if cell is None else str(cell)[:60] for cell in row.values()])
            for line, row in zip(
                self.lines[:rows].tolist(), self.cells[:rows].to_pylist(), strict=True
            )
        ]

    def replace(self, name: str, cells: pa.Array) -> None:
        self.cells = self.cells.set_column(self.names.index(name), name, cells)
        self._columns.clear()

    def leave_out(self, rows: Mask, why: str) -> None:
        if rows.any():
            self.notes.append(f"Left out {name_lines(self.lines[rows])}: {why}.")
            self.cells = self.cells.filter(~rows)
            self.lines = self.lines[~rows]
            self._columns.clear()
        if not len(self):
            raise FileError(" ".join(["The table has no rows to count.", *self.notes]))

    def leave_out_blank_rows(self) -> None:
        blank = self[self.names[0]].empty.copy()
        for name in self.names[1:]:
            if blank.any():
                cells = self.cells[name].filter(blank).combine_chunks()
                blank[blank] = Column(name, cells, self.lines[blank]).empty
        self.leave_out(blank, "blank")


def to_numpy(mask: pa.Array) -> Mask:
    return np.asarray(mask.to_numpy(zero_copy_only=False), dtype=np.bool_)


def name_lines(lines: Integers | Sequence[int]) -> str:
    """Such as `line 3`, `lines 3 and 4` or `lines 3, 4, 5, 6, 7 and 20 more`."""
    shown = [str(line) for line in lines[:5]]
    if len(lines) == 1:
        return f"line {shown[0]}"
    last = f"{len(lines) - 5:,} more" if len(lines) > 5 else shown.pop()
    return f"lines {', '.join(shown)} and {last}"


def find_header(head: Sequence[Sequence[str]], notes: list[str]) -> int:
    """The index of the row that looks most like column names. Titles may stand above it."""

    def likeness(index: int) -> int:
        cells = [cell.strip() for cell in head[index] if cell.strip()]
        known = sum(map(names.is_known, cells))
        has_numbers = any(re.fullmatch(r"[\d.,/:\s-]+", cell) for cell in cells)
        return 0 if len(cells) < 2 or (has_numbers and known < 2) else len(cells) + 2 * known

    header = max(range(len(head)), key=likeness, default=None)
    if header is None or not likeness(header):
        raise FileError(
            "This is not a table with column names. "
            "It needs a row such as: variant, visitors, conversions."
        )
    if header:
        notes.append(f"Left out {name_lines(range(1, header + 1))}: above the column names.")
    return header


def unique_names(header: Sequence[str]) -> list[str]:
    found: list[str] = []
    for number, cell in enumerate(header, start=1):
        name = cell.strip() or f"column {number}"
        # Twins differ only in punctuation, so both still fit a role and the reader is asked.
        while name in found:
            name += "'"
        found.append(name)
    return found
