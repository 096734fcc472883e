"""Where an output may be written: never over an input, and never over results that would be lost."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfal._internal.messages import quoted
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
    """Refuse to replace a file with results, unless the inputs have each of those rows too."""
    if not (path and path.is_file() and path.stat().st_size):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            filled = [found for grid in formats.grids(path, None) for found in _rows_with_results(grid, targets)]
    except ValueError as error:
        raise ValueError(f"cannot tell whether {path} holds results, so it is not replaced: {error}") from None
    known: dict[tuple[str, ...], set[tuple[str | float, ...]]] = {}
    for number, target, row in filled:
        if (names := tuple(row)) not in known:
            known[names] = {cells for table in inputs for cells in _cells(table, names)}
        if tuple(level_key(clean(cell)) for cell in row.values()) not in known[names]:
            raise ValueError(
                f"{path} holds results that the input lacks, such as {quoted(row[target])} for {quoted(target)} in "
                f"row {number}, so it is not replaced. Add them to your table, or name another output"
            )


def _rows_with_results(grid: formats.Grid, targets: Sequence[str]) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Each such row's number, a target that it has, and its own cells. Whatever tfal predicted there counts too."""
    for top, cells in enumerate(grid.head, start=1):
        names, own = [clean(cell) for cell in cells], header.own_columns(cells)
        predicted = [names[i].partition("predicted_")[2] for i in own if "predicted_" in names[i]]
        if found := [name for target in (*targets, *predicted) if (name := header.lookup(target, names))]:
            for number, row in enumerate(grid.rows(), start=1):
                theirs = {name: row[i] if i < len(row) else "" for i, name in enumerate(names) if i not in own}
                theirs[found[0]] += "".join(row[len(names) :])  # A result may be typed one cell too far.
                typed = [name for name in found if not is_missing(clean(theirs.get(name, "")))]
                if number > top and typed:
                    yield number, typed[0], theirs
            return


def _cells(table: Table, names: Sequence[str]) -> Iterator[tuple[str | float, ...]]:
    columns = table.cells.reindex(columns=[header.lookup(name, table.names) for name in names], fill_value="")
    return (tuple(level_key(clean(cell)) for cell in row) for row in columns.itertuples(index=False))
