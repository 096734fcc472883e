"""A file as one table: named columns of unchanged cells, without titles, units, totals and blank rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tfal.tables import formats, header
from tfal.tables.cells import clean, is_missing, marks
from tfal.tables.messages import counted, listed, quoted, say, warn

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|median|sd|std\.? ?dev\w*|min|max):?")
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: str | None
    cells: pd.DataFrame  # text as in the file; the index is the spreadsheet's row number
    headings: dict[str, str]  # each column's name as the file spells it; empty if it has none
    set_aside: list[str]  # columns that an earlier run wrote
    units: dict[str, str]
    separator: str | None  # None for xlsx and Parquet
    decimal: str | None  # the mark that the file's numbers agree on, if they show one
    byte_order_mark: bool

    @property
    def names(self) -> list[str]:
        return list(self.headings)

    @property
    def title(self) -> str:
        return self.path.name + (f" [{self.sheet}]" if self.sheet else "")

    def with_columns(self, names: Sequence[str]) -> "Table":
        """The table with an empty column for each of these names that it lacks."""
        new = [name for name in names if not header.lookup(name, self.names)]
        cells = self.cells.reindex(columns=[*self.names, *new], fill_value="")
        return replace(self, cells=cells, headings=self.headings | {name: name for name in new})


def read_table(
    path: Path,
    required: Sequence[str],
    *,
    expected: Sequence[str] = (),
    sheet: str | None = None,
) -> Table:
    """Read the table whose header holds the ``required`` names and as many ``expected`` ones as possible."""
    grid, top = header.find(path, formats.grids(path), [*required, *expected], sheet)
    headings = grid.head[top]
    formats.check_size(path, columns=len(headings))
    own = header.own_columns(headings)
    names = [clean(name) for position, name in enumerate(headings) if position not in own and clean(name)]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{path}, row {top + 1}: {count} columns are named {quoted(name)}; rename them")
    set_aside = [clean(headings[position]) for position in own]
    for name in required:
        if not header.lookup(name, set_aside):
            header.resolve(name, names, path)

    cells, short = _body(path, grid, top)
    spelling = dict(enumerate(headings))
    kept = [i for i in cells.columns if i not in own and (clean(spelling.get(i, "")) or any(map(clean, cells[i])))]
    named = {clean(spelling.get(i, "")) or f"(column {i + 1})": spelling.get(i, "") for i in kept}
    cells = cells[kept].set_axis(list(named), axis="columns")
    units = _units(cells)
    footer = _footer(cells)
    skipped = [*cells.index[: bool(units)], *footer]
    cells = cells.drop(index=skipped)
    if cells.empty:
        raise ValueError(f"{path} has no rows of data below its header in row {top + 1}")

    decimal = _decimal_mark(cells) if grid.separator else None
    form = grid.description + (" and decimal commas" if decimal == "," else "")
    size = f"{counted(len(cells), 'row')} and {counted(len(named), 'column')}"
    say(f"Read {path} ({form}): {size}, with the header in row {top + 1}.")
    if own:
        say(f"Set aside tfal's own columns: {listed(set_aside)}.")
    if units:
        say(f"Row {skipped[0]} holds units, not data: {listed(map(quoted, units.values()))}.")
    if footer:
        say(f"Skipped totals or notes below the table: row {listed(footer)}.")
    if short := [row for row in short if row not in skipped]:
        warn(f"fewer cells than the header in row {listed(short)}; the last columns count as empty there.")
    return Table(path, grid.sheet, cells, named, set_aside, units, grid.separator, decimal, grid.byte_order_mark)


def _body(path: Path, grid: formats.Grid, top: int) -> tuple[pd.DataFrame, list[int]]:
    """The rows below the header that hold anything, and the numbers of those that end early."""
    width = widest = len(grid.head[top])
    last_named = max(i for i, name in enumerate(grid.head[top]) if name.strip())
    rows, short, seen = {}, [], 0
    for number, row in enumerate(grid.rows(), start=1):
        seen += max(len(row), widest)
        if seen > formats.MAX_CELLS or number > formats.MAX_ROWS:
            formats.check_size(path, rows=number, cells=seen)
        if number <= top + 1 or all(is_missing(clean(cell)) for cell in row):
            continue
        while len(row) > width and not row[-1].strip():
            row.pop()
        if grid.separator and len(row) > width:
            raise ValueError(
                f"{path}, row {number}: {len(row)} cells under a header of {width}; "
                f"put quotation marks around any cell that contains {grid.separator!r}"
            )
        if grid.separator and len(row) <= last_named:
            short.append(number)
        widest = max(widest, len(row))
        rows[number] = row
    formats.check_size(path, columns=widest, cells=widest * len(rows))
    padded = [row + [""] * (widest - len(row)) for row in rows.values()]
    return pd.DataFrame(padded, index=list(rows), columns=range(widest), dtype=object), short


def _units(cells: pd.DataFrame) -> dict[str, str]:
    """The first row, if it holds no number, has words above numbers, and repeats nothing found below."""
    if len(cells) < 2:
        return {}
    first = {str(name): clean(cell) for name, cell in cells.iloc[0].items() if not is_missing(clean(cell))}
    if any(marks(text) and text != "1" for text in first.values()):
        return {}
    above_numbers = False
    for name, text in first.items():
        below = [cell for cell in map(clean, cells[name].iloc[1:_SAMPLE_ROWS]) if not is_missing(cell)]
        if text in below and text != "1":
            return {}
        above_numbers |= text != "1" and sum(bool(marks(cell)) for cell in below) > len(below) / 2
    return {name: text.strip("[]()") for name, text in first.items()} if above_numbers else {}


def _footer(cells: pd.DataFrame) -> list[int]:
    """The last rows, as far as each is a summary such as "Total", or a lone note below fuller rows."""
    usual = (cells.iloc[:_SAMPLE_ROWS] != "").sum(axis="columns").median()
    found: list[int] = []
    for row in cells.index[:0:-1][:20]:
        filled = {name: cell for name, cell in cells.loc[row].items() if clean(cell)}
        name, first = next(iter(filled.items()), (None, ""))
        note = len(filled) <= 1 and usual > 2 and not marks(clean(first))
        if not (note or (_SUMMARY.fullmatch(header.key(first)) and (cells[name] == first).sum() == 1)):
            break
        found.insert(0, row)
    return found


def _decimal_mark(cells: pd.DataFrame) -> str | None:
    shown = set()
    for name in cells:
        readings = [marks(text) for text in map(clean, cells[name].iloc[:_SAMPLE_ROWS]) if not is_missing(text)]
        if sum(map(bool, readings)) > len(readings) / 2:
            shown |= set(readings) & {".", ","}
    return shown.pop() if len(shown) == 1 else None
