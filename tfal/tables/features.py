"""What each column tells about a row, or why it is not used."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tfal._internal.messages import in_command, listed, option, quoted, warn
from tfal.tables.cells import DATE, DURATION, FORMULA, PLACEHOLDER
from tfal.tables.column import LARGEST, Column, places
from tfal.tables.description import Description, Kind

COUNTER = "counts the rows"
"""The reason that is given for not using a column such as 1, 2, 3..."""
_FEW_LEVELS = 30

_NO_NAME = re.compile(r"\(column \d+\)|unnamed: \d+(\.\d+)*|__index_level_\d+__|level_0|\.\.\.\d+")
_ID = re.compile(r"(.*[\W_])?(?i:id|uuid|barcode)|.*[a-z]I[Dd]")
_SERIAL = re.compile(
    r"(sample|specimen|run|exp|experiment|trial|entry|record|serial|row|rownames)?"
    r"[ _.-]*(no|nr|num|number|index|idx|#|id)?[._]*"
)
_STATUS = re.compile(r"status|state|stage|done|measured|open|next|new|queued|candidates?", re.IGNORECASE)
_BOOKKEEPING = re.compile(rf"(rep|replicate|status)?{_SERIAL.pattern}")


@dataclass(frozen=True)
class Feature:
    """A column's description with its values: numbers with NaN for a gap, or levels with None for a gap."""

    column: Description
    values: np.ndarray | None = None  # None if the column is not used

    @property
    def is_used(self) -> bool:
        return self.values is not None and self.column.constant is None


def _unused(column: Column, reason: str) -> Feature:
    return Feature(Description(column.name, "unused", f"not used, {reason}"))


def understand(column: Column, measured: np.ndarray, pool: np.ndarray, kind: Kind | None, *, counters: bool) -> Feature:
    """Judge a column by the measured rows and the pool. With ``counters``, 1, 2, 3... is an identifier.

    A ``kind`` is the user's word on the column, and then nothing is guessed.
    """
    rows = measured | pool
    if not column.filled[rows].any():
        return _unused(column, "empty")
    numeric = kind == "numeric" if kind else column.leading[rows & column.filled].mean() >= 0.5
    if not kind and (reason := _reason_against(column, measured, pool, numeric=numeric, counters=counters)):
        return _unused(
            column, f"{reason} ({option('--categorical' if column.strays(rows).any() else '--numeric')} uses it)"
        )
    feature = _numeric(column, rows, bool(kind)) if numeric else _categorical(column, measured, pool, bool(kind))
    if feature.values is None:
        return feature
    if len(distinct := pd.unique(feature.values[rows])) == 1:
        return Feature(
            replace(feature.column, meaning="not used, constant", constant=distinct.tolist()[0]), feature.values
        )
    column.warn_of_errors(rows)
    if doubt := _doubt(column, feature, measured, pool):
        warn(f"column {quoted(column.name)} {doubt}. If it is no setting, pass {option('--ignore', column.name)}.")
    return feature


def varies_like_a_setting(column: Column, rows: np.ndarray) -> bool:
    """Whether a column that the model does not get might explain these rows' results."""
    filled = rows & column.filled
    if len(set(column.text[filled])) < 2 or filled.sum() < rows.sum() / 2 or _mostly(FORMULA, column.text[filled]):
        return False
    numeric = column.leading[filled].mean() >= 0.5
    return not _reason_against(column, rows, np.zeros_like(rows), numeric=numeric, counters=True)


def as_declared(column: Column, setting: Description, rows: np.ndarray) -> Feature:
    """A setting of a space. The table gives it its unit, and may have further levels."""
    if setting.kind == "numeric":
        feature = _numeric(column, rows, declared=True)
        return replace(feature, column=replace(feature.column, declared=setting.declared))
    # Two letters, as in Co and CO, may differ by their case alone. But a space has said which of them there are.
    short = {text.casefold(): level for text, level in setting.spellings.items() if len(text) == 2}
    cases = {text: short[text.casefold()] for text in set(column.text) if text.casefold() in short}
    levels = replace(setting, spellings=cases | dict(setting.spellings)).read(column)
    further = {text: level for text, level in zip(column.written[rows], levels[rows], strict=True) if level is not None}
    setting = replace(setting, spellings={**setting.spellings, **further})
    return Feature(replace(setting, meaning=f"category ({listed(map(quoted, setting.levels), 6)})"), levels)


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
        raise ValueError(
            f"{column.cite(filled)}, a formula with no value. Open and save the file in a spreadsheet, which stores "
            f"the formulas' values, or pass {option('--ignore', column.name)}"
        )
    numbers = column.numbers[_longer_file(column, np.isfinite(column.numbers))]
    texts = column.text[_longer_file(column, filled)]
    count, id_name, serial_name = len(pd.unique(texts)), _ID.fullmatch(column.name), _SERIAL.fullmatch(name)
    if not column.plain[filled].all() and serial_name and (id_name or count == len(texts) > 1):
        return "identifier"
    if not numeric:
        free = count == len(texts) > 2 or count > max(len(texts) / 2, _FEW_LEVELS)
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
    if feature.column.declared:
        return ""
    if done.sum() > 1 and np.count_nonzero(done) == 1:
        return "is the same in every measured row, and differs only among the candidates"
    if np.count_nonzero(done + waiting) <= 5 and min(done.sum(), waiting.sum()) >= 3:
        overlap = np.minimum(done / done.sum(), waiting / waiting.sum()).sum()
        if overlap <= 1 / 3:
            return "mostly tells measured rows from the others, as a status does"
    if _BOOKKEEPING.fullmatch(column.name.casefold()):
        return "has the name of a counter or a status"
    cells = _longer_file(column, column.filled)
    numbers = column.numbers[cells] if feature.column.kind == "numeric" else _endings(column.text[cells])
    if _counts_up(numbers[np.isfinite(numbers)]):
        return "counts in steps of one, as a counter of runs or replicates does"
    if feature.column.kind == "numeric" and _mostly(DURATION, column.text[cells]):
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
    if (gaps := rows & ~filled).any():
        remedy = option("--exclude", *(f"{name}={text}" for text in pd.unique(column.written[gaps])))
        warn(
            f"column {quoted(name)} has no value in {places(column.tables, np.flatnonzero(gaps))}; "
            "the model takes it as unknown there."
            + (f" To leave such rows out, pass {remedy}." if in_command() else "")
        )
    setting = Description(name, "setting", column.meaning(rows), unit=column.unit, form=column.form(rows))
    return Feature(replace(setting, declared=declared), values.clip(-LARGEST, LARGEST))


def _categorical(column: Column, measured: np.ndarray, pool: np.ndarray, declared: bool) -> Feature:
    rows, name = measured | pool, column.name
    spellings = column.spellings(rows, exact=declared)
    setting = Description(name, "setting", kind="categorical", spellings=spellings, declared=declared)
    values = setting.read(column)
    waiting, done = set(values[pool]) - {None}, set(values[measured])
    # A new solvent for all candidates tells them apart just as well, so the words must say that this is a status.
    named = any(_STATUS.fullmatch(str(word)) or PLACEHOLDER.fullmatch(str(word)) for word in (name, *waiting, *done))
    if not declared and done and waiting and named and 1 in (len(waiting), len(done)) and not waiting & done:
        return _unused(column, f"only tells measured rows from the others ({option('--categorical')} uses it)")
    if not declared and len(setting.levels) == (rows & column.filled).sum():
        return _unused(column, f"identifier or free text ({option('--categorical')} uses it)")
    if not declared and len(set(column.text[rows & column.leading])) > 1:
        warn(
            f"{column.cite(rows & column.filled & ~column.leading)}, so its numbers are read as categories and "
            f"lose their order. Write a number for each word, or pass {option('--categorical', name)}."
        )
    if (gaps := np.flatnonzero(rows & ~column.filled)).size:
        warn(f"column {quoted(name)} has no value in {places(column.tables, gaps)}; that counts as none of its levels.")
    return Feature(replace(setting, meaning=f"category ({listed(map(quoted, setting.levels), 6)})"), values)
