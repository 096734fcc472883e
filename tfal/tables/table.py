"""A file as one table: named columns of unchanged cells, without titles, units, totals and blank rows."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tfal._internal.messages import counted, listed, quoted, say, spans, warn
from tfal.tables import formats, header, layout
from tfal.tables.cells import clean, is_missing, marks
from tfal.tables.request import Request

UNNAMED = "(column "


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: str | None
    cells: pd.DataFrame  # text as in the file, under the spreadsheet's row numbers; or a user's DataFrame
    headings: dict[str, str]  # each column's name as the file spells it; empty if it has none
    set_aside: list[str]  # columns that an earlier run wrote
    units: dict[str, str]
    separator: str | None  # None for xlsx and Parquet
    decimal: str | None  # the mark that the file's numbers agree on, if they show one
    byte_order_mark: bool
    is_frame: bool = False

    @classmethod
    def of(cls, rows: pd.DataFrame, title: str) -> "Table":
        """A DataFrame as a table. Its cells keep their types, and tfal's own columns are set aside."""
        if not isinstance(rows, pd.DataFrame):
            raise ValueError(f"{title} must be a pandas DataFrame, not {type(rows).__name__}")
        if rows.index.nlevels > 1:
            raise ValueError(f"{title} has a MultiIndex: call reset_index(), with drop=True if it holds no setting")
        names = [str(name) if clean(str(name)) else f"{UNNAMED}{i + 1})" for i, name in enumerate(rows)]
        own = header.own_columns(names)
        kept = [i for i in range(len(names)) if i not in own]
        _refuse_twins(title, [names[i] for i in kept])
        cells = rows.iloc[:, kept].set_axis([names[i] for i in kept], axis="columns")
        headings, set_aside = {name: name for name in cells}, [names[i] for i in own]
        return cls(Path(title), None, cells, headings, set_aside, {}, None, None, byte_order_mark=True, is_frame=True)

    def without_notes(self, request: Request) -> "Table":
        """A DataFrame's table without the rows that are skipped in a file: blank ones, units, ranges and summaries."""
        text = self.cells.astype(str).where(self.cells.notna(), "").astype(object).reset_index(drop=True)
        text = text[(text != "").any(axis="columns")]
        kept = np.flatnonzero(self.cells.index.astype(str).isin(request.kept_labels))
        left, units, skipped = _data(text, [], [], request.decimal or ".", replace(request, keep=list(map(str, kept))))
        for what, rows in skipped.items():
            labels = self.cells.index[rows].tolist()
            warn(f"skipped row {listed(labels)} of {self.title} as {what}; if that is data, pass keep={labels}.")
        return replace(self, cells=self.cells.iloc[left.index], units=units)

    def labels(self, *, apart: bool) -> pd.Index:
        """What names each row, after the word "row". To keep two tables ``apart``, that includes the title."""
        return self.cells.index.map(lambda row: f"{row} of {self.title}") if apart else self.cells.index

    @property
    def names(self) -> list[str]:
        return list(self.headings)

    @property
    def title(self) -> str:
        return Path(formats.source_name(self.path)).name + (f" [{self.sheet}]" if self.sheet else "")

    def written_decimal(self, named: str | None) -> str:
        """The mark to write numbers with: the user's for a text file, or the file's own, or its separator's."""
        return (named if self.separator else None) or self.decimal or ("," if self.separator == ";" else ".")

    def with_columns(self, names: Sequence[str]) -> "Table":
        """The table with an empty column for each of these names that it lacks."""
        new = [name for name in names if not header.lookup(name, self.names)]
        cells = self.cells.reindex(columns=[*self.names, *new], fill_value="")
        return replace(self, cells=cells, headings=self.headings | {name: name for name in new})


def read_tables(path: Path, candidates: Path | None, request: Request, settings: Sequence[str] = ()) -> list[Table]:
    """The table, and then the candidates if they have a file. Beside the ``settings`` of a space, a header will do."""
    in_rules = [rule.split("=")[0] for rule in (*request.exclude, *request.drop) if "=" in rule]
    named = [*request.ignore, *request.categorical, *request.numeric, *in_rules, *filter(None, [request.identifier])]
    if len(request.sheets) > (2 if candidates else 1):
        raise ValueError("--sheet is given once for the table, and once more only for --candidates")
    if path == candidates == formats.STANDARD_INPUT:
        raise ValueError("standard input can hold the table or the candidates, but not both")
    sheets, required = [*request.sheets, None, None], [*request.targets, *settings, *([] if candidates else named)]
    table = read_table(
        path,
        request,
        required=required,
        expected=[n for n in named if n not in required],
        sheet=sheets[0],
        may_be_empty=bool(settings),
    )
    if not candidates:
        return [table]
    other = read_table(candidates, request, required=[], expected=table.names, sheet=sheets[1])
    if formats.STANDARD_INPUT not in (path, candidates) and candidates.samefile(path) and other.sheet == table.sheet:
        advice = "; name their sheet with a second --sheet" if table.sheet else ""
        raise ValueError(f"the candidates are the table itself{advice}")
    return [table, other]


def read_table(
    path: Path,
    request: Request,
    *,
    required: Sequence[str],
    expected: Sequence[str] = (),
    sheet: str | None = None,
    may_be_empty: bool = False,
) -> Table:
    """Read the table whose header holds the ``required`` names and as many ``expected`` ones as possible."""
    source, grids = formats.source_name(path), formats.grids(path, request.encoding)
    found = header.find(source, grids, [*required, *expected], sheet, request.kept_rows)
    grid, spelling = found.grid, dict(enumerate(found.names))
    formats.check_size(source, columns=len(spelling))
    used = {header.key(name) for name in (*request.targets, *request.numeric, *request.categorical)}
    own = [i for i in header.own_columns(found.names) if header.key(spelling[i]) not in used]
    names = [clean(name) for i, name in spelling.items() if i not in own and clean(name)]
    _refuse_twins(f"{source}, row {found.rows[-1]}", names)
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
    if cells.empty and not may_be_empty:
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
    if slips := [row for row in _slips(short, cells, kept) if row not in request.kept_rows]:
        raise ValueError(
            f"{source} has fewer cells than the header in row {listed(slips)}, so a value may stand in the wrong "
            f"column. Add the missing {grid.separator!r}, or pass --keep {spans(slips)} if the last cells are empty"
        )
    return Table(path, grid.sheet, cells, named, set_aside, units, grid.separator, decimal, grid.byte_order_mark)


def _refuse_twins(where: str, names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{where}: {count} columns are named {quoted(name)}; rename them")


def _slips(short: dict[int, int], cells: pd.DataFrame, positions: Sequence[int]) -> list[int]:
    """The rows that end early, unless that is how this file writes empty last cells: often, alike and always."""
    rows = [row for row in short if row in cells.index]
    if len(rows) < 3 or len({short[row] for row in rows}) > 1:
        return rows
    ends = cells.drop(index=rows).loc[:, [i >= short[rows[0]] for i in positions]]
    return rows if (ends.map(clean) == "").all(axis="columns").any() else []


def _body(source: str, found: header.Header) -> tuple[pd.DataFrame, dict[int, int], list[int], list[int]]:
    """The filled rows below the header; the lengths of those that end early; those with one lone text; and headers."""
    separator, top = found.grid.separator, found.rows[-1]
    width = widest = len(found.names)
    last_named = max(i for i, name in enumerate(found.names) if name.strip())
    rows: dict[int, list[str]] = {}
    short, lone, repeated = {}, [], []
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
            short[number] = len(row)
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
    cells = without(layout.ranges(cells, results), "the settings' ranges")
    cells = without(layout.summaries(cells, results, decimal), "a summary of the rows above")
    return cells, units, skipped


def _decimal_mark(cells: pd.DataFrame) -> str | None:
    columns = filter(layout.holds_numbers, (layout.sample(cells[name]) for name in cells))
    shown = {marks(text) for texts in columns for text in set(texts)} & {".", ","}
    return shown.pop() if len(shown) == 1 else None
