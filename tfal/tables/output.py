"""Tables written for a spreadsheet: in the user's dialect, whole or not at all, with no live formula."""

import contextlib
import csv
import gzip
import io
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from tfal._internal.files import atomic
from tfal.tables import header
from tfal.tables.cells import marks
from tfal.tables.table import Table

_SHEET_ROWS = 1_048_576
_LIKE_A_FORMULA = re.compile(r"\s*([=@]|[+-]+[^+-])")


@contextlib.contextmanager
def standard_output() -> Iterator[TextIO]:
    """Standard output as UTF-8. It is flushed at the end, so that a failure is an error like any other."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        with contextlib.suppress(OSError):  # Python would otherwise try to write the rest as it exits.
            sys.stdout.close()
        raise type(error)(f"cannot write standard output: {error.strerror}") from error


def write_rows(
    path: Path | None,
    table: Table,
    positions: np.ndarray,
    ours: Mapping[str, np.ndarray],
    decimal: str | None,
) -> None:
    """Write tfal's columns and then the table's own cells at these positions; without a path, to stdout."""
    # Spaces as separators cannot show an empty cell.
    tabs = table.separator == " " or (path and path.name.lower().endswith((".tsv", ".tsv.gz")))
    separator = "\t" if tabs else table.separator or ","
    decimal = table.written_decimal(decimal)
    theirs = list(table.headings.values())

    def rows() -> Iterator[Sequence[str]]:
        yield [*header.own_names(list(ours), theirs), *theirs]
        columns = [_spelt(values, decimal) for values in ours.values()]
        for *added, cells in zip(*columns, table.cells.to_numpy()[positions], strict=True):
            yield [*added, *cells]

    if path is None:
        with standard_output() as stream:
            _write_text(stream, rows(), separator)
        return
    with atomic(path) as draft:
        if path.suffix.lower() == ".xlsx":
            from tfal.tables import workbook

            if len(positions) >= _SHEET_ROWS:
                raise ValueError(f"cannot write {path}: a sheet holds {_SHEET_ROWS:,} rows; name a .csv file")
            draft.write_bytes(workbook.packed(rows(), decimal))
            return
        with draft.open("wb") as raw:
            packed = gzip.GzipFile(path.name, "wb", fileobj=raw) if path.suffix.lower() == ".gz" else raw
            with io.TextIOWrapper(packed, "utf-8-sig" if table.byte_order_mark else "utf-8", newline="") as file:
                _write_text(file, rows(), separator)


def _spelt(values: np.ndarray, decimal: str) -> list[str]:
    if values.dtype.kind != "f":
        return [str(value) for value in values]
    # Six digits, and more where the values differ only beyond those, as with 1000000.1 and 1000000.2.
    finite = values[np.isfinite(values)]
    spread = np.ptp(finite) if finite.size else 0
    digits = int(np.clip(np.log10(np.abs(finite).max() / spread) + 5, 6, 15)) if spread else 10
    return ["" if np.isnan(value) else f"{value:.{digits}g}".replace(".", decimal) for value in values]


def _write_text(file: TextIO, rows: Iterable[Sequence[str]], separator: str) -> None:
    """Lines end in a line feed. A cell that a spreadsheet would run as a formula gets an apostrophe before it."""
    # With this line end the writer quotes a cell that holds a lone carriage return, too.
    line = io.StringIO()
    writer = csv.writer(line, delimiter=separator, lineterminator="\r\n")
    for row in rows:
        writer.writerow(f"'{cell}" if _LIKE_A_FORMULA.match(cell) and not marks(cell.strip()) else cell for cell in row)
        file.write(line.getvalue()[:-2] + "\n")
        line.seek(0)
        line.truncate()
