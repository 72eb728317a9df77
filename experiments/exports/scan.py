"""Read millions of rows without making a Python object of any.

The database joins a chunk of rows into one CSV text and Arrow parses it. Neither holds the GIL,
so allocation in the same process goes on.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.csv
from django.db import connection

from experiments.exports.columns import TEXT
from experiments.exports.formats import Rows
from experiments.storage import is_postgres, page_by_index

CHUNK_ROWS = 50_000
_BETWEEN = "AND id > %s AND id <= %s"

Shape = Callable[[pa.RecordBatch], dict[str, pa.Array]]


@dataclass(frozen=True)
class Scan:
    columns: Mapping[str, pa.DataType]
    source: str
    """What follows FROM. It ends in a WHERE clause."""
    parameters: tuple[Any, ...] = ()
    after: int = 0
    until: int = 2**63 - 1
    """The rows' ids lie above `after`, up to and including this."""
    order: str = "id"
    """The columns of the index to walk."""

    def rows(self, name: str, shape: Shape) -> Rows:
        """Every row in order of `id`, passed through `shape`. Use inside `locks.reading`."""
        schema = pa.record_batch(shape(self._parse(""))).schema
        batches = (pa.record_batch(shape(chunk), schema) for chunk in self._chunks())
        return Rows(name, schema, batches, self._count)

    def fetch(self, more: str = "", *parameters: Any) -> pa.RecordBatch:
        cells = (
            f"""'"' || replace({name}, '"', '""') || '"'""" if kind == TEXT else name
            for name, kind in self.columns.items()
        )
        gather, fill = ("string_agg", "format") if is_postgres() else ("group_concat", "printf")
        line = f"{fill}('{','.join(['%%s'] * len(self.columns))}', {', '.join(cells)})"
        chunk = f"SELECT {', '.join(self.columns)} FROM {self.source} {more}"
        text = self._value(f"SELECT {gather}({line}, '\n') FROM ({chunk}) AS chunk", *parameters)
        return self._parse(text or "")

    def _chunks(self) -> Iterator[pa.RecordBatch]:
        page_by_index()
        after, following = self.after, f"{_BETWEEN} ORDER BY {self.order} LIMIT {CHUNK_ROWS}"
        while len(chunk := self.fetch(following, after, self.until)):
            chunk = chunk.sort_by("id")
            after = chunk["id"][-1].as_py()
            yield chunk

    def _count(self) -> int:
        sql = f"SELECT count(*) FROM {self.source} {_BETWEEN}"
        return int(self._value(sql, self.after, self.until))

    def _value(self, sql: str, *parameters: Any) -> Any:
        with connection.cursor() as cursor:
            cursor.execute(sql, (*self.parameters, *parameters))
            return cursor.fetchone()[0]

    def _parse(self, text: str) -> pa.RecordBatch:
        if not text:
            return pa.RecordBatch.from_pylist([], pa.schema(self.columns))
        data = text.encode()
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=list(self.columns), use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=self.columns,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
                true_values=["1", "t"],
                false_values=["0", "f"],
            ),
        )
        return table.combine_chunks().to_batches()[0]
