"""However a table is saved, it is the same problem, or a refusal that names the cause."""

import datetime
import gzip
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest
from tables.building import assert_same, typed, workbook

from tfal.tables import formats


def each_cell(rows, change):
    return [[change(cell) for cell in row] for row in rows]


def test_the_clean_table(rows, read):
    problem = read(rows)
    assert problem.x.shape == (24, 5)
    assert problem.results[:3, 0].tolist() == [-3.5, 7.75, 19.0]
    assert problem.measured.tolist() == list(range(8))
    assert problem.source.cells.index[problem.pool].tolist() == list(range(10, 26))


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_dialects(rows, save, read, separator, end, encoding):
    problem = read(save(rows, "other.txt", separator, end, encoding))
    assert_same(problem, read(rows))
    assert problem.source.cells.loc[3, "solvent"].strip() == "éthanol"


VARIANTS = {
    "title": lambda rows: [["Yield screen, May"], ["target", "yield"], [], *rows],
    "blank rows": lambda rows: [*rows[:5], [], ["  "], *rows[5:], [""] * 5],
    "names": lambda rows: [[f" {name.upper()} " for name in rows[0]], *rows[1:]],
    "quotes": lambda rows: each_cell(rows, lambda cell: f'"{cell}"'),
    "spaces before quotes": lambda rows: [[row[0], *(f' "{cell}"' for cell in row[1:])] for row in rows],
    "NA": lambda rows: each_cell(rows, lambda cell: cell or "NA"),
    "n/a": lambda rows: each_cell(rows, lambda cell: cell or "n/a"),
    "?": lambda rows: each_cell(rows, lambda cell: cell or "?"),
    "errors": lambda rows: each_cell(rows, lambda cell: cell or "#DIV/0!"),
    "short rows": lambda rows: [row if row[-1] else row[:-1] for row in rows],
    "minus sign": lambda rows: each_cell(rows, lambda cell: cell.replace("-", "\u2212")),
    "units row": lambda rows: [rows[0], ["", "°C", "mol/L", "", "%"], *rows[1:]],
    "units in cells": lambda rows: [
        rows[0],
        *([a, f"{b} °C", c, d, e and f"{e}%"] for a, b, c, d, e in rows[1:]),
    ],
    "totals": lambda rows: [*rows, ["Total", "9", "9", "", "9"], ["checked on Monday"]],
    "column order": lambda rows: [row[::-1] for row in rows],
    "trailing separator": lambda rows: [[*row, ""] for row in rows],
    "index column": lambda rows: [[str(i - 1) if i else "", *row] for i, row in enumerate(rows)],
    "counter": lambda rows: [[str(i) if i else "vial", *row] for i, row in enumerate(rows)],
    "constant": lambda rows: [[*row, "1.5" if i else "pressure"] for i, row in enumerate(rows)],
    "dates": lambda rows: [[*row, f"{i:02}/03/2024" if i else "planned"] for i, row in enumerate(rows)],
    "day numbers": lambda rows: [[*row, f"{45000 + i % 5}" if i else "date"] for i, row in enumerate(rows)],
    "free text": lambda rows: [[*row, f"see page {i}" if i else "notes"] for i, row in enumerate(rows)],
    "status": lambda rows: [[*row, ("done" if row[-1] else "to do") if i else "status"] for i, row in enumerate(rows)],
    "after measuring": lambda rows: [[*row, row[-1] if i else "purity"] for i, row in enumerate(rows)],
    "letter case": lambda rows: [rows[0], [*rows[1][:3], "Water.", rows[1][4]], *rows[2:]],
    "thousands": lambda rows: [rows[0], *([a, f'"{float(b):,.2f}"', *rest] for a, b, *rest in rows[1:])],
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants(rows, read, variant):
    assert_same(read(VARIANTS[variant](rows)), read(rows))


def test_rows_are_numbered_as_a_spreadsheet_numbers_them(rows, save, read):
    rows[1][0] = '"two\nlines"'
    path = save([["sep=;"], ["Title"], [], *rows[:3], [], *rows[3:]], separator=";")
    assert read(path).source.cells.index[:3].tolist() == [4, 5, 7]


def test_decimal_commas(rows, save, read):
    german = each_cell(rows, lambda cell: cell.replace(".", ","))
    assert_same(read(save(german, "german.csv", ";")), read(rows))


def test_a_mark_that_could_be_either_needs_the_option(save, read):
    path = save([["x", "yield"], ["1", "1.200"], ["5", "12.500"], ["3", ""]], separator=";")
    with pytest.raises(ValueError, match=r"'1\.200' in row 2.*--decimal"):
        read(path)
    assert read(path, decimal=".").results[0, 0] == 1.2
    assert read(path, decimal=",").results[0, 0] == 1200


def test_gzip_xlsx_and_parquet(rows, save, read, tmp_path):
    expected = read(rows)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(save(rows).read_bytes()))
    assert_same(read(tmp_path / "t.csv.gz"), expected)
    assert_same(read(workbook(tmp_path / "t.xlsx", notes=[["about yield"]], data=typed(rows))), expected)
    pytest.importorskip("pyarrow")
    pd.DataFrame(typed(rows)[1:], columns=rows[0]).to_parquet(tmp_path / "t.parquet")
    assert_same(read(tmp_path / "t.parquet"), expected)


def test_parquet_without_its_extra(read, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    (tmp_path / "t.parquet").write_bytes(b"PAR1")
    with pytest.raises(ValueError, match=r"tfal\[parquet\]"):
        read(tmp_path / "t.parquet")


def test_two_sheets_with_the_target_need_a_choice(rows, read, tmp_path):
    path = workbook(tmp_path / "t.xlsx", May=typed(rows)[:12], June=typed(rows))
    with pytest.raises(ValueError, match="'May', 'June'.*--sheet"):
        read(path)
    with pytest.raises(ValueError, match="nearest is 'June'"):
        read(path, sheets=["Juni"])
    assert len(read(path, sheets=["june"]).x) == 24


def test_typed_cells_read_as_the_sheet_shows_them_but_unrounded(read, tmp_path):
    rows = [["id", "x", "day", "yield"], [7, 1.5, datetime.date(2024, 1, 31), 0.5512], [8, 2, None, None]]
    book = openpyxl.load_workbook(workbook(tmp_path / "t.xlsx", data=rows))
    for cell, form in (("A2", "000"), ("B2", "0.00"), ("D2", "0%")):
        book.active[cell].number_format = form
    book.save(tmp_path / "t.xlsx")
    problem = read(tmp_path / "t.xlsx")
    assert problem.source.cells.loc[2].tolist() == ["007", "1.50", "2024-01-31", "55.12%"]
    assert problem.results[0, 0] == 55.12


@pytest.mark.parametrize(("cell", "value"), [("1.123", 1123), (1.123, 1.123)])
def test_in_a_workbook_only_text_has_points_for_thousands(read, tmp_path, cell, value):
    path = workbook(tmp_path / "t.xlsx", data=[["x", "yield"], [1, "900,5"], [5, cell], [2, 80.25], [3, None]])
    assert read(path).results[:3, 0].tolist() == [900.5, value, 80.25]


def test_a_formula_gives_its_saved_value_or_an_error(rows, read, tmp_path):
    cells = typed(rows)
    cells[2][4] = "=B3/2"
    unsaved = workbook(tmp_path / "unsaved.xlsx", data=cells)
    with pytest.raises(ValueError, match="'=B3/2' in row 3.*save the file in a spreadsheet"):
        read(unsaved)
    with zipfile.ZipFile(unsaved) as source, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in source.namelist():
            content = source.read(name)
            for empty in (b"<v></v>", b"<v />", b"<v/>"):
                content = content.replace(b"</f>" + empty, b"</f><v>7.75</v>")
            saved.writestr(name, content)
    assert_same(read(tmp_path / "saved.xlsx"), read(rows))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"x,yield\n", "no rows of data"),
        (b"yield\n1\n2\n", "not a table"),
        (b"x,yeild\n1,2\n", "nearest is 'yeild'"),
        (b"x,x,yield\n1,2,3\n", "2 columns are named 'x'"),
        (b"x,yield\n1,2\n3,4,5\n", "row 3: 3 cells"),
        (b'x,yield\n1,2\n"3,4\n5,6\n', "row 3: a quotation mark"),
        (bytes(range(256)), "known format"),
        (b"\x1f\x8b\x08 broken", "damaged gzip"),
        (b"PK\x03\x04 broken", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
    ],
)
def test_refusals_name_the_cause(read, tmp_path, content, cause):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "bad.csv")


@pytest.mark.parametrize(
    ("limit", "value", "word"),
    [
        ("MAX_ROWS", 20, "rows"),
        ("MAX_COLUMNS", 4, "columns"),
        ("MAX_CELLS", 50, "cells"),
        ("MAX_BYTES", 600, "unpacked"),
    ],
)
def test_limits(rows, save, read, tmp_path, monkeypatch, limit, value, word):
    (tmp_path / "t.gz").write_bytes(gzip.compress(save(rows).read_bytes()))
    monkeypatch.setattr(formats, limit, value)
    for path in (tmp_path / "t.gz", workbook(tmp_path / "t.xlsx", data=typed(rows))):
        with pytest.raises(ValueError, match=f"over the limit of .* {word}"):
            read(path)
