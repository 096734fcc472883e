"""Small tables for the tests, as rows of text, as workbooks and as DataFrames."""

import io

import numpy as np
import openpyxl
import pandas as pd

from tfal import Space

WIDE = {"heat": {"from": 0, "to": 200}, "hours": {"from": 1, "to": 9}}


def peak(rows):
    return 80 * np.exp(-(((rows["heat"] - 120) / 70) ** 2) - ((rows["hours"] - 6) / 4) ** 2)


def measured(n=30, seed=0, settings=WIDE, truth=peak, noise=0.3):
    rows = Space(settings).sample(n, seed)
    return rows.assign(y=(truth(rows) + np.random.default_rng(seed).normal(0, noise, n)).round(2))


def parsed(printed, **options):
    return pd.read_csv(io.StringIO(printed.out), keep_default_na=False, **options)


def rmse(found, truth):
    return np.sqrt(np.mean((found["predicted_y"] - truth) ** 2))


def table(**columns):
    return [list(columns), *([str(cell) for cell in row] for row in zip(*columns.values(), strict=True))]


def with_column(rows, name, values):
    return [[*row, str(value)] for row, value in zip(rows, [name, *values], strict=True)]


def with_results(rows, change):
    """The rows with each cell of the last column changed."""
    return [rows[0], *([*row[:-1], change(row[-1])] for row in rows[1:])]


def typed(rows):
    body = [[a, float(b), float(c), d, float(e) if e else None] for a, b, c, d, e in rows[1:]]
    return [rows[0], *body]


def workbook(path, *, merged=(), formats=None, **sheets):
    """The merged ranges and the cells' number formats are those of the last sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for block in merged:
        sheet.merge_cells(block)
    for cell, form in (formats or {}).items():
        sheet[cell].number_format = form
    book.save(path)
    return path


def assert_same(problem, expected):
    np.testing.assert_array_equal(problem.x, expected.x)
    np.testing.assert_array_equal(problem.results, expected.results)
    np.testing.assert_array_equal(problem.pool, expected.pool)
