"""Where an output may be written: never over an input, and never over results that would be lost."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfal._internal.messages import listed, quoted
from tfal.tables import formats, header
from tfal.tables.cells import clean, is_missing, level_key
from tfal.tables.formats import STANDARD_INPUT, source_name
from tfal.tables.table import Table

_UNWRITABLE = {".parquet", ".pq", ".xls", ".xlsm", ".ods"}


def check_destinations(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse, before any training, an output that cannot be written or would replace an input."""
    for position, path in enumerate(outputs):
        for other in inputs:
            if _same(path, other):
                raise ValueError(
                    f"cannot write {path}: it is the input ({source_name(other)}), which tfal never alters"
                )
        if any(_same(path, other) for other in outputs[:position]):
            raise ValueError(f"cannot write two outputs to the one file {path}")
        if path.suffix.lower() in _UNWRITABLE:
            raise ValueError(f"cannot write {path}: name a .csv, .tsv, .csv.gz or .xlsx file")
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {path}: it is not a regular file")
        folder = path.resolve().parent
        if not folder.is_dir():
            raise ValueError(f"cannot write {path}: the folder {folder} does not exist")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"cannot write {path}: permission denied")


def _same(one: Path, other: Path) -> bool:
    if other == STANDARD_INPUT:
        try:
            return os.path.samestat(one.stat(), os.fstat(0))
        except OSError:
            return False
    return one.resolve() == other.resolve() or (one.exists() and other.exists() and one.samefile(other))


def keep_results(path: Path | None, targets: Sequence[str], inputs: Sequence[Table]) -> None:
    """Refuse to replace results, or anything else that was added to an output, unless the inputs have it too."""
    if not (path and path.is_file() and path.stat().st_size):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            grids = formats.grids(path, None)
            typed = [row for grid in grids for row in _typed_rows(grid, targets, inputs)]
    except ValueError as error:
        raise ValueError(f"cannot tell whether {path} holds results, so it is not replaced: {error}") from None
    if len(sheets := [grid.sheet for grid in grids if grid.sheet and any(map(any, grid.head))]) > 1:
        raise ValueError(
            f"{path} has the sheets {listed(map(quoted, sheets))}, so it is not replaced: name another output"
        )
    known: dict[tuple[str, ...], set[tuple[str | float, ...]]] = {}
    for number, column, row, by_settings in typed:
        names = tuple(name for name in row if not (by_settings and name == column))
        if (*names, column) not in known:
            known[*names, column] = {cells for table in inputs for cells in _cells(table, names, column)}
        if tuple(level_key(clean(row[name])) for name in names) not in known[*names, column]:
            raise ValueError(
                f"{path} holds results that the input lacks, such as {quoted(row[column])} for {quoted(column)} in "
                f"row {number}, so it is not replaced. Add them to your table, or name another output"
            )


class _Typed(NamedTuple):
    """A row of an earlier output with a filled cell under a target, or under a column that the inputs lack."""

    number: int
    column: str
    cells: dict[str, str]  # without tfal's own
    by_settings: bool  # A file of predictions copies results, which the user may since have corrected in the input.


def _typed_rows(grid: formats.Grid, targets: Sequence[str], inputs: Sequence[Table]) -> Iterator[_Typed]:
    for top, cells in enumerate(grid.head, start=1):
        names, own = [clean(cell) for cell in cells], header.own_columns(cells)
        predicted = [names[i].partition("predicted_")[2] for i in own if "predicted_" in names[i]]
        theirs = [name for table in inputs for name in table.headings.values()]
        added = [name for i, name in enumerate(names) if own and i not in own and not header.lookup(name, theirs)]
        found = [name for target in (*targets, *predicted) if (name := header.lookup(target, names))]
        if found := [*added, *found]:
            copies = bool(own) and not any(names[i].endswith("rank") for i in own)
            for number, row in enumerate(grid.rows(), start=1):
                values = {name: row[i] if i < len(row) else "" for i, name in enumerate(names) if i not in own}
                values[found[0]] += "".join(row[len(names) :])  # A result may be typed one cell too far.
                for name in dict.fromkeys(found) if number > top else ():
                    if not is_missing(clean(values[name])):
                        yield _Typed(number, name, values, copies and name not in added)
            return


def _cells(table: Table, names: Sequence[str], filled: str) -> Iterator[tuple[str | float, ...]]:
    """These cells of the rows that have a value in the column ``filled``."""
    columns = table.cells.reindex(
        columns=[header.lookup(name, table.names) for name in (*names, filled)], fill_value=""
    )
    for *row, last in columns.itertuples(index=False):
        if not is_missing(clean(last)):
            yield tuple(level_key(clean(cell)) for cell in row)
