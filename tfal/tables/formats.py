"""A file as rows of text, whatever its format. Rows come lazily, so a wrong name is refused at once."""

import codecs
import contextlib
import csv
import difflib
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

MAX_BYTES = 256 * 2**20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 30_000_000
HEAD_ROWS = 100
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF8: "UTF-8-sig",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: a sheet of a workbook, or text split at one separator."""

    description: str
    head: list[list[str]]  # the first rows, among which the header is looked for
    rows: Callable[[], Iterator[list[str]]]  # every row, blank ones too, from the spreadsheet's row 1
    separator: str | None = None  # None where the format stores numbers as numbers
    sheet: str | None = None
    byte_order_mark: bool = False  # whether text written for this user needs one to open in Excel


def check_size(path: Path, *, size: int = 0, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    for found, limit, what in (
        (size / 2**20, MAX_BYTES / 2**20, "MiB unpacked"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells, MAX_CELLS, "cells"),
    ):
        if found > limit:
            raise ValueError(f"{path} is over the limit of {limit:,.0f} {what}; pass a part of it")


def grids(path: Path) -> list[Grid]:
    """Every reading of the file that could hold the table. The content decides the format, not the name."""
    if not path.exists():
        close = difflib.get_close_matches(path.name, [other.name for other in path.parent.glob("*")], 1)
        raise ValueError(f"there is no file {path}" + "".join(f"; the nearest is {name!r}" for name in close))
    if path.is_dir():
        raise ValueError(f"{path} is a folder, not a table")
    with path.open("rb") as file:
        check_size(path, size=path.stat().st_size)
        content = file.read(MAX_BYTES + 1)
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from error
    check_size(path, size=len(content))
    if content.startswith(b"PK\x03\x04"):
        from tfal.tables.workbook import sheets

        return sheets(path, content)
    if content.startswith(b"PAR1"):
        return [_parquet(path, content)]
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path} is an old or password-protected Excel file; save it as plain xlsx or CSV")
    return _text(path, content)


def _decode(path: Path, content: bytes) -> tuple[str, str]:
    declared = [name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark)]
    for encoding in declared[:1] or ["UTF-8", "Windows-1252"]:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if len(re.findall(r"[\x00-\x08\x0e-\x1a]", text[:4096])) <= len(text[:4096]) / 50:
            return text, encoding
    raise ValueError(f"{path} is not a table in a known format or encoding; save it as UTF-8 CSV or xlsx")


def _text(path: Path, content: bytes) -> list[Grid]:
    text, encoding = _decode(path, content)
    check_size(path, rows=max(text.count("\n"), text.count("\r")))
    # Excel obeys a first line such as "sep=;" and does not count it as a row.
    hint = re.match(r'"?sep=([,;\t|])"?(\r\n|\r|\n)', text)
    if hint:
        text = text[hint.end() :]
    found = []
    for separator in hint[1] if hint else SEPARATORS:
        start = text[: 2**20]
        # Spaces after a separator are part of the cell, unless they would hide its opening quote.
        spaced = f'{separator} "' in start and f'{separator}"' not in start.replace(f'"{separator}"', "")
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator, skipinitialspace=spaced)
        head: list[list[str]] = []
        # An error only counts if this separator is the right one, and then the full reading names the row.
        with contextlib.suppress(csv.Error):
            head.extend(itertools.islice(reader, HEAD_ROWS))
        description = f"{encoding.removesuffix('-sig')} text with {SEPARATORS[separator]}"
        rows = partial(_records, path, text, separator, spaced)
        found.append(Grid(description, head, rows, separator, byte_order_mark=encoding != "UTF-8"))
    return found


def _records(path: Path, text: str, separator: str, spaced: bool) -> Iterator[list[str]]:
    check_size(path, cells=text.count(separator))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)
    done = 0
    try:
        for record in reader:
            done += 1
            yield record
    except csv.Error as error:
        raise ValueError(f"{path}, row {done + 1}: a quotation mark is unmatched or misplaced ({error})") from error


def _parquet(path: Path, content: bytes) -> Grid:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ValueError(f"{path} is a Parquet file, which needs the extra: pip install 'tfal[parquet]'") from None

    def texts(column: pyarrow.Array) -> list[str]:
        if pyarrow.types.is_floating(column.type):
            column = column.cast(pyarrow.string())  # the shortest spelling at the column's own precision
        return ["" if value is None else str(value) for value in column.to_pylist()]

    def rows() -> Iterator[list[str]]:
        yield names
        size = 0
        try:
            for batch in file.iter_batches(1024):
                size += batch.nbytes
                check_size(path, size=size)
                yield from map(list, zip(*map(texts, batch.columns), strict=True))
        except (pyarrow.ArrowException, OSError) as error:
            raise ValueError(f"{path} is a damaged Parquet file: {error}") from error

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{path} is a damaged Parquet file: {error}") from error
    names, about = file.schema_arrow.names, file.metadata
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    check_size(path, size=size, rows=about.num_rows, columns=len(names), cells=about.num_rows * len(names))
    return Grid("Parquet", [names], rows)
