"""What each column tells about a row, as numbers of moderate size; or why it is not used."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfal.tables.cells import DATE, FORMULA
from tfal.tables.column import Column, places
from tfal.tables.messages import listed, quoted, warn

MAX_CATEGORIES = 30
MAX_DECLARED_CATEGORIES = 200
COUNTER = "not used, counts the rows (--id names another identifier)"
_FEWEST_FOR_A_STATUS = 5

_ID = re.compile(r"(.*[\W_])?(?i:id|uuid|barcode)|.*[a-z]I[Dd]")
_SERIAL = re.compile(
    r"(sample|specimen|run|exp|experiment|trial|entry|record|serial|row|rownames|unnamed: 0)?"
    r"[ _.-]*(no|nr|num|number|index|idx|#|id)?[._]*"
)


@dataclass(frozen=True)
class Feature:
    meaning: str  # for the user
    values: np.ndarray | None = None  # [rows], numbers or categories; None if the column is not used
    levels: tuple[str, ...] | None = None  # the categories that get an input of their own

    @property
    def width(self) -> int:
        return 0 if self.values is None else 1 if self.levels is None else len(self.levels)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """Inputs for every row, [rows, width], on a scale that is set by the given ones."""
        assert self.values is not None
        if self.levels is not None:
            return pd.Index(self.levels).get_indexer(self.values)[:, None] == np.arange(self.width)
        return _tamed(self.values, rows)[:, None]


def understand(column: Column, measured: np.ndarray, pool: np.ndarray, *, categorical: bool, counters: bool) -> Feature:
    """Judge a column by the measured rows and the pool. With ``counters``, 1, 2, 3... is an identifier."""
    rows = measured | pool
    filled = rows & column.filled
    if not filled.any():
        return Feature("not used, empty")
    if pool.any() and not filled[pool].any():
        return Feature("not used, empty in every unmeasured row")
    if not categorical:
        if column.name.startswith("(column "):
            return Feature("not used, has no name")
        distinct = pd.unique(column.text[filled])
        if _mostly(DATE, distinct) or _serial_dates(column.name, column.numbers[filled]):
            return Feature("not used, dates (give a duration as a number if time matters)")
        if _mostly(FORMULA, distinct):
            warn(f"{column.cite(filled)}, a formula with no value. Save the file in a spreadsheet to use it.")
            return Feature("not used, formulas")
        if np.isfinite(column.numbers[filled]).mean() >= 0.5:
            return _numeric(column, rows, counters)
        if _identifies(column, filled):
            return Feature("not used, identifier or free text (--categorical uses it)")
    return _categorical(column, measured, pool, declared=categorical)


def _mostly(pattern: re.Pattern[str], texts: np.ndarray) -> bool:
    return bool(np.mean([bool(pattern.fullmatch(text)) for text in texts[:1000]]) > 0.5)


def _serial_dates(name: str, numbers: np.ndarray) -> bool:
    """Whether a column named as a date holds a spreadsheet's day numbers, or later ones such as 20240131."""
    return bool(re.search(r"(\b|_)(date|datum|timestamp)(\b|_)", name.casefold()) and (numbers > 20_000).all())


def _longer_file(column: Column, rows: np.ndarray) -> np.ndarray:
    """The positions of these rows in the file that has most of them. Identifiers repeat between files."""
    positions = np.flatnonzero(rows)
    first = positions < len(column.tables[0].cells)
    return max(positions[first], positions[~first], key=len)


def _identifies(column: Column, filled: np.ndarray) -> bool:
    texts = column.text[_longer_file(column, filled)]
    distinct = len(pd.unique(texts))
    named = _ID.fullmatch(column.name) and _SERIAL.fullmatch(column.name.casefold())
    return bool(named) or distinct == len(texts) > 2 or distinct > max(len(texts) / 2, MAX_CATEGORIES)


def _numeric(column: Column, rows: np.ndarray, counters: bool) -> Feature:
    filled, name = rows & column.filled, quoted(column.name)
    longer = column.numbers[_longer_file(column, np.isfinite(column.numbers))]
    whole = (longer % 1 == 0).all()
    serial = whole and len(np.unique(longer)) == len(longer) > 1
    if (whole and _ID.fullmatch(column.name)) or (serial and _SERIAL.fullmatch(column.name.casefold())):
        return Feature("not used, identifier (--categorical uses it)")
    if counters and serial and len(longer) >= 10:
        rising = (np.diff(longer) == 1).mean() >= 0.9
        if longer.min() in (0, 1) and (rising or np.ptp(longer) == len(longer) - 1):
            return Feature(COUNTER)
        if rising:
            warn(f"column {name} rises in steps of one and is used as a setting; if it is none, pass --ignore {name}.")
    values = column.checked_numbers(rows, f"pass --categorical {name} or --ignore {name}")
    if values[filled].min() == values[filled].max():
        return Feature("not used, constant")
    if (gaps := np.flatnonzero(rows & ~filled)).size:
        warn(f"column {name} has no value in {places(column.tables, gaps)}; its median stands in.")
    return Feature("number", values)


def _categorical(column: Column, measured: np.ndarray, pool: np.ndarray, *, declared: bool) -> Feature:
    rows = measured | pool
    values = column.categories(rows, exact=declared)
    counts = Counter(values[rows])
    gaps = counts.pop("", 0)
    if len(counts) == 1 and not gaps:
        return Feature("not used, constant")
    waiting, done = set(values[pool]) - {""}, set(values[measured])
    one_status = len(waiting) == 1 or (len(done) == 1 and measured.sum() >= _FEWEST_FOR_A_STATUS)
    if not declared and done and waiting and one_status and not waiting & done:
        return Feature("not used, only tells measured rows from the others")
    common = sorted(
        (level for level in counts if declared or counts[level] > 1), key=lambda v: (-counts[v], v.casefold())
    )
    levels = sorted(common[: MAX_DECLARED_CATEGORIES if declared else MAX_CATEGORIES], key=str.casefold)
    if not levels:
        return Feature("not used, identifier or free text (--categorical uses it)")
    if gaps:
        empty = places(column.tables, np.flatnonzero(rows & ~column.filled))
        warn(f"column {quoted(column.name)} has no value in {empty}; that counts as none of its categories.")
    rare = f"; {len(counts) - len(levels):,} rarer count as one" if len(counts) > len(levels) else ""
    return Feature(f"category ({listed(map(quoted, levels), 6)}{rare})", values, tuple(levels))


def _tamed(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Standardised values with gaps at the median, and with tails drawn in so that none rules the picks."""
    known = rows & np.isfinite(values)
    if not known.any():
        return np.zeros(len(values))
    low, middle, high = np.quantile(values[known], [0.05, 0.5, 0.95])
    # A series such as 0.01, 0.1, 1, 10 is spread evenly by its logarithm, and crowded at one end without.
    if values[known].min() > 0 and high >= 100 * low and middle - low < (high - low) / 5:
        values = np.log(np.where(values > 0, values, np.nan))
        low, middle, high = np.quantile(values[known], [0.05, 0.5, 0.95])
    spread = (high - low) / 3.3 or np.abs(values[known] - middle).max() / 3
    with np.errstate(all="ignore"):
        z = np.nan_to_num((values - middle) / spread, posinf=1e300, neginf=-1e300)
    excess = np.maximum(np.abs(z) - 3, 0)
    z = np.clip(z, -3, 3) + np.sign(z) * np.log1p(np.log1p(excess))
    return (z - z[rows].mean()) / (z[rows].std() or 1)
