"""A file as one table: named columns of unchanged cells, without titles, units, totals and blank rows."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tfal.tables import formats, header, layout
from tfal.tables.cells import clean, is_missing, marks
from tfal.tables.messages import counted, listed, quoted, say, spans, warn
from tfal.tables.request import Request

UNNAMED = "(column "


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
        return Path(formats.source_name(self.path)).name + (f" [{self.sheet}]" if self.sheet else "")

    @property
    def usual_decimal(self) -> str:
        """The decimal mark to write numbers with: the file's own, or else the one that goes with its separator."""
        return self.decimal or ("," if self.separator == ";" else ".")

    def with_columns(self, names: Sequence[str]) -> "Table":
        """The table with an empty column for each of these names that it lacks."""
        new = [name for name in names if not header.lookup(name, self.names)]
        cells = self.cells.reindex(columns=[*self.names, *new], fill_value="")
        return replace(self, cells=cells, headings=self.headings | {name: name for name in new})


def read_table(
    path: Path, request: Request, *, required: Sequence[str], expected: Sequence[str] = (), sheet: str | None = None
) -> Table:
    """Read the table whose header holds the ``required`` names and as many ``expected`` ones as possible."""
    source, grids = formats.source_name(path), formats.grids(path, request.encoding)
    found = header.find(source, grids, [*required, *expected], sheet, request.kept_rows)
    grid, spelling = found.grid, dict(enumerate(found.names))
    formats.check_size(source, columns=len(spelling))
    used = {header.key(name) for name in (*request.targets, *request.numeric, *request.categorical)}
    own = [i for i in header.own_columns(found.names) if header.key(spelling[i]) not in used]
    names = [clean(name) for i, name in spelling.items() if i not in own and clean(name)]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{source}, row {found.rows[-1]}: {count} columns are named {quoted(name)}; rename them")
    set_aside = [clean(spelling[i]) for i in own]
    for name in required:
        if not (header.lookup(name, set_aside) or name.startswith(UNNAMED)):
            header.resolve(name, names, source)

    cells, short, lone, repeated = _body(source, found)
    kept = [i for i in cells.columns if i not in own and (clean(spelling.get(i, "")) or any(map(clean, cells[i])))]
    named = {clean(spelling.get(i, "")) or f"{UNNAMED}{i + 1})": spelling.get(i, "") for i in kept}
    cells = cells[kept].set_axis(list(named), axis="columns")
    decimal = _decimal_mark(cells) if grid.separator else None
    mark = (request.decimal or decimal or ".") if grid.separator else "."
    cells, units, skipped = _data(cells, lone, repeated, mark, request)
    if cells.empty and not request.space:
        raise ValueError(f"{source} has no rows of data below its header in row {found.rows[-1]}")

    form = grid.description + (" and decimal commas" if decimal == "," else "")
    size = f"{counted(len(cells), 'row')} and {counted(len(named), 'column')}"
    place = f"rows {found.rows[0]} and {found.rows[1]}" if len(found.rows) > 1 else f"row {found.rows[0]}"
    say(f"Read {source} ({form}): {size}, with the header in {place}.")
    if own:
        say(f"Set aside tfal's own columns: {listed(set_aside)}. If one is yours, name it after --numeric.")
    # A lower header row that names none of the columns asked for may well be the first row of data.
    held = [used & set(map(header.key, grid.head[row - 1])) for row in found.rows]
    if held[0] and not held[-1]:
        skipped = {"part of the header": [found.rows[1]]} | skipped
    for what, rows in skipped.items():
        say(f"Skipped row {listed(rows)} as {what}; if that is data, pass --keep {spans(rows)}.")
    if short := [row for row in short if row in cells.index]:
        warn(f"fewer cells than the header in row {listed(short)}; the last columns count as empty there.")
    return Table(path, grid.sheet, cells, named, set_aside, units, grid.separator, decimal, grid.byte_order_mark)


def _body(source: str, found: header.Header) -> tuple[pd.DataFrame, list[int], list[int], list[int]]:
    """The filled rows below the header; and those that end early, hold one lone text, or repeat the header."""
    separator, top = found.grid.separator, found.rows[-1]
    width = widest = len(found.names)
    last_named = max(i for i, name in enumerate(found.names) if name.strip())
    rows: dict[int, list[str]] = {}
    short, lone, repeated = [], [], []
    for number, row in enumerate(found.grid.rows(), start=1):
        if number > formats.MAX_ROWS or widest * len(rows) > formats.MAX_CELLS:
            formats.check_size(source, rows=number, cells=widest * len(rows))
        if number <= top:
            continue
        texts = (clean(cell) for cell in row if not isinstance(cell, formats.Continued))
        filled = list(itertools.islice(itertools.filterfalse(is_missing, texts), 2))
        if not filled:
            continue
        if len(filled) == 1 and not marks(filled[0]):
            lone.append(number)
        if row == found.grid.head[top - 1]:
            repeated.append(number)
        while len(row) > width and not row[-1].strip():
            row.pop()
        if separator and len(row) > width:
            raise ValueError(
                f"{source}, row {number}: {len(row)} cells under a header of {width}. Give every column a name, "
                f"and put quotation marks around any cell that contains {separator!r}"
            )
        if separator and len(row) <= last_named:
            short.append(number)
        widest = max(widest, len(row))
        rows[number] = row
    formats.check_size(source, columns=widest, cells=widest * len(rows))
    padded = [row + [""] * (widest - len(row)) for row in rows.values()]
    return pd.DataFrame(padded, index=list(rows), columns=range(widest), dtype=object), short, lone, repeated


def _data(
    cells: pd.DataFrame, lone: list[int], repeated: list[int], decimal: str, request: Request
) -> tuple[pd.DataFrame, dict[str, str], dict[str, list[int]]]:
    """The rows that are data, the columns' units, and the other rows by what they were taken for."""
    skipped: dict[str, list[int]] = {}

    def without(rows: Sequence[int], what: str) -> pd.DataFrame:
        if rows := [row for row in rows if row in cells.index and row not in request.kept_rows]:
            skipped[what] = rows
        return cells.drop(index=rows) if rows else cells

    if cells.empty:
        return cells, {}, skipped
    results = [name for target in request.targets if (name := header.lookup(target, list(cells)))]
    first = cells.index[0]
    # A lone text in the first column is a heading, even above numbers.
    no_units = first in request.kept_rows or first in repeated or (first in lone and clean(cells.iloc[0, 0]))
    units = {} if no_units else layout.units(cells)
    if units:
        cells = without([first], f"units ({listed(map(quoted, units.values()))})")
    cells = without(repeated, "a repeated header")
    if layout.usual_settings(cells, results) >= 2:
        cells = without(lone, "a heading or a note")
    cells = without(layout.summaries(cells, results, decimal), "a summary of the rows above")
    return cells, units, skipped


def _decimal_mark(cells: pd.DataFrame) -> str | None:
    columns = filter(layout.holds_numbers, (layout.sample(cells[name]) for name in cells))
    shown = {marks(text) for texts in columns for text in set(texts)} & {".", ","}
    return shown.pop() if len(shown) == 1 else None
