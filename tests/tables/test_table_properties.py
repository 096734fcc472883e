"""Properties of reading and writing, on tables that hypothesis makes up."""

import csv
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tfal.tables.cells import clean, number
from tfal.tables.output import write_rows
from tfal.tables.request import Request
from tfal.tables.table import read_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
repeatable = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
floats = st.floats(-1e12, 1e12, allow_subnormal=False)
texts = st.text(st.sampled_from(list("=+-@'\",;\t\r\n 01.eAé窘")), max_size=8)


def table_in(path):
    return read_table(path, Request(["yield"]), required=["yield"])


def as_csv(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@repeatable
@given(floats, st.sampled_from([".", ","]), st.sampled_from(["{!r}", "{:,.3f}", "{:e}"]))
def test_any_spelling_of_a_number(value, decimal, form):
    text = form.format(value)
    written = text if decimal == "." else text.translate(str.maketrans(".,", ",."))
    assert number(clean(f" {written}\xa0"), decimal) == float(text.replace(",", ""))


@repeatable
@given(
    values=st.lists(st.none() | floats, min_size=2, max_size=12),
    dialect=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    blank_rows=st.integers(0, 3),
)
def test_targets_and_row_numbers_survive_any_dialect(read, tmp_path, values, dialect, encoding, blank_rows):
    separator, decimal = dialect
    body = [[f"{i * i + 0.5}", "" if value is None else repr(value)] for i, value in enumerate(values)]
    rows = [[]] * blank_rows + [["größe", "yield"]] + [[cell.replace(".", decimal) for cell in row] for row in body]
    (tmp_path / "t.csv").write_bytes(as_csv(rows, separator).encode(encoding))
    problem = read(tmp_path / "t.csv")
    np.testing.assert_array_equal(problem.results[:, 0], np.array(values, dtype=float))
    assert problem.source.cells.index.tolist() == [blank_rows + 2 + i for i in range(len(values))]


@repeatable
@given(st.lists(texts, min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_cells_are_echoed_unchanged_or_protected_and_come_back(tmp_path, notes, separator):
    rows = [["x", "note", "yield"], *([str(i), note, "1"] for i, note in enumerate(notes))]
    (tmp_path / "in.csv").write_bytes(as_csv(rows, separator).encode())
    table = table_in(tmp_path / "in.csv")
    write_rows(tmp_path / "out.csv", table, np.arange(len(notes)), {}, None)
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        written = [row[1] for row in csv.reader(file, delimiter=separator)][1:]
    for note, cell in zip(notes, written, strict=True):
        assert cell in (note, f"'{note}")
        assert not cell.lstrip().startswith(("=", "@", "+A", "-A"))
    again = table_in(tmp_path / "out.csv")
    assert list(map(clean, again.cells["note"])) == list(map(clean, notes))


@repeatable
@given(
    st.lists(st.lists(texts | st.floats().map(repr), min_size=3, max_size=3), max_size=8),
    st.binary(max_size=6),
)
def test_any_content_gives_finite_inputs_or_a_plain_refusal(read, tmp_path, body, tail):
    (tmp_path / "t.csv").write_bytes(as_csv([["a", "b", "yield"], *body], ",").encode() + tail)
    problem = None
    try:
        problem = read(tmp_path / "t.csv")
    except ValueError as error:
        assert any(word in str(error) for word in ("t.csv", "column", "no row is left"))
    assert problem is None or np.isfinite(problem.x).all()


@repeatable
@given(st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=30, unique=True))
def test_scaling_keeps_the_order_of_any_numbers(read, values):
    rows = [["a", "yield"], *([repr(value), ""] for value in sorted(values))]
    x = read(rows).x[:, 0]
    assert np.isfinite(x).all()
    assert (np.diff(x) >= 0).all()
    assert x[0] < x[-1]
