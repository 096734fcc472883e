"""Small tables for the tests, as rows of text and as workbooks."""

import numpy as np
import openpyxl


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
