import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.exports.formats import FORMATS, MAX_SHEET_ROWS, Rows
from experiments.files.escaping import escape_formulas, unescape_formulas
from experiments.problems import Problem

TEXTS = ["007", "=1+1", "+1", "-1", "@A1", "{=1}", "https://a.example", "<r><t>&</t></r>", 'é,"\n']
MOMENT = datetime(2027, 1, 4, 2, 0, 0, 123456, UTC)
TABLE = pa.table(
    {
        "unit": TEXTS,
        "value": pa.array([Decimal("-999999999999.000001")] * 9, pa.decimal128(19, 6)),
        "at": pa.array([MOMENT] + [None] * 8, pa.timestamp("us", "UTC")),
        "date": [date(2027, 1, 3)] * 9,
        "converted": [True] * 9,
    }
)


def written(form):
    sink = io.BytesIO()
    FORMATS[form].write(Rows.of("units", TABLE), sink)
    return io.BytesIO(sink.getvalue())


def test_csv_defuses_formulas_in_text_and_leaves_numbers_alone():
    rows = list(csv.DictReader(io.TextIOWrapper(written("csv"), "utf-8", newline="")))
    assert [row["unit"] for row in rows] == ["007", "'=1+1", "'+1", "'-1", "'@A1", *TEXTS[5:]]
    assert rows[0]["value"] == "-999999999999.000001"
    assert [row["at"] for row in rows[:2]] == ["2027-01-04T02:00:00.123456Z", ""]


def test_parquet_is_exact():
    assert pq.read_table(written("parquet")) == TABLE


def test_text_stays_text_in_a_workbook():
    sheet = openpyxl.load_workbook(written("xlsx"))["units"]
    cells = sheet["A"][1:]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [(t, "s", None) for t in TEXTS]
    assert (sheet["D2"].value, sheet["E2"].value) == (datetime(2027, 1, 3), True)


def test_too_many_rows_for_a_sheet_are_refused_with_the_alternative():
    FORMATS["xlsx"].check(Rows("units", TABLE.schema, [], lambda: MAX_SHEET_ROWS))
    with pytest.raises(Problem, match=r"1,048,576 rows.*units\.csv or units\.parquet"):
        FORMATS["xlsx"].check(Rows("units", TABLE.schema, [], lambda: MAX_SHEET_ROWS + 1))


@given(st.lists(st.text("'=+-@\t\r\na ")))
def test_escaping_can_be_undone(texts):
    escaped = escape_formulas(pa.array(texts, pa.string()))
    assert not any(text.startswith(tuple("=+-@\t\r")) for text in escaped.to_pylist())
    assert unescape_formulas(escaped).to_pylist() == texts
