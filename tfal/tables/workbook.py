"""Excel workbooks: typed cells become text as the sheet shows it, and that text becomes typed cells again."""

import contextlib
import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial

import openpyxl
from openpyxl.cell import Cell, ReadOnlyCell, WriteOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel
from openpyxl.writer.excel import ExcelWriter

from tfal.tables.formats import HEAD_ROWS, MAX_COLUMNS, Continued, Grid, Stored, check_size

_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument|drawingml)/")
_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_NOT_COMPUTED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def sheets(source: str, content: bytes) -> list[Grid]:
    """One grid for each sheet. A formula gives its saved value, or its own text if none was saved."""
    with _reading(source):
        archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(source, size=sum(member.file_size for member in archive.infolist()))
    with _reading(source):
        if _STRICT_NAMESPACE.search(archive.read("_rels/.rels")):
            content = _transitional(archive)
        # A program that cannot compute formulas, such as XlsxWriter, saves 0 and asks the reader to compute them.
        parts = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        no_value = (None, 0) if any(_NOT_COMPUTED.search(archive.read(name)) for name in parts) else (None,)

    @cache
    def book(*, values: bool) -> openpyxl.Workbook:
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)

    def cells(name: str, *, values: bool) -> Iterator[Sequence[ReadOnlyCell]]:
        with _reading(source):
            sheet = book(values=values)[name]
            sheet.reset_dimensions()  # Some programs declare a smaller range than they fill.
            yield from sheet.iter_rows()

    def texts(name: str) -> Iterator[list[str]]:
        # Saved values take a second pass through the file, which only advances when a formula is met.
        saved, seen = enumerate(cells(name, values=True)), 0
        for position, row in enumerate(cells(name, values=False)):
            if row:
                seen += len(row)
                check_size(source, cells=seen)
            if any(cell.data_type == "f" for cell in row):
                results = next(results for at, results in saved if at == position)
                row = [
                    cell if result.value in no_value and result.data_type == "n" else result
                    for cell, result in zip(row, results, strict=True)
                ]
            shown = [cell.value if cell.data_type == "s" and cell.value else Stored(_shown(cell)) for cell in row]
            while shown and not shown[-1]:  # A format on empty cells does not widen the table.
                shown.pop()
            yield shown

    def rows(name: str) -> Iterator[list[str]]:
        # openpyxl reports merged cells only when it loads a whole sheet into memory.
        with _reading(source), book(values=False)[name]._get_source() as xml:
            merged = [range_boundaries(found.decode()) for found in _MERGED_RANGE.findall(xml.read())]
        return _unmerged(texts(name), merged)

    with _reading(source):
        names = [sheet.title for sheet in book(values=False).worksheets]
    heads = {name: list(itertools.islice(rows(name), HEAD_ROWS)) for name in names}
    return [
        Grid(f"xlsx, sheet {name!r}", head, partial(rows, name), sheet=name, byte_order_mark=True)
        for name, head in heads.items()
    ]


@contextlib.contextmanager
def _reading(source: str) -> Iterator[None]:
    # openpyxl warns of styles and validation rules that it would lose in saving; nothing is saved here.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    try:
        yield
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise ValueError(f"{source} is not a readable xlsx workbook ({error}); save it as xlsx or CSV") from error


def _transitional(strict: zipfile.ZipFile) -> bytes:
    """A Strict Open XML workbook under the usual namespaces, which are the only ones that openpyxl knows."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as usual:
        for name in strict.namelist():
            usual.writestr(
                name, _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", strict.read(name))
            )
    return buffer.getvalue()


def _unmerged(rows: Iterable[list[str]], merged: Iterable[tuple[int, int, int, int]]) -> Iterator[list[str]]:
    """The rows with a merged cell's text in every cell that it covers. A banner across the sheet stays one cell."""
    starting = defaultdict(list)
    for left, top, right, bottom in merged:
        starting[top].append((left, right if right <= MAX_COLUMNS else left, bottom))
    covering: list[tuple[int, int, int, str]] = []
    for number, row in enumerate(rows, start=1):
        covering = [block for block in covering if block[2] >= number]
        covering += [(*block, row[block[0] - 1]) for block in starting.pop(number, ()) if block[0] <= len(row)]
        for left, right, _, text in covering:
            row += [""] * (right - len(row))
            row[left - 1 : right] = [text, *[Continued(text)] * (right - left)]
        yield row


def _shown(cell: ReadOnlyCell) -> str:
    """A cell's text, with the zeros and the percent sign of its format, and never rounded by it."""
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "f":  # Where a formula has no text, "=A1" stands in, so that the cell still reads as one.
        return value if isinstance(value, str) else getattr(value, "text", None) or "=A1"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        if value.year == 1900:  # Under a format such as h:mm, a duration of a day or more is stored as this.
            return str(datetime.timedelta(days=to_excel(value)))
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    form = _FORMAT_LITERAL.sub("", cell.number_format).split(";")[0]
    zeros, percent = re.fullmatch(r"(0+)(?:\.(0+))?%?", form), "%" in form
    if not (zeros or percent):
        return str(value)
    before, after = zeros.groups("") if zeros else ("", "")
    exact = (Decimal(str(value)) * (100 if percent else 1)).normalize()
    whole, _, fraction = f"{abs(exact):f}".partition(".")
    fraction = fraction.ljust(len(after), "0")
    digits = whole.zfill(len(before)) + (f".{fraction}" if fraction else "")
    return ("-" if exact < 0 else "") + digits + ("%" if percent else "")


def packed(rows: Iterable[Sequence[str]], decimal: str) -> bytes:
    """Rows of text as a workbook. Numbers and dates get their type, and a format that keeps their spelling."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("tfal")
    sheet.freeze_panes = "A2"
    plain = re.compile(rf"(-?(?:0|[1-9]\d*)(?:[{decimal}](\d+))?)(e[+-]\d\d)?(%?)", re.ASCII)

    def typed(text: str) -> Cell | datetime.date:
        cell = WriteOnlyCell(sheet)
        if match := plain.fullmatch(text):
            exact = Decimal(match[1].replace(",", ".") + (match[3] or "")) / (100 if match[4] else 1)
            # A long code stays text, since a float would round it. A number with many decimals may be rounded.
            if Decimal(f"{float(exact):.15g}") == exact or len(match[2] or "") > 6:
                cell.value = float(exact)
                if not match[3]:
                    cell.number_format = ("0." + "0" * len(match[2]) if match[2] else "0") + match[4]
                return cell
        if re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", text):
            with contextlib.suppress(ValueError):
                return datetime.date.fromisoformat(text)
        cell.value = _NOT_XML.sub("", text)
        cell.data_type = "s"
        cell.quotePrefix = text.startswith(("=", "+", "-", "@"))  # stays text when the cell is edited, too
        return cell

    buffer = io.BytesIO()
    try:
        for row in rows:
            sheet.append([typed(text) if text else None for text in row])
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:  # book.save leaves it open on an error.
            ExcelWriter(book, archive).save()
    except OSError:
        # openpyxl spools the sheet to a temporary file. Left open, that would fail again as Python exits.
        with contextlib.suppress(Exception):
            sheet.close()
        raise
    return buffer.getvalue()
