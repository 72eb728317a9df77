"""However a table was saved, it reads as the clean one does, or is refused with the cause."""

import zipfile
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from experiments.files import limits
from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.options import Options
from experiments.files.reading import read_table

CLEAN = "variant,visitors,conversions\nKontrolle,12480,611\nGrößer,12395,702\n"
RIGHT = {"Kontrolle": (611, 12480), "Größer": (702, 12395)}
QUOTED = '"Title";"";""\n"variant";"visitors";"conversions"\n"Kontrolle";"12480";"611"\n'
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "capitals": CLEAN.replace("variant,visitors", "VARIANT , Visitors"),
    "title": "Spring test, 2026\n\n" + CLEAN,
    "header over two lines": CLEAN.replace("visitors", '"unique\nvisitors"'),
    "details above": "Date,2026-03-01\nAuthor,Marketing\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": QUOTED + '"Größer";"12395";"702"\n',
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("611\n", "611\n\n,,\n   \n") + ",,\n\n",
    "no last line end": CLEAN.strip(),
    "separator ends rows": CLEAN.replace("\n", ",\n"),
    "separator ends data": CLEAN.replace("611", "611,").replace("702", "702,"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("12480", '"12,480"'),
    "dots for thousands": CLEAN.replace(",", ";").replace("12", "12."),
    "spaces for thousands": CLEAN.replace("12", "12\u202f"),
    "apostrophes": CLEAN.replace("12", "12'"),
    "whole decimals": CLEAN.replace("611", "611.0"),
    "exponent": CLEAN.replace("12480", "1.248E+04"),
    "total": CLEAN + "Grand total,24875,1313\n",
    "total in another language": CLEAN + "Razem,24875,1313\n",
    "footer": CLEAN + "Exported by the shop\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_reads_as_the_clean_one(totals, form):
    assert totals(SAVED[form]) == RIGHT


def test_every_line_left_out_is_named(read):
    text = "Title\n" + CLEAN.replace("611\n", "611\n\nsee below\n,5,1\n") + "Total,9,9\n"
    assert read(text, control="Kontrolle").notes == [
        "Left out line 1: above the column names.",
        "Left out line 5: not part of the table.",
        "Left out line 4: blank.",
        "Left out line 8: a total, not a variant.",
        "Left out line 6: no variant.",
    ]


def test_another_encoding_is_an_option(totals, read):
    data = CLEAN.replace("Größer", "Больше").encode("cp1251")
    assert "--encoding" in read(data).notes[0]
    assert totals(data, encoding="cp1251")["Больше"] == (702, 12395)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("<!DOCTYPE html>\n<html><body>a,b,c</body></html>", "saved web page"),
        ('[{"variant": "a", "visitors": 3}]', "JSON"),
        (b"%PDF-1.7\n1 0 obj", "PDF"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not a table"),
        (b"PK\x03\x04 broken", "not a workbook"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"PAR1 broken", "cannot be read"),
        ("Dear team\nthe test went well\n", "not a table"),
        ("a,100,7\nb,90,12\n", "column names"),
        ("variant,visitors,conversions\n", "no rows"),
        (CLEAN + "c,1,000,5\n", "line 4 there are 4 cells"),
        (CLEAN + "c,5\n", "line 4 there are 2 cells"),
        (CLEAN.replace("12", "12,"), "no column name"),
        (CLEAN.replace("Größer", '"Größer') + "c,5,1\n", "stray quote"),
        ('variant,units,conversions,note\na,9,1,\nb,9,1,"oh\nc,9,1,\n', "never closed"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(FileError, match=cause):
        read(content)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items():
                sheet.write_row(number - 1, 1, row)
    return path


SHEET = {
    2: ["Spring test"],
    4: ["Day", "Variant", "Visitors", "Conversions"],
    5: [date(2026, 2, 1), "Kontrolle", 12480, 611],
    7: [date(2026, 2, 1), "Größer", "12.395", 702],
}


def test_a_workbook_reads_with_its_own_line_numbers(read, totals, tmp_path):
    path = workbook(
        tmp_path / "misnamed.csv", empty={}, about={1: ["Read me"], 2: ["Ask Sales"]}, results=SHEET
    )
    assert totals(path) == RIGHT
    counts = read(path)
    assert "Left out line 6: blank." in counts.notes
    assert counts.cells[0].day == (date(2026, 2, 1) - date(1970, 1, 1)).days


def test_of_several_sheets_one_must_be_chosen(totals, tmp_path):
    path = workbook(tmp_path / "two.xlsx", notes={1: ["a", "b"], 2: [1, 2]}, results=SHEET)
    with pytest.raises(AmbiguousFileError) as asked:
        totals(path)
    assert (asked.value.option, asked.value.choices) == ("sheet", ["notes", "results"])
    assert totals(path, sheet="results") == RIGHT


def test_a_stray_cell_in_the_far_corner_does_not_take_the_process_down(read, tmp_path):
    path = workbook(tmp_path / "far.xlsx", results={**SHEET, 1_048_576: [None] * 16_000 + ["x"]})
    with pytest.raises(FileError, match="too many cells"):
        read(path)


def test_parquet_is_read_by_its_types(totals, tmp_path):
    columns = {
        "user_id": [1, 2, 3],
        "variant": pa.array(["a", "b", "b"]).dictionary_encode(),
        "converted": [True, False, True],
        "tags": [["x"], [], None],
    }
    pq.write_table(pa.table(columns), tmp_path / "units.parquet")
    assert totals(tmp_path / "units.parquet") == {"a": (1, 1), "b": (1, 2)}


def test_a_decimal_column_of_counts_is_not_read_as_thousands(totals, tmp_path):
    units = pa.array([120, 130]).cast(pa.decimal128(22, 3))
    pq.write_table(pa.table({"arm": ["a", "b"], "n": units, "orders": [5, 6]}), tmp_path / "sums")
    assert totals(tmp_path / "sums") == {"a": (5, 120), "b": (6, 130)}


def test_a_file_over_the_limit_is_refused_unread(read, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 10**6)
    with pytest.raises(FileError, match="501 MB, and the limit is 500 MB"):
        read(tmp_path / "huge.csv")


def test_a_workbook_that_unpacks_over_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "small.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2 * 10**6)
    with pytest.raises(FileError, match="unpacks to 2 MB"):
        read_table(tmp_path / "small.xlsx", Options(), most_bytes=10**6)


def test_so_is_parquet_that_repeats_one_long_text(tmp_path):
    pq.write_table(pa.table({"unit": ["x" * 1000] * 10_000}), tmp_path / "small.parquet")
    with pytest.raises(FileError, match="unpacks to at least 4 MB"):
        read_table(tmp_path / "small.parquet", Options(), most_bytes=10**6)
