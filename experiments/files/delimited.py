"""CSV, TSV and their relatives."""

import csv
import io
import re
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv
lazy import duckdb

from experiments.files import limits
from experiments.files.errors import FileError
from experiments.files.escaping import unescape_formulas
from experiments.files.table import HEAD_ROWS, Table, find_header, name_lines, unique_names

# In order of preference. A few short names cannot tell one legacy code page from another.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_CHARACTERS = 100_000


def read_delimited(path: Path, encoding: str) -> Table:
    notes: list[str] = []
    text = _decode(path.read_bytes(), encoding, notes)
    start = "".join(islice(io.StringIO(text[:_HEAD_CHARACTERS], newline=None), HEAD_ROWS))
    _refuse_other_documents(start)
    separator = _sniff_separator(start)
    reader = csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=True)
    head, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
    header = find_header(head, notes)
    skipped = last_lines[header]
    limits.check_count(len(head[header]), limits.MAX_COLUMNS, "columns")
    line_ends = text.count("\n")
    limits.check_count(line_ends - skipped, limits.MAX_ROWS, "rows")
    if f'{separator} "' in start:
        # Arrow sees a quote only straight after the separator.
        text = re.sub(rf'(?<={re.escape(separator)}) +"(?!")', '"', text)

    named = max(number for number, cell in enumerate(head[header], start=1) if cell.strip())
    widths = Counter(len(row) for row in head[header + 1 :] if len(row) >= named)
    width = widths.most_common(1)[0][0] if widths else named
    names = unique_names([*head[header], *[""] * width][:width])
    cells, remarks = _parse(text, separator, names, skipped)
    last_line = skipped + len(cells) + len(remarks)
    lines = np.delete(np.arange(last_line + 1), [*range(skipped + 1), *remarks])
    table = Table(cells, lines, notes, typed=False)
    if remarks:
        notes.append(f"Left out {name_lines(remarks)}: not part of the table.")
    if line_ends > last_line:
        if text.count('"') % 2:
            raise FileError("A quote is opened and never closed, which hides the rows after it.")
        notes.append("Some quoted cells span several lines; each row counts as one line here.")
    for name in names[len(head[header]) :]:
        table[name].refuse(~table[name].empty, "has no column name. Is a number split in two?")
    return table


def _decode(data: bytes, encoding: str, notes: list[str]) -> str:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise FileError(f"The file cannot be read as {encoding}: {error}.") from error
    # Ids look like noise to the detector, so it may not rule an encoding out for that.
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"))
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise FileError("This is not a table, or its text needs --encoding (such as shift_jis).")
    if match.encoding == "cp1252":
        notes.append("Read as Western Windows text. If names look wrong, choose an --encoding.")
    return str(match)


def _refuse_other_documents(start: str) -> None:
    kinds = {
        r"<(!doctype|html|head|body|table|meta|div|script|title|\?xml|!--)": "a saved web page",
        r'[\[{]\s*["{\[]': "JSON",
        r"%PDF": "a PDF document",
        r"(?s:.{0,20})[\x00-\x08]": "a binary file",
    }
    if not start.strip():
        raise FileError("The file is empty.")
    for pattern, kind in kinds.items():
        if re.match(pattern, start.lstrip(), re.IGNORECASE):
            raise FileError(f"This is {kind}, not a table. Save the data as CSV, Excel or Parquet.")


def _sniff_separator(start: str) -> str:
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        sample = Path(folder, "sample.csv")
        sample.write_text(start, encoding="utf-8")
        try:
            sniffed = database.execute(
                "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, header = false, "
                "null_padding = true, ignore_errors = true, parallel = false)",
                [str(sample)],
            )
        except duckdb.Error as error:
            raise FileError("This is not a table: its lines share no separator.") from error
        return str(sniffed.fetchall()[0][0])


def _parse(text: str, separator: str, names: list[str], skip: int) -> tuple[pa.Table, list[int]]:
    """The cells, and the lines that hold only a remark."""
    remarks: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def sort_out(row: pyarrow.csv.InvalidRow) -> str:
        no_cells = row.actual_columns == 1 or not row.text.strip(f"{separator} ")
        # Google Analytics puts this label in a cell beyond the last column.
        is_total = row.text.endswith(f"{separator}Grand total")
        if (no_cells or is_total) and "\n" not in row.text:
            remarks.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer((text if text.endswith(("\n", "\r")) else text + "\n").encode()),
            # Arrow numbers the rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=sort_out,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise FileError(f"The file cannot be read as a table: {error}") from error
        row = ragged[0]
        raise FileError(
            f"On line {row.number} there are {row.actual_columns} cells for {len(names)} columns: "
            f"{row.text[:80]!r}. Look for a stray quote or separator."
        ) from error

    if "'" in text:
        cells = pa.table([unescape_formulas(column) for column in cells.columns], names)
    return cells, remarks
