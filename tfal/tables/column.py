"""One named column, running through the table and then the candidates, as cleaned text and as numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfal.tables import header
from tfal.tables.cells import SPREADSHEET_ERROR, WITH_UNIT, clean, is_missing, number
from tfal.tables.messages import listed, quoted, warn
from tfal.tables.table import Table

LARGEST = 1e100


@dataclass(frozen=True)
class Column:
    name: str
    tables: Sequence[Table]
    unit: str
    written: np.ndarray  # cleaned text
    text: np.ndarray  # the same, but empty wherever it stands for no value
    numbers: np.ndarray  # NaN where the cell is no number
    doubtful: np.ndarray  # numbers such as 1,234 whose decimal mark nothing settles

    @property
    def filled(self) -> np.ndarray:
        return self.text != ""

    def cite(self, rows: np.ndarray) -> str:
        """The first of these rows, with its cell, for a message."""
        first = np.flatnonzero(rows)[:1]
        more = f" (and {rows.sum() - 1:,} more)" if rows.sum() > 1 else ""
        cell, place = quoted(self.written[first[0]]), places(self.tables, first)
        return f"column {quoted(self.name)} has {cell} in {place}{more}"

    def checked_numbers(self, rows: np.ndarray, remedy: str) -> np.ndarray:
        """The numbers, provided that every filled cell among these rows is one beyond doubt."""
        stray = rows & self.filled & np.isnan(self.numbers)
        with_unit = [bool(WITH_UNIT.fullmatch(text)) for text in self.text[stray]]
        if all(with_unit) and stray.sum() > (bare := rows & np.isfinite(self.numbers)).sum() > 0:
            raise ValueError(
                f"{self.cite(bare)}, without the unit of the others, such as {quoted(self.text[stray][0])}. "
                "Write or format them all alike"
            )
        if stray.any():
            raise ValueError(f"{self.cite(stray)}, which is not a number like the others. Correct it, or {remedy}")
        if (rows & self.doubtful).any():
            raise ValueError(
                f"{self.cite(rows & self.doubtful)}, where the mark could be for decimals or for thousands. "
                "Pass --decimal point or --decimal comma"
            )
        if (huge := rows & (np.abs(self.numbers) > LARGEST)).any():
            raise ValueError(f"{self.cite(huge)}, beyond the limit of {LARGEST:g}; use its logarithm")
        return self.numbers

    def warn_of_errors(self, rows: np.ndarray) -> None:
        failed = rows & ~self.filled
        failed[failed] = [bool(SPREADSHEET_ERROR.fullmatch(text)) for text in self.written[failed]]
        if failed.any():
            warn(f"{self.cite(failed)}; a spreadsheet's error counts as an empty cell.")

    def categories(self, rows: np.ndarray, *, exact: bool) -> np.ndarray:
        """Each cell's category. Unless ``exact``, letter case and a final full stop make no difference."""
        spellings: dict[object, Counter[str]] = {}
        keys = {}
        for text, value in dict(zip(self.text, self.numbers, strict=True)).items():
            loose = text.casefold().removesuffix(".") or text
            keys[text] = text if exact else loose if np.isnan(value) else value
        for text, count in sorted(Counter(self.text[rows]).items()):
            spellings.setdefault(keys[text], Counter())[text] = count
        if merged := [" = ".join(map(quoted, alike)) for alike in spellings.values() if len(alike) > 1]:
            warn(f"column {quoted(self.name)}: read {listed(merged, 4)}; --categorical keeps spellings apart.")
        usual = {key: alike.most_common(1)[0][0] for key, alike in spellings.items()}
        return np.array([usual.get(keys[text], text) for text in self.text], dtype=object)


def places(tables: Sequence[Table], positions: np.ndarray) -> str:
    """Positions in the joined tables, as the rows that a user can find."""
    parts, start = [], 0
    for table in tables:
        inside = positions[(positions >= start) & (positions < start + len(table.cells))] - start
        if len(inside):
            source = f" of {table.title}" if len(tables) > 1 else ""
            parts.append(f"row{'s' * (len(inside) > 1)} {listed(table.cells.index[inside])}{source}")
        start += len(table.cells)
    return " and ".join(parts)


def read_column(name: str, tables: Sequence[Table], decimal: str | None) -> Column:
    """The column is empty in a table that lacks it. ``decimal`` is the user's word on the decimal mark."""
    parts, units = [], []
    for table in tables:
        found = name if table is tables[0] and name in table.headings else counterpart(name, table, tables)
        codes, distinct = pd.factorize(table.cells[found] if found else np.full(len(table.cells), "", dtype=object))
        written = [clean(cell) for cell in distinct]
        signs = "+" in written  # Beside "+", a "-" is a test's result and not a gap.
        text = ["" if is_missing(cell) and not (signs and cell == "-") else cell for cell in written]
        bare, unit = _without_unit(text)
        numbers, doubtful = _numbers(bare, table, decimal)
        parts.append([a[codes] for a in (np.array(written, object), np.array(text, object), numbers, doubtful)])
        if unit := unit or table.units.get(found or "", ""):
            units.append(unit)
    if len(set(units)) > 1:
        raise ValueError(f"column {quoted(name)} is in {' and in '.join(map(quoted, units))}; use one unit")
    return Column(name, tables, units[0] if units else "", *map(np.concatenate, zip(*parts, strict=True)))


def counterpart(name: str, table: Table, tables: Sequence[Table]) -> str | None:
    """This table's name for a column. In a header with ``T`` and ``t``, neither stands for the other."""
    found = header.lookup(name, table.names)
    twins = any(name in other.headings and found in other.headings for other in tables)
    return None if twins and found != name else found


def _without_unit(texts: list[str]) -> tuple[list[str], str]:
    """Numbers without the unit that they all carry, as in 55% or 20 mg; or else the texts as they are."""
    bare, unit = [], None
    for text in texts:
        match = WITH_UNIT.fullmatch(text)
        if match:
            this = match[1] + (match[3] or "")
            if not this or unit not in (None, this):
                return texts, ""
            unit = this
        bare.append(match[2] if match else text)
    if sum(a != b for a, b in zip(bare, texts, strict=True)) <= sum(map(bool, texts)) / 2:
        return texts, ""
    return bare, unit or ""


def _numbers(texts: list[str], table: Table, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The values under the column's decimal mark, and which of them would differ under a mark as likely."""
    point = np.array([number(text, ".") for text in texts])
    # In a workbook only text can have a decimal comma; a stored number always comes with a point.
    comma = np.array(
        [
            number(text, ",") if "," in text or (table.separator and "." in text) else value
            for text, value in zip(texts, point, strict=True)
        ]
    )
    lead = int(np.isnan(comma).sum() - np.isnan(point).sum())
    mark = decimal or ("." if lead > 0 else "," if lead < 0 else table.decimal)
    if mark:
        values, otherwise = (point, comma) if mark == "." else (comma, point)
        # Among 1,412 and 1,489, a 1.512 is more likely typed with the other mark than a thousand times as large.
        grouped = np.abs(values) > np.abs(otherwise)
        rest = np.abs(values[~grouped & np.isfinite(values)])
        far = np.abs(values) > 30 * rest.max() if rest.size else False
        return values, grouped & far & (decimal is None)
    # Nothing shows the mark. Only the one that goes with the separator is taken at face value.
    values, other = (comma, ".") if table.separator == ";" else (point, ",")
    return values, np.array([other in text for text in texts]) & ~np.isnan(values)
