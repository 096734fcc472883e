"""What each column tells about a row, as numbers of moderate size; or why it is not used."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tfal.models.inputs.encoding import MAX_CATEGORIES, Encoding, Numbers
from tfal.tables.cells import DATE, DURATION, FORMULA
from tfal.tables.column import LARGEST, Column, places
from tfal.tables.messages import listed, option, quoted, say, warn

Kind = Literal["numeric", "categorical"]
MAX_DECLARED_CATEGORIES = 200
COUNTER = "counts the rows"
"""The reason that is given for not using a column such as 1, 2, 3..."""
_FEWEST_FOR_A_STATUS = 5

_NO_NAME = re.compile(r"\(column \d+\)|unnamed: \d+(\.\d+)*|__index_level_\d+__|level_0|\.\.\.\d+")
_ID = re.compile(r"(.*[\W_])?(?i:id|uuid|barcode)|.*[a-z]I[Dd]")
_SERIAL = re.compile(
    r"(sample|specimen|run|exp|experiment|trial|entry|record|serial|row|rownames)?"
    r"[ _.-]*(no|nr|num|number|index|idx|#|id)?[._]*"
)
_BOOKKEEPING = re.compile(rf"(rep|replicate|status)?{_SERIAL.pattern}")


@dataclass(frozen=True)
class Feature:
    meaning: str  # for the user
    values: np.ndarray | None = None  # [rows], numbers or categories; None if the column is not used
    levels: tuple[str, ...] | None = None  # the categories that get an input of their own
    declared: bool = False  # whether the user has said what the column holds

    @property
    def width(self) -> int:
        """The number of the model's inputs that the column gives."""
        if self.values is None:
            return 0
        return 1 if self.levels is None else len(self.levels)


def understand(column: Column, measured: np.ndarray, pool: np.ndarray, kind: Kind | None, *, counters: bool) -> Feature:
    """Judge a column by the measured rows and the pool. With ``counters``, 1, 2, 3... is an identifier.

    A ``kind`` is the user's word on the column, and then nothing is guessed.
    """
    rows = measured | pool
    if not column.filled[rows].any():
        return Feature("not used, empty")
    numeric = kind == "numeric" if kind else column.leading[rows & column.filled].mean() >= 0.5
    if not kind and (reason := _reason_against(column, measured, pool, numeric=numeric, counters=counters)):
        flag = "--categorical" if column.strays(rows).any() else "--numeric"
        return Feature(f"not used, {reason} ({flag} uses it)")
    feature = _numeric(column, rows, bool(kind)) if numeric else _categorical(column, measured, pool, bool(kind))
    if feature.values is not None:
        column.warn_of_errors(rows)
        if doubt := _doubt(column, feature, measured, pool):
            remedy = "" if kind else f" If it is no setting, pass {option('--ignore', column.name)}."
            warn(f"column {quoted(column.name)} {doubt}.{remedy}")
    return feature


def _reason_against(column: Column, measured: np.ndarray, pool: np.ndarray, *, numeric: bool, counters: bool) -> str:
    """Why the column seems to be no setting, if it does."""
    filled, name = (measured | pool) & column.filled, column.name.casefold()
    if pool.any() and not filled[pool].any():
        return "empty in every unmeasured row"
    if _NO_NAME.fullmatch(name):
        return "an index or a column without a name"
    distinct = pd.unique(column.text[filled])
    # A spreadsheet's day numbers are above 20,000, and so are dates such as 20240131.
    day_numbers = re.search(r"(\b|_)(date|datum|timestamp)(\b|_)", name) and (column.numbers[filled] > 20_000).all()
    if day_numbers or _mostly(DATE, distinct):
        return "dates"
    if _mostly(FORMULA, distinct):
        warn(f"{column.cite(filled)}, a formula with no value. Save the file in a spreadsheet to use it.")
        return "formulas"
    numbers = column.numbers[_longer_file(column, np.isfinite(column.numbers))]
    texts = column.text[_longer_file(column, filled)]
    count, id_name, serial_name = len(pd.unique(texts)), _ID.fullmatch(column.name), _SERIAL.fullmatch(name)
    if not column.plain[filled].all() and serial_name and (id_name or count == len(texts) > 1):
        return "identifier"
    if not numeric:
        free = count == len(texts) > 2 or count > max(len(texts) / 2, MAX_CATEGORIES)
        return "identifier or free text" if free else ""
    whole = numbers.size > 0 and (numbers % 1 == 0).all()
    serial = whole and len(np.unique(numbers)) == len(numbers) > 1
    if (whole and id_name) or (serial and serial_name):
        return "identifier"
    if counters and serial and len(numbers) >= 10 and numbers.min() in (0, 1):
        return COUNTER if (np.diff(numbers) == 1).mean() >= 0.9 or np.ptp(numbers) == len(numbers) - 1 else ""
    return ""


def _doubt(column: Column, feature: Feature, measured: np.ndarray, pool: np.ndarray) -> str:
    """What the user should know about a column that is used, and that may be bookkeeping."""
    codes = pd.factorize(np.asarray(feature.values))[0] + 1  # A gap has the code 0.
    done, waiting = (np.bincount(codes[rows], minlength=codes.max() + 1) for rows in (measured, pool))
    if done.sum() > 1 and np.count_nonzero(done) == 1:
        return "is the same in every measured row: its effect can only be guessed"
    if feature.declared:
        return ""
    if np.count_nonzero(done + waiting) <= 5 and min(done.sum(), waiting.sum()) >= 3:
        overlap = np.minimum(done / done.sum(), waiting / waiting.sum()).sum()
        if overlap <= 1 / 3:
            return "mostly tells measured rows from the others, as a status does"
    if _BOOKKEEPING.fullmatch(column.name.casefold()):
        return "has the name of a counter or a status"
    cells = _longer_file(column, column.filled)
    numbers = column.numbers[cells] if feature.levels is None else _endings(column.text[cells])
    if _counts_up(numbers[np.isfinite(numbers)]):
        return "counts in steps of one, as a counter of runs or replicates does"
    if feature.levels is None and _mostly(DURATION, column.text[cells]):
        return "is read as durations, not as ratios or times of day"
    return ""


def _endings(texts: np.ndarray) -> np.ndarray:
    """The numbers in names such as V1 and V2, or NaN."""
    codes, distinct = pd.factorize(texts)
    return pd.Series(distinct).str.extract(r"^\D+([0-9]{1,9})$")[0].to_numpy(float)[codes]


def _counts_up(numbers: np.ndarray) -> bool:
    """Whether whole numbers run as 1, 1, 2, 2, 3, 3 or as 1, 2, 3, 1, 2, 3, or are many such in any order."""
    if len(numbers) < 6 or (numbers % 1).any():
        return False
    steps, distinct = np.diff(numbers), len(np.unique(numbers))
    if numbers.min() in (0, 1) and np.ptp(numbers) + 1 == distinct >= max(10, len(numbers) / 5):
        return True
    if not (steps == 1).any() or (distinct == 2 and not steps.all()):  # Two values count only if they alternate.
        return False
    return bool(((steps == 1) | (numbers[1:] == numbers.min()))[steps != 0].mean() >= 0.9)


def _mostly(pattern: re.Pattern[str], texts: np.ndarray) -> bool:
    return bool(np.mean([bool(pattern.fullmatch(text)) for text in texts[:1000]]) > 0.5)


def _longer_file(column: Column, rows: np.ndarray) -> np.ndarray:
    """The positions of these rows in the file that has most of them. Identifiers repeat between files."""
    positions = np.flatnonzero(rows)
    first = positions < len(column.tables[0].cells)
    return max(positions[first], positions[~first], key=len)


def _numeric(column: Column, rows: np.ndarray, declared: bool) -> Feature:
    filled, name = rows & column.filled, column.name
    remedies = [] if declared else [f"pass {option('--categorical', name)} or {option('--ignore', name)}"]
    if word := column.stray_word(rows):
        remedies.append(f"pass {option('--unmeasured', word)} if it stands for no value")
    values = column.checked_numbers(rows, ", or ".join(remedies) or "empty the cell")
    if values[filled].min() == values[filled].max():
        return Feature("not used, constant")
    if (gaps := rows & ~filled).any():
        remedy = option("--exclude", *(f"{name}={text}" for text in pd.unique(column.written[gaps])))
        warn(
            f"column {quoted(name)} has no value in {places(column.tables, np.flatnonzero(gaps))}; "
            f"its median stands in. To leave such rows out, pass {remedy}."
        )
    return Feature(column.meaning(rows), values, declared=declared)


def _categorical(column: Column, measured: np.ndarray, pool: np.ndarray, declared: bool) -> Feature:
    rows = measured | pool
    values = column.categories(rows, exact=declared)
    counts = Counter(values[rows])
    gaps = counts.pop("", 0)
    if len(counts) == 1 and not gaps:
        return Feature("not used, constant")
    waiting, done = set(values[pool]) - {""}, set(values[measured])
    one_status = len(waiting) == 1 or (len(done) == 1 and measured.sum() >= _FEWEST_FOR_A_STATUS)
    if not declared and done and waiting and one_status and not waiting & done:
        return Feature("not used, only tells measured rows from the others (--categorical uses it)")
    common = sorted(
        (level for level in counts if declared or counts[level] > 1), key=lambda v: (-counts[v], v.casefold())
    )
    levels = sorted(common[: MAX_DECLARED_CATEGORIES if declared else MAX_CATEGORIES], key=str.casefold)
    if not levels:
        return Feature("not used, identifier or free text (--categorical uses it)")
    if not declared and len(set(column.text[rows & column.leading])) > 1:
        warn(
            f"{column.cite(rows & column.filled & ~column.leading)}, so its numbers are read as categories and "
            f"lose their order. Write a number for each word, or pass {option('--categorical', column.name)}."
        )
    if gaps:
        empty = places(column.tables, np.flatnonzero(rows & ~column.filled))
        warn(f"column {quoted(column.name)} has no value in {empty}; that counts as none of its categories.")
    meaning = f"category ({listed(map(quoted, levels), 6)})"
    if rarer := [level for level in counts if level not in levels]:
        meaning += f", and one for the rarer {listed(map(quoted, rarer), 3)}" + (
            "" if declared else " (--categorical keeps them apart)"
        )
    return Feature(meaning, values, tuple(levels), declared)


def encode(
    features: Mapping[str, Feature], rows: np.ndarray, as_given: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The columns as the default models take them, and their inputs on a scale that is set by the given rows."""
    columns = pd.DataFrame(
        {
            name: feature.values
            if feature.levels is None
            else pd.Categorical.from_codes(pd.Index(feature.levels).get_indexer(feature.values), feature.levels)
            for name, feature in features.items()
        }
    )
    numbers = [name for name, feature in features.items() if feature.levels is None]
    columns[numbers] = columns[numbers].clip(-LARGEST, LARGEST)  # Only rows that are left out can lie beyond.
    encoding, changed = Encoding.of(columns[rows], as_given=as_given), defaultdict(list)
    for name, column in zip(features, encoding.columns, strict=True):
        if isinstance(column, Numbers):
            changes = {"taken by its logarithm": column.logarithm, "outliers drawn in": column.drawn_in}
            changed[", ".join(change for change, made in changes.items() if made)].append(name)
    for change, names in changed.items():
        if change:
            say(f"  {listed(map(quoted, names), 30)}: {change} (--numeric takes it as it is)")
    return columns, encoding.apply(columns).astype(np.float32)
