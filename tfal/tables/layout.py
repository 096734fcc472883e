"""Rows below the header that are no data: units, headings and notes, and summaries at the end."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd

from tfal.tables.cells import clean, is_missing, marks, number, quantity

SAMPLE_ROWS = 500
_FOOTER_ROWS = 20
_NUMBER = "0"
"""What stands for a number, or for a run of digits, in the shape of a cell."""
SUMMARY_NAME = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|median|(std\.?|standard) ?dev\w*):?", re.IGNORECASE
)
"""These words mark a summary even if its numbers are out of date. SD and Max do not, since runs have such names."""
_RANGE_NAME = (
    r"\s*(start|stop|end|step( size)?|from|to|min(imum)?|max(imum)?|(low|high|lower|upper)( bound| limit)?):?\s*"
)

Statistic = Callable[[np.ndarray], float | np.floating]
_MOMENTS: list[Statistic] = [
    len,
    np.sum,
    np.mean,
    np.std,
    lambda x: np.std(x, ddof=1),
    lambda x: np.var(x, ddof=1),
    lambda x: np.std(x, ddof=1) / np.sqrt(len(x)),
]
_STATISTICS: list[Statistic] = [*_MOMENTS, np.median, np.min, np.max]


def sample(column: pd.Series) -> list[str]:
    """The filled cells among a column's first rows, cleaned."""
    return [text for text in map(clean, column.iloc[:SAMPLE_ROWS]) if not is_missing(text)]


def holds_numbers(texts: Sequence[str]) -> bool:
    return sum(bool(marks(text)) for text in texts) > len(texts) / 2


def usual_settings(cells: pd.DataFrame, results: Sequence[str]) -> float:
    """How many cells a usual row has filled, apart from its results."""
    settings = cells.iloc[:SAMPLE_ROWS].drop(columns=list(results))
    return float(settings.map(lambda cell: bool(cell.strip())).sum(axis="columns").median())


def units(cells: pd.DataFrame) -> dict[str, str]:
    """The first row, if it holds no number, has words above numbers, and repeats nothing found below."""
    first = {str(name): clean(cell) for name, cell in cells.iloc[0].items() if not is_missing(clean(cell))}
    words = {name: text for name, text in first.items() if text != "1"}  # The unit of a ratio is written as 1.
    if any(map(marks, words.values())):
        return {}
    below = {name: sample(cells[name].iloc[1:]) for name in words}
    if any(text in below[name] for name, text in words.items()) or not any(map(holds_numbers, below.values())):
        return {}
    return {name: text.strip("[]()") for name, text in first.items() if text != name}


def ranges(cells: pd.DataFrame, results: Sequence[str]) -> list[int]:
    """Rows such as start, stop and step, which have no result and say where the settings may lie."""
    names = cells.iloc[:, 0][cells.iloc[:, 0].str.fullmatch(_RANGE_NAME, case=False)]
    rows = [row for row in names.index[:9] if all(is_missing(clean(cell)) for cell in cells.loc[row, list(results)])]
    # A word that comes again, or that has a result, is a level.
    return rows if 2 <= len(rows) == len(names) == names.nunique() < len(cells) / 2 else []


def summaries(cells: pd.DataFrame, results: Sequence[str], decimal: str) -> list[int]:
    """The last rows, from one that is surely a summary, provided that none below it looks like a run."""
    if len(cells) < 2:
        return []
    usual, last = usual_settings(cells, results), cells.iloc[-5 * _FOOTER_ROWS :]

    def value(text: str) -> float:
        digits = quantity(text)[0]  # A column may have another decimal mark than the rest of the file.
        return number(digits, marks(digits) if len(marks(digits)) == 1 else decimal)

    @cache
    def numbers(name: str) -> np.ndarray:
        codes, distinct = pd.factorize(cells[name])
        return np.array([value(clean(cell)) for cell in distinct])[codes]

    @cache
    def shapes(name: str) -> Counter[str]:
        return Counter(map(_shape, sample(last[name])))

    def split(position: int) -> tuple[dict[str, float], dict[str, str]]:
        """The row's numbers and its words, by column. A number in a column of words is a word."""
        row = {str(name): text for name, cell in cells.iloc[position].items() if not is_missing(text := clean(cell))}
        numeric = [name for name in row if name in results or 2 * shapes(name)[_NUMBER] > shapes(name).total()]
        shown = {name: x for name in numeric if np.isfinite(x := value(row[name]))}
        return shown, {name: text for name, text in row.items() if name not in shown}

    def equals(shown: dict[str, float], end: int, statistics: list[Statistic]) -> bool:
        """Whether one statistic gives all these numbers: of the rows before ``end``, or of those with a result."""
        measured = np.isfinite([numbers(name)[:end] for name in results]).any(axis=0)
        return any(equals_over(shown, rows, statistics) for rows in (np.arange(end), np.flatnonzero(measured)))

    def equals_over(shown: dict[str, float], rows: np.ndarray, statistics: list[Statistic]) -> bool:
        for name, x in shown.items():
            above = numbers(name)[rows]
            above = above[np.abs(above) < 1e150]  # This drops the gaps, and numbers whose squares would overflow.
            rounding = 0.501 * 10.0 ** int(_decimal(x).as_tuple().exponent)
            statistics = [f for f in statistics if len(above) > 2 and abs(float(f(above)) - x) <= rounding]
            if not statistics:
                return False
        return bool(shown)

    def is_summary(position: int, start: int) -> bool:
        """Whether the row can belong to a block of summaries that begins at ``start``. Its first row needs proof."""
        shown, words = split(position)
        # For each word, whether it is unlike the other words of its column.
        new = [_shape(text) == _NUMBER or shapes(name)[_shape(text)] == 1 for name, text in words.items()]
        if words and new[0] and SUMMARY_NAME.fullmatch(next(iter(words.values()))):
            return True
        if not all(new):  # Such as a solvent of other rows, or R24 after R23.
            return False
        measured = [x for name, x in shown.items() if name in results]
        if position > start:
            return not shown or bool(words and measured) or equals(shown, start, _STATISTICS)
        has_gaps = len(shown) + len(words) - len(measured) < usual
        if words and (has_gaps or len(shown) > 1):
            return bool(measured) and equals(shown, start, _STATISTICS)
        # With less to go by, chance must be ruled out: a short result, a design's corner and its centre are runs.
        if not any(len(_decimal(x).as_tuple().digits) > 2 for x in measured) or not equals(shown, start, _MOMENTS):
            return False
        return has_gaps or any((numbers(name) == x).sum() == 1 for name, x in shown.items() if name not in results)

    for start in range(max(1, len(cells) - _FOOTER_ROWS), len(cells)):
        if all(is_summary(position, start) for position in range(start, len(cells))):
            return list(cells.index[start:])
    return []


def _shape(text: str) -> str:
    """The text with its digits masked, so that R23 and R24 have one shape. All numbers have the shape ``_NUMBER``."""
    return _NUMBER if quantity(text)[0] else re.sub(r"\d+", _NUMBER, text)


def _decimal(value: float) -> Decimal:
    """The number with the digits that it shows. Zeros after the third digit may be rounding, as in 4.47E+05."""
    short = Decimal(f"{value:.12g}").normalize()
    return short if len(short.as_tuple().digits) > 2 else Decimal(f"{value:.3g}")
