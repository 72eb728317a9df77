"""Write rows as CSV, Parquet or Excel, a batch at a time, to a sink that need not seek."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
lazy import xlsxwriter

from experiments.files.escaping import escape_formulas
from experiments.problems import NotFound, Problem

MAX_SHEET_ROWS = 1_048_575


@dataclass(frozen=True)
class Rows:
    name: str
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    count: Callable[[], int]
    """Counting facts takes a scan, so it is done only when somebody asks."""

    @classmethod
    def of(cls, name: str, table: pa.Table) -> Rows:
        return cls(name, table.schema, table.to_batches(), lambda: len(table))

    def watched(self, watch: Callable[[int], object]) -> Rows:
        """The same rows, telling `watch` the size of each batch once it is taken."""

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in self.batches:
                yield batch
                watch(len(batch))

        return replace(self, batches=batches())


def write_csv(rows: Rows, sink: IO[bytes]) -> None:
    schema = pa.schema([(field.name, _csv_type(field.type)) for field in rows.schema])
    with pyarrow.csv.CSVWriter(sink, schema) as writer:

        def write(batch: pa.RecordBatch) -> None:
            writer.write(pa.record_batch([_for_csv(cells) for cells in batch.columns], schema))

        _write_while_reading(rows, write)


def _csv_type(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _for_csv(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type):
        # Arrow formats a time with a zone ten times more slowly than one without.
        plain = cells.cast(pa.timestamp("us")).cast(pa.string())
        return pc.binary_join_element_wise(pc.binary_replace_slice(plain, 10, 11, "T"), "Z", "")
    return escape_formulas(cells) if pa.types.is_string(cells.type) else cells


def write_parquet(rows: Rows, sink: IO[bytes]) -> None:
    with pq.ParquetWriter(sink, rows.schema, store_decimal_as_integer=True) as writer:
        _write_while_reading(rows, writer.write_batch)


def _write_while_reading(rows: Rows, write: Callable[[pa.RecordBatch], None]) -> None:
    """The database reads the next batch while Arrow writes this one; neither holds the GIL."""
    with ThreadPoolExecutor(1) as writer:
        written = writer.submit(lambda: None)
        for batch in rows.batches:
            written.result()
            written = writer.submit(write, batch)
        written.result()


def check_fits_a_sheet(rows: Rows) -> None:
    if (count := rows.count()) > MAX_SHEET_ROWS:
        raise Problem(
            f"{count:,} rows do not fit an Excel sheet, which holds {MAX_SHEET_ROWS:,}. "
            f"Export {rows.name}.csv or {rows.name}.parquet instead."
        )


def write_xlsx(rows: Rows, sink: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        book = xlsxwriter.Workbook(sink, options)
        sheet = _Sheet(book, rows.name)
        try:
            sheet.add(rows.schema.names, book.add_format({"bold": True}))
            for batch in rows.batches:
                for row in zip(*(cells.to_pylist() for cells in batch.columns), strict=True):
                    sheet.add(row)
                    # This is all Python. Hand the interpreter to allocation after every row.
                    time.sleep(0)
            book.close()
        finally:
            sheet.cells.row_data_fh.close()


class _Sheet:
    """Picks each cell's type itself: the library would turn some texts into formulas or links."""

    def __init__(self, book: xlsxwriter.Workbook, name: str) -> None:
        self.cells = book.add_worksheet(name)
        self.cells.freeze_panes(1, 0)
        self.cells.set_column(0, 30, 22)
        self.moment = book.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
        self.day = book.add_format({"num_format": "yyyy-mm-dd"})
        self.row = 0

    def add(self, values: Iterable[Any], style: Any = None) -> None:
        for column, value in enumerate(values):
            if isinstance(value, str):
                self._add_text(column, value, style)
            elif isinstance(value, bool):
                self.cells.write_boolean(self.row, column, value)
            elif isinstance(value, date):
                look = self.moment if isinstance(value, datetime) else self.day
                self.cells.write_datetime(self.row, column, value, look)
            elif value is not None:
                self.cells.write_number(self.row, column, value)
        self.row += 1

    def _add_text(self, column: int, text: str, style: Any) -> None:
        if self.cells.write_string(self.row, column, text, style):
            raise Problem(f"Row {self.row + 1:,} does not fit an Excel sheet. Use CSV or Parquet.")


@dataclass(frozen=True)
class Format:
    label: str
    content_type: str
    write: Callable[[Rows, IO[bytes]], None]
    check: Callable[[Rows], None] = lambda rows: None


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", write_csv),
    "xlsx": Format(
        "Excel",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        write_xlsx,
        check_fits_a_sheet,
    ),
    "parquet": Format("Parquet", "application/vnd.apache.parquet", write_parquet),
}


def find_format(extension: str) -> Format:
    if extension not in FORMATS:
        raise NotFound(f"There is no format {extension!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[extension]
