"""Excel workbooks: typed cells become text as the sheet shows it, and that text becomes typed cells again."""

import contextlib
import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from tfal.tables.formats import HEAD_ROWS, Grid, check_size


def sheets(path: Path, content: bytes) -> list[Grid]:
    """One grid for each sheet. A formula gives its saved value, or its own text if none was saved."""

    @cache
    def book(*, values: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)

    def cells(name: str, *, values: bool) -> Iterator[Sequence[Any]]:
        with _reading(path):
            sheet = book(values=values)[name]
            sheet.reset_dimensions()  # Some programs declare a smaller range than they fill.
            yield from sheet.iter_rows()

    def rows(name: str) -> Iterator[list[str]]:
        # Saved values take a second pass through the file, which only advances when a formula is met.
        saved = enumerate(cells(name, values=True))
        for position, row in enumerate(cells(name, values=False)):
            if any(cell.data_type == "f" for cell in row):
                results = next(results for at, results in saved if at == position)
                row = [
                    cell if result.value is None and result.data_type == "n" else result
                    for cell, result in zip(row, results, strict=True)
                ]
            yield [_shown(cell) for cell in row]

    with _reading(path):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    check_size(path, size=size)
    with _reading(path):
        names = [sheet.title for sheet in book(values=False).worksheets]
    heads = {name: list(itertools.islice(rows(name), HEAD_ROWS)) for name in names}
    return [
        Grid(f"xlsx, sheet {name!r}", head, partial(rows, name), sheet=name, byte_order_mark=True)
        for name, head in heads.items()
    ]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    # openpyxl warns of styles and validation rules that it would lose in saving; nothing is saved here.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    try:
        yield
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise ValueError(f"{path} is not a readable xlsx workbook ({error}); save it as xlsx or CSV") from error


def _shown(cell: Any) -> str:
    """A cell's text, with the zeros and the percent sign of its format, and never rounded by it."""
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "f":
        return value if isinstance(value, str) else getattr(value, "text", None) or "=A1"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    form = re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format)
    if not form:
        return str(value)
    exact = (Decimal(str(value)) * (100 if form[3] else 1)).normalize()
    whole, _, fraction = f"{abs(exact):f}".partition(".")
    fraction = fraction.ljust(len(form[2] or ""), "0")
    return "-" * (exact < 0) + whole.zfill(len(form[1])) + "." * bool(fraction) + fraction + form[3]


def save(path: Path, rows: Iterable[Sequence[str]], decimal: str) -> None:
    """Write rows of text. Numbers and dates get their type, and a format that keeps their spelling."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("tfal")
    sheet.freeze_panes = "A2"
    plain = re.compile(rf"(-?(?:0|[1-9]\d*)(?:[{decimal}](\d+))?)(e[+-]\d\d)?(%?)", re.ASCII)

    def typed(text: str) -> Any:
        cell = WriteOnlyCell(sheet)
        if match := plain.fullmatch(text):
            exact = Decimal(match[1].replace(",", ".") + (match[3] or "")) / (100 if match[4] else 1)
            if Decimal(f"{float(exact):.15g}") == exact or len(match[2] or "") > 6:  # not a long code
                cell.value = float(exact)
                if not match[3]:
                    cell.number_format = ("0." + "0" * len(match[2]) if match[2] else "0") + match[4]
                return cell
        if re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", text):
            with contextlib.suppress(ValueError):
                return datetime.date.fromisoformat(text)
        cell.value = ILLEGAL_CHARACTERS_RE.sub("", text)
        cell.data_type = "s"
        cell.quotePrefix = text.startswith(("=", "+", "-", "@"))  # stays text when the cell is edited, too
        return cell

    for row in rows:
        sheet.append([typed(text) if text else None for text in row])
    book.save(path)
