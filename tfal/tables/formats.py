"""A file as rows of text, whatever its format. Rows come lazily, so a wrong name is refused at once."""

import contextlib
import csv
import difflib
import gzip
import io
import itertools
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bs4.dammit import EncodingDetector, UnicodeDammit

from tfal._internal.messages import listed, quoted, warn

MAX_BYTES = 256 * 2**20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 30_000_000
HEAD_ROWS = 100
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
STANDARD_INPUT = Path("-")


class Stored(str):
    """The text of a value that the file stores as such. It has a decimal point, whatever typed numbers have."""


class Continued(str):
    """The text of a merged cell, in the columns after its first."""


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: a sheet of a workbook, or text split at one separator."""

    description: str
    head: list[list[str]]  # the first rows, among which the header is looked for
    rows: Callable[[], Iterator[list[str]]]  # every row, blank ones too, from the spreadsheet's row 1
    separator: str | None = None  # None where the format stores numbers as numbers
    sheet: str | None = None
    byte_order_mark: bool = False  # whether text written for this user needs one to open in Excel


def check_size(source: str, *, size: int = 0, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    for found, limit, what in (
        (size / 2**20, MAX_BYTES / 2**20, "MiB unpacked"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells, MAX_CELLS, "cells"),
    ):
        if found > limit:
            raise ValueError(f"{source} is over the limit of {limit:,.0f} {what}; pass a part of it")


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def grids(path: Path, encoding: str | None) -> list[Grid]:
    """Every reading of the file that could hold the table. The content decides the format, not the name."""
    source, content = source_name(path), _content(path)
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{source} is a damaged gzip file: {error}") from error
    check_size(source, size=len(content))
    if not content:
        raise ValueError(f"{source} is empty")
    if content.startswith(b"PK\x03\x04"):
        from tfal.tables.workbook import sheets

        return sheets(source, content)
    if content.startswith(b"PAR1"):
        return [_parquet(source, content)]
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{source} is an old or password-protected Excel file; save it as plain xlsx or CSV")
    return _text(source, content, encoding)


def _content(path: Path) -> bytes:
    if path == STANDARD_INPUT:
        return sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if not path.exists():
        close = difflib.get_close_matches(path.name, [other.name for other in path.parent.glob("*")], 1)
        raise ValueError(f"there is no file {path}" + (f"; the nearest is {close[0]!r}" if close else ""))
    if path.is_dir():
        raise ValueError(f"{path} is a folder, not a table")
    check_size(str(path), size=path.stat().st_size)
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _decode(source: str, content: bytes, named: str | None) -> tuple[str, str, bool]:
    """The text, its encoding, and whether it had a byte-order mark, which overrules the named encoding."""
    body, marked = EncodingDetector.strip_byte_order_mark(content)
    if known := marked or named:
        text, encoding = body.decode(known, "replace"), known
    else:
        decoded = UnicodeDammit(body, ["utf-8", "windows-1252"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    binary = len(re.findall(r"[\x00-\x08\x0e-\x1a]", text[:4096])) > len(text[:4096]) / 50
    if binary or encoding not in (known, "utf-8", "windows-1252"):
        raise ValueError(
            f"{source} is not a table in a known format or encoding. "
            "Save it as UTF-8 CSV or xlsx, or name its encoding with --encoding, such as utf-16-le or shift_jis"
        )
    if known and text != body.decode(known, "ignore"):
        lines = (number for number, line in enumerate(text.splitlines(), start=1) if "\ufffd" in line)
        raise ValueError(f"{source} has bytes that are not {known} in line {listed(lines)}. Retype them")
    if not known and encoding != "utf-8":
        words = re.finditer(r"\w{0,20}[^\x00-\x7f][^\s,;|\"]{0,20}", text)
        examples = dict.fromkeys(quoted(word[0]) for word in itertools.islice(words, 4))
        warn(
            f"{source} is not valid UTF-8, so it is read as Windows-1252, which gives {listed(examples)}. "
            "If that is garbled, name the encoding with --encoding, such as cp1251, shift_jis or utf-8."
        )
    return text, encoding, bool(marked)


def _text(source: str, content: bytes, encoding: str | None) -> list[Grid]:
    text, encoding, marked = _decode(source, content, encoding)
    check_size(source, rows=max(text.count("\n"), text.count("\r")))
    # Excel obeys a first line such as "sep=;" and does not count it as a row.
    hint = re.match(r'"?sep=([,;\t|])"?(\r\n|\r|\n)', text)
    if hint:
        text = text[hint.end() :]
    found: list[Grid] = []
    start = text[: 2**20]
    for separator in hint[1] if hint else SEPARATORS:
        # Spaces after a separator are part of the cell, unless they would hide its opening quote.
        hidden_quotes = f'{separator} "' in start and f'{separator}"' not in start.replace(f'"{separator}"', "")
        spaced = hidden_quotes or separator == " "
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator, skipinitialspace=spaced)
        head: list[list[str]] = []
        # An error only counts if this separator is the right one, and then the full reading names the row.
        with contextlib.suppress(csv.Error):
            head.extend(itertools.islice(reader, HEAD_ROWS))
        if separator == " " and not _splits_at_spaces(head, found):
            continue
        description = f"{encoding.upper().replace('WINDOWS', 'Windows')} text with {SEPARATORS[separator]}"
        if _has_row_names(head, start):
            head[0].insert(0, "")
            description = f"R's row names, which the header has no cell for, in {description}"
        rows = partial(_records, source, text, separator, spaced)
        found.append(Grid(description, head, rows, separator, byte_order_mark=marked or encoding != "utf-8"))
    return found


def _splits_at_spaces(head: list[list[str]], others: list[Grid]) -> bool:
    """Whether spaces are the only separator in the first line, and give the next ones as many cells."""
    if len(head) < 2 or len(head[1]) < len(head[0]):
        return False
    return bool(head[0]) and all(len(grid.head[0]) < 2 for grid in others if grid.head)


def _has_row_names(head: list[list[str]], text: str) -> bool:
    """R's write.table starts each row with a name, in quotes or counted, that the header has no cell for."""
    body = [row for row in head[1:] if row]
    if not body or len(head[0]) < 2 or {len(row) for row in body} != {len(head[0]) + 1}:
        return False
    names = [row[0] for row in body]
    in_quotes = text.startswith('"') and f'\n"{names[0]}"' in text and len(set(names)) == len(names)
    counted = any(names == [str(first + i) for i in range(len(names))] for first in (0, 1))
    return any(row[-1].strip() for row in body) and (in_quotes or counted)


def _records(source: str, text: str, separator: str, spaced: bool) -> Iterator[list[str]]:
    check_size(source, cells=text.count(separator))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)
    done = 0
    try:
        for record in reader:
            done += 1
            yield record
    except csv.Error as error:
        raise ValueError(f"{source}, row {done + 1}: a quotation mark is unmatched or misplaced ({error})") from error


def _parquet(source: str, content: bytes) -> Grid:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ValueError(f"{source} is a Parquet file, which needs the extra: pip install 'tfal[parquet]'") from None

    def texts(column: pyarrow.Array) -> list[str]:
        if floats := pyarrow.types.is_floating(column.type):
            column = column.cast(pyarrow.string())  # the shortest spelling at the column's own precision
        values = ("" if value is None else value for value in column.to_pylist())
        return [value if isinstance(value, str) and not floats else Stored(value) for value in values]

    @contextlib.contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError) as error:
            raise ValueError(f"{source} is a damaged Parquet file: {error}") from error

    def rows() -> Iterator[list[str]]:
        yield names
        size, indexes = 0, [map(Stored, range(index["start"], index["stop"], index["step"])) for index in even]
        with reading():
            for batch in file.iter_batches(1024):
                size += batch.nbytes
                check_size(source, size=size)
                yield from map(list, zip(*map(texts, batch.columns), *indexes, strict=False))

    with reading():
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        # pandas stores an evenly spaced index as its ends and its step, and not as a column.
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    about, even = file.metadata, [index for index in indexes if isinstance(index, dict) and index["name"]]
    even = [index for index in even if len(range(index["start"], index["stop"], index["step"])) == about.num_rows]
    names = [*file.schema_arrow.names, *(str(index["name"]) for index in even)]
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    check_size(source, size=size, rows=about.num_rows, columns=len(names), cells=about.num_rows * len(names))
    return Grid("Parquet", [names], rows)
