"""One named column, running through the table and then the candidates, as cleaned text and as numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.messages import listed, option, quoted, say, warn
from tfal.tables import header
from tfal.tables.cells import SPREADSHEET_ERROR, begins_with_number, clean, is_missing, level_key, number, quantity
from tfal.tables.formats import Stored
from tfal.tables.request import Request
from tfal.tables.table import Table

LARGEST = 1e100
_MARKS = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Column:
    name: str
    tables: Sequence[Table]
    units: list[str]  # more than one if the files disagree
    written: np.ndarray  # cleaned text
    text: np.ndarray  # the same, but empty wherever it stands for no value
    numbers: np.ndarray  # NaN where the cell is no number
    grouped: np.ndarray  # numbers such as 1,234 whose mark is read as one for thousands
    doubtful: np.ndarray  # for such a number in doubt, the decimal marks that the file could have
    plain: np.ndarray  # cells that are a number and nothing else
    leading: np.ndarray  # cells that begin with a number

    @property
    def unit(self) -> str:
        return self.units[0] if self.units else ""

    @cached_property
    def filled(self) -> np.ndarray:
        return self.text != ""

    def cite(self, rows: np.ndarray) -> str:
        """The first of these rows, with its cell, for a message."""
        first = np.flatnonzero(rows)[:1]
        more = f" (and {rows.sum() - 1:,} more)" if rows.sum() > 1 else ""
        cell, place = quoted(self.written[first[0]]), places(self.tables, first)
        return f"column {quoted(self.name)} has {cell} in {place}{more}"

    def matching(self, value: str) -> np.ndarray:
        """The cells that are this text, in any letter case, or this number."""
        codes, distinct = pd.factorize(self.written)
        same = np.array([text.casefold() == header.key(value) for text in distinct], bool)[codes]
        return same | (self.numbers == number(clean(value), "."))

    def strays(self, rows: np.ndarray) -> np.ndarray:
        """Those of these rows whose cell is filled, but is no number."""
        return rows & self.filled & np.isnan(self.numbers)

    def stray_word(self, rows: np.ndarray) -> str | None:
        """The first cell among these rows that is no number, if it has no digit and so may stand for no value."""
        first = next(iter(self.text[self.strays(rows)]), None)
        return first if first and not re.search(r"\d", first) else None

    def meaning(self, rows: np.ndarray) -> str:
        """How the numbers were read, with an example if their cells hold more than a number."""
        meaning = f"number in {quoted(self.unit)}" if self.unit else "number"
        guesses = {
            f"{option('--categorical')} keeps the text": self.filled & ~self.plain,
            f"{option('--decimal')} names the mark": self.grouped,
        }
        for remedy, cells in guesses.items():
            if (examples := np.flatnonzero(rows & cells)).size:
                last = examples[-1]
                meaning += f", with {quoted(self.text[last])} read as {self.numbers[last]:g} ({remedy})"
        return meaning

    def checked_numbers(self, rows: np.ndarray, remedy: str) -> np.ndarray:
        """The numbers, provided that every filled cell among these rows is one beyond doubt."""
        if len(self.units) > 1:
            raise ValueError(
                f"column {quoted(self.name)} is in {' and in '.join(map(quoted, self.units))}; use one unit"
            )
        if (stray := self.strays(rows)).any():
            others = self.text[rows & np.isfinite(self.numbers)]
            fault = f"which is not a number like {quoted(others[0])}" if len(others) else "which is not a number"
            if self.plain[stray][0] and len(others):
                fault = f"without the unit of the others, such as {quoted(others[0])}"
            same = stray & (self.text == self.text[stray][0])
            raise ValueError(f"{self.cite(same if self.stray_word(rows) else stray)}, {fault}. Correct it, or {remedy}")
        if (doubtful := rows & (self.doubtful != "")).any():
            remedy = " or ".join(option("--decimal", _MARKS[mark]) for mark in self.doubtful[doubtful][0])
            raise ValueError(
                f"{self.cite(doubtful)}, where the mark could be for decimals or for thousands. "
                f"Correct it, or name the file's decimal mark with {remedy}"
            )
        if (huge := rows & (np.abs(self.numbers) > LARGEST)).any():
            raise ValueError(f"{self.cite(huge)}, beyond the limit of {LARGEST:g}; use its logarithm")
        return self.numbers

    def warn_of_errors(self, rows: np.ndarray) -> None:
        failed = rows & ~self.filled
        failed[failed] = [bool(SPREADSHEET_ERROR.fullmatch(text)) for text in self.written[failed]]
        if failed.any():
            warn(f"{self.cite(failed)}; a spreadsheet's error counts as an empty cell.")

    def spellings(self, rows: np.ndarray, *, exact: bool) -> dict[str, Any]:
        """For each text among these rows its level, which is the commonest of the spellings that are alike.

        In a DataFrame a level is the user's own value, such as ``True``, and not its cleaned text.
        """
        if words := [word for word in pd.unique(self.written[rows & ~self.filled]) if is_missing(word) and word]:
            say(
                f"In column {quoted(self.name)}, {listed(map(quoted, words))} counts as an empty cell; "
                f"if it is a value, pass {option('--keep', *words)}."
            )
        alike: dict[str | float, Counter[str]] = {}
        for text, count in sorted(Counter(self.text[rows & self.filled]).items()):
            alike.setdefault(text if exact else level_key(text), Counter())[text] = count
        if merged := [" = ".join(map(quoted, texts)) for texts in alike.values() if len(texts) > 1]:
            remedy = f"{option('--categorical')} keeps spellings apart"
            warn(f"column {quoted(self.name)}: read {listed(merged, 4)}; {remedy}.")
        levels = {text: texts.most_common(1)[0][0] for texts in alike.values() for text in texts}
        own = self._own_values()
        return {text: own.get(level, level) for text, level in levels.items()}

    def _own_values(self) -> dict[str, Any]:
        """For each text a DataFrame's cell, provided that all cells have one plain type."""
        if not self.tables[0].is_frame:
            return {}
        cells = np.concatenate([_cells(self.name, table, self.tables).to_numpy(object) for table in self.tables])
        own = dict(zip(self.text[self.filled], cells[self.filled], strict=True))
        return own if set(map(type, own.values())) in ({str}, {bool}, {int}, {float}, {int, float}) else {}

    def form(self, rows: np.ndarray) -> str:
        """How the cells show a number with its unit, such as ``{} °C``."""
        for text in self.text[rows & ~self.plain & np.isfinite(self.numbers)][:1]:
            currency = text[0] if text[0] in "$€£" else ""
            unit = quantity(text)[1].removeprefix(currency)
            return (
                currency + "{}" + (unit if not unit or text.endswith(unit) and f" {unit}" not in text else f" {unit}")
            )
        return "{}"


def places(tables: Sequence[Table], positions: np.ndarray) -> str:
    """Positions in the joined tables, as the rows that a user can find."""
    parts, start = [], 0
    for table in tables:
        inside = positions[(positions >= start) & (positions < start + len(table.cells))] - start
        if len(inside):
            source = f" of {table.title}" if len(tables) > 1 else ""
            parts.append(f"{'rows' if len(inside) > 1 else 'row'} {listed(table.cells.index[inside])}{source}")
        start += len(table.cells)
    return " and ".join(parts)


def read_column(name: str, tables: Sequence[Table], request: Request, unmeasured: Sequence[str] = ()) -> Column:
    """The column is empty in a table that lacks it, and wherever it has one of the ``unmeasured`` words or numbers."""
    parts, units = [], []
    for table in tables:
        cells = _cells(name, table, tables)
        if cells.dtype.kind in "iuf" and not unmeasured and not np.isinf(cells).any():
            part, unit = _from_numbers(cells), ""
        else:
            part, unit = _from_text(cells, table, request, unmeasured)
        parts.append(part)
        if unit := unit or table.units.get(str(cells.name), ""):
            units.append(unit)
    arrays = {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
    return Column(name, tables, list(dict.fromkeys(units)), **arrays)


def _cells(name: str, table: Table, tables: Sequence[Table]) -> pd.Series:
    found = name if table is tables[0] and name in table.headings else counterpart(name, table, tables)
    return table.cells[found] if found else pd.Series("", table.cells.index, name="")


def _from_numbers(cells: pd.Series) -> dict[str, np.ndarray]:
    """A column's arrays, from a DataFrame's numbers. The text serves only messages and levels."""
    numbers, known = cells.to_numpy(float, na_value=np.nan), cells.notna().to_numpy()
    text = np.where(known, cells.astype(str).str.removesuffix(".0").to_numpy(object), "")
    no_doubts = {"grouped": np.zeros(len(cells), bool), "doubtful": np.full(len(cells), "")}
    return {"written": text, "text": text, "numbers": numbers, "plain": known, "leading": known} | no_doubts


def _from_text(
    cells: pd.Series, table: Table, request: Request, unmeasured: Sequence[str]
) -> tuple[dict[str, np.ndarray], str]:
    """A column's arrays, and the unit in its cells. Each distinct cell is read only once."""
    codes, values = pd.factorize(cells.to_numpy(object), use_na_sentinel=False)
    distinct = [value if isinstance(value, str) else Stored("" if pd.isna(value) else value) for value in values]
    written = [clean(cell) for cell in distinct]
    kept = {*request.keep, *(["-"] if "+" in written else [])}  # Beside "+", a "-" is a test's result.
    text = ["" if is_missing(cell) and cell not in kept else cell for cell in written]
    text = _without_words(text, unmeasured) if unmeasured else text
    readings = _readings(text, distinct)
    plain = np.isfinite(readings).any(axis=0)
    leading = plain | np.array([begins_with_number(cell) for cell in text], bool)
    bare, unit = text, ""
    if (leading & ~plain).any():
        bare, unit = _without_unit(text, plain, leading, np.bincount(codes))
        readings = _readings(bare, distinct)
    numbers, grouped, doubtful = _numbers(bare, readings, table, request.decimal)
    arrays = {"written": np.array(written, object), "text": np.array(text, object), "numbers": numbers}
    arrays |= {"grouped": grouped, "doubtful": doubtful, "plain": plain, "leading": leading}
    return {field: array[codes] for field, array in arrays.items()}, unit


def counterpart(name: str, table: Table, tables: Sequence[Table]) -> str | None:
    """This table's name for a column. In a header with ``T`` and ``t``, neither stands for the other."""
    found = header.lookup(name, table.names)
    twins = any(name in other.headings and found in other.headings for other in tables)
    return None if twins and found != name else found


def _without_words(texts: list[str], words: Sequence[str]) -> list[str]:
    """The texts, emptied where they are one of these words in any letter case, or one of these numbers in any form."""

    def key(text: str) -> str | float:
        value = number(quantity(text)[0].replace(",", "."), ".")
        return header.key(text) if np.isnan(value) else value

    keys = {key(clean(word)) for word in words}
    return ["" if key(text) in keys else text for text in texts]


def _without_unit(
    texts: list[str], plain: np.ndarray, leading: np.ndarray, counts: np.ndarray
) -> tuple[list[str], str]:
    """Of distinct texts that occur ``counts`` times, the numbers that have the commonest unit, and that unit."""
    split = [(text, "") if plain[i] else quantity(text) if leading[i] else ("", "") for i, text in enumerate(texts)]
    # Zero is zero in any unit, so it is often written without one.
    zero = [plain[i] and not text.strip("0.,") for i, text in enumerate(texts)]
    units: Counter[str] = Counter()
    for (value, unit), count, is_zero in zip(split, counts, zero, strict=True):
        units[unit] += count if value and not is_zero else 0
    usual = max(units, key=lambda unit: (units[unit], not unit))
    return [value if unit == usual or zero[i] else "" for i, (value, unit) in enumerate(split)], usual


def _readings(texts: list[str], cells: list[str]) -> np.ndarray:
    """The numbers that the texts of these cells spell under a decimal point and under a decimal comma, [2, texts]."""
    point = [number(text, ".") for text in texts]
    comma = [
        number(text, ",") if ("," in text or "." in text) and not isinstance(cell, Stored) else value
        for text, cell, value in zip(texts, cells, point, strict=True)
    ]
    return np.array([point, comma])


def _numbers(texts: list[str], readings: np.ndarray, table: Table, mark: str | None) -> tuple[np.ndarray, ...]:
    """A column's ``numbers``, ``grouped`` and ``doubtful``, under the given mark or else the one that it shows."""
    (point, comma), guessed = readings, mark is None
    if mark is None:  # Take the mark under which more cells are numbers, or in a tie the file's.
        with_point, with_comma = np.isfinite(readings).sum(axis=1)
        mark = table.decimal
        if with_point != with_comma:
            mark = "." if with_point > with_comma else ","
    if mark:
        values, otherwise = (point, comma) if mark == "." else (comma, point)
        # Among 1,412 and 1,489, a 1.512 is more likely typed with the other mark than a thousand times as large.
        grouped = guessed & (np.abs(values) > np.abs(otherwise))
        rest = np.abs(values[~grouped & np.isfinite(values)])
        far = np.abs(values) > 30 * rest.max() if rest.size else False
        return values, grouped, np.where(grouped & far, mark, "")
    # Nothing shows the mark. Only the one that goes with the separator is taken at face value.
    values, other = (comma, ".") if table.separator == ";" else (point, ",")
    grouped = np.array([other in text for text in texts], bool) & ~np.isnan(values)
    return values, grouped, np.where(grouped, ".,", "")
