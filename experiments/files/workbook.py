"""Excel and OpenDocument workbooks.

A sheet is loaded as one dense grid, so a single stray cell in its far corner asks for more memory
than any machine has, and the loader then aborts. It therefore runs in a process of its own.
"""

import json
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import fastexcel

from experiments.files import limits
from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.table import HEAD_ROWS, Table, find_header, unique_names

_MAX_MEMORY = 3 * 2**30
_UNREADABLE = 3


def read_workbook(path: Path, sheet: str, most_bytes: int) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        limits.check_size("The workbook unpacks to", size, most_bytes)
    with path.open("rb") as source:
        loader = subprocess.run(
            [sys.executable, "-P", "-m", __name__, json.dumps(sheet)],
            stdin=source,
            capture_output=True,
            check=False,
        )
    if loader.returncode == _UNREADABLE:
        raise FileError(
            "This is not a workbook, or it is damaged or locked with a password. "
            "If it is a ZIP archive, unpack it first."
        )
    if loader.returncode:
        raise FileError(
            "The sheet spans too many cells to load. "
            "Delete stray cells far from the table, or save it as CSV."
        )
    grid = pa.ipc.open_stream(loader.stdout).read_all()
    sheets = json.loads(grid.schema.metadata[b"sheets"])
    if not sheets:
        raise FileError("No sheet of the workbook holds a table with column names and rows.")
    if not grid.num_columns:
        raise AmbiguousFileError("Which sheet holds the table?", "sheet", sheets)
    limits.check_count(grid.num_columns, limits.MAX_COLUMNS, "columns")

    notes: list[str] = []
    head = [[cell or "" for cell in row.values()] for row in grid[:HEAD_ROWS].to_pylist()]
    header = find_header(head, notes)
    cells = grid[header + 1 :].rename_columns(unique_names(head[header]))
    return Table(cells, np.arange(header + 2, len(grid) + 1), notes, typed=True)


def _load(data: bytes, wanted: str) -> pa.Table:
    """The wanted or only sheet as text, or no columns; the sheets on offer are in its metadata."""
    workbook = fastexcel.read_excel(data)
    grid = pa.table({})
    sheets = []
    for name in [wanted] if wanted in workbook.sheet_names else workbook.sheet_names:
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        is_table = sheet.height > 1 and sheet.width > 1
        if is_table and (sheet.visible == "visible" or name == wanted):
            sheets.append(name)
            if len(sheets) == 1:
                grid = pa.table(sheet.to_arrow())
    if len(sheets) != 1 or wanted not in ("", *sheets):
        grid = pa.table({})
    return grid.replace_schema_metadata({"sheets": json.dumps(sheets)})


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    try:
        grid = _load(sys.stdin.buffer.read(), json.loads(sys.argv[1]))
    except fastexcel.FastExcelError:
        sys.exit(_UNREADABLE)
    with pa.ipc.new_stream(sys.stdout.buffer, grid.schema) as stream:
        stream.write_table(grid)


if __name__ == "__main__":
    _main()
