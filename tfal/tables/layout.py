"""Rows below the header that are no data: units, headings and notes, and summaries at the end."""

import re
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd

from tfal.tables.cells import clean, is_missing, marks, number, quantity

SAMPLE_ROWS = 500
_FOOTER_ROWS = 20
_SUMMARY_WORD = r"(grand |sub)?totals?|sum|summe|gesamt|mean|average|median|(std\.?|standard) ?dev\w*"
SUMMARY_NAME = re.compile(rf"(?:(?P<word>{_SUMMARY_WORD})|sd|min|max):?", re.IGNORECASE)
"""Only the whole words mark a summary by themselves, since a run may be named SD or Max."""

Statistic = Callable[[np.ndarray], float | np.floating]
_MOMENTS: list[Statistic] = [len, np.sum, np.mean, np.std, lambda x: np.std(x, ddof=1), lambda x: np.var(x, ddof=1)]
_STATISTICS: list[Statistic] = [*_MOMENTS, np.median, np.min, np.max]


def sample(column: pd.Series) -> list[str]:
    """The filled cells among a column's first rows, cleaned."""
    return [text for text in map(clean, column.iloc[:SAMPLE_ROWS]) if not is_missing(text)]


def units(cells: pd.DataFrame) -> dict[str, str]:
    """The first row, if it holds no number, has words above numbers, and repeats nothing found below."""
    if len(cells) < 2:
        return {}
    first = {str(name): clean(cell) for name, cell in cells.iloc[0].items() if not is_missing(clean(cell))}
    words = {name: text for name, text in first.items() if text != "1"}  # The unit of a ratio is written as 1.
    if any(map(marks, words.values())):
        return {}
    below = {name: sample(cells[name].iloc[1:]) for name in words}
    if any(text in below[name] for name, text in words.items()):
        return {}
    if not any(sum(bool(marks(text)) for text in texts) > len(texts) / 2 for texts in below.values()):
        return {}
    return {name: text.strip("[]()") for name, text in first.items() if text != name}


def headings(cells: pd.DataFrame, lone: Collection[int], results: Sequence[str]) -> list[int]:
    """The rows that hold one lone text, provided that a usual row has several settings."""
    settings = cells.iloc[:SAMPLE_ROWS].drop(columns=list(results))
    usual = settings.map(lambda cell: bool(cell.strip())).sum(axis="columns").median()
    return [row for row in cells.index if row in lone] if usual >= 2 else []


def summaries(cells: pd.DataFrame, results: Sequence[str], decimal: str) -> list[int]:
    """The last rows, from one that is surely a summary, as long as all that follow it could be."""

    def value(cell: str) -> float:
        return number(quantity(clean(cell))[0], decimal)

    @cache
    def numbers(name: str) -> np.ndarray:
        codes, distinct = pd.factorize(cells[name])
        return np.array([value(cell) for cell in distinct])[codes]

    def shown(position: int) -> dict[str, float]:
        return {str(name): x for name, cell in cells.iloc[position].items() if np.isfinite(x := value(cell))}

    @cache
    def holds_names(name: str) -> bool:
        """Whether most cells are words of their own, such as the names of compounds, so that none stands out."""
        texts = sample(cells[name])
        return len({text for text in texts if not re.search(r"\d", text)}) >= len(texts) / 2

    def label(position: int) -> tuple[re.Match[str] | None, bool]:
        """Whether the row's first word is a summary's name, and whether it stands out in its column."""
        for name, cell in cells.iloc[position].items():
            if not is_missing(clean(cell)) and np.isnan(value(cell)):
                if re.search(r"\d", cell) or (cells[name] == cell).sum() > 1:
                    break
                return SUMMARY_NAME.fullmatch(clean(cell)), not holds_names(name)
        return None, False

    def equal(row: dict[str, float], end: int, statistics: list[Statistic]) -> bool:
        """Whether one statistic of the rows before ``end`` gives each of these numbers, as they are rounded."""
        for name, x in row.items():
            above = numbers(name)[:end]
            above = above[np.abs(above) < 1e150]
            rounding = 0.501 * 10.0 ** int(_digits(x).as_tuple().exponent)
            statistics = [f for f in statistics if len(above) > 2 and abs(float(f(above)) - x) <= rounding]
            if not statistics:
                return False
        return bool(row)

    def opens(position: int) -> bool:
        row, (name, stands_out) = shown(position), label(position)
        if name:
            return bool(name["word"]) or equal(row, position, _STATISTICS)
        # A short result equals a statistic by chance.
        precise = {n: x for n, x in row.items() if n in results and len(_digits(x).as_tuple().digits) > 2}
        no_settings = not any(map(clean, cells.iloc[position].drop(list(results))))
        if (stands_out or no_settings) and equal(precise, position, _MOMENTS):
            return True
        if stands_out and precise and len(row) > 2:
            return equal(row, position, _STATISTICS)
        if len(row) < 2 or not (precise or stands_out) or not equal(row, position, _MOMENTS):
            return False
        # A design's centre has the mean of each setting too, but mostly shares those settings with other runs.
        return any((numbers(n) == x).sum() == 1 for n, x in row.items() if n not in results)

    for start in range(max(1, len(cells) - _FOOTER_ROWS), len(cells)):
        later = range(start + 1, len(cells))
        if opens(start) and all(any(label(row)) or equal(shown(row), start, _STATISTICS) for row in later):
            return list(cells.index[start:])
    return []


def _digits(value: float) -> Decimal:
    return Decimal(f"{value:.12g}")
