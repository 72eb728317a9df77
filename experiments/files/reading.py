"""Open a file of any supported kind. Its first bytes decide the kind, not its name."""

import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from experiments.files import limits
from experiments.files.delimited import read_delimited
from experiments.files.errors import FileError
from experiments.files.options import Options
from experiments.files.table import Table, unique_names
from experiments.files.workbook import read_workbook

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_GZIP = b"\x1f\x8b"
_PARQUET_GROWTH = 4


def read_table(path: Path, options: Options, *, most_bytes: int = limits.MAX_BYTES) -> Table:
    try:
        limits.check_size("The file is", path.stat().st_size, most_bytes)
        with path.open("rb") as file:
            signature = file.read(4)
        if signature.startswith(_GZIP):
            raise FileError("The file is compressed. Unpack it first.")
        if signature == _PARQUET:
            table = _read_parquet(path, _PARQUET_GROWTH * most_bytes)
        elif signature in (_ZIP, _OLD_EXCEL):
            table = read_workbook(path, options.sheet, most_bytes)
        else:
            table = read_delimited(path, options.encoding)
        table.leave_out_blank_rows()
    except (OSError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise FileError(f"The file cannot be read: {error}") from error
    return table


def _read_parquet(path: Path, most_bytes: int) -> Table:
    with pq.ParquetFile(path) as file:
        about = file.metadata
        limits.check_count(about.num_rows, limits.MAX_ROWS, "rows")
        limits.check_count(about.num_columns, limits.MAX_COLUMNS, "columns")
        # Repeated values take almost no room in the file, so only reading shows their true size.
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=1024):
            batches.append(batch)
            size += batch.nbytes
            limits.check_size("The file unpacks to at least", size, most_bytes)
        cells = pa.Table.from_batches(batches, file.schema_arrow)
    cells = cells.rename_columns(unique_names(cells.column_names))
    return Table(cells, np.arange(1, len(cells) + 1), [], typed=True)
