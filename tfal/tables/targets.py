"""The target columns as numbers to predict, or as classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tfal._internal.messages import in_command, listed, option, quoted, warn
from tfal.tables.cells import FORMULA, PLACEHOLDER, begins_with_number, level_key
from tfal.tables.column import Column
from tfal.tables.description import Description
from tfal.tables.features import Feature
from tfal.tables.request import Task

MAX_CLASSES = 100


def read_targets(
    columns: Sequence[Column], rows: np.ndarray, task: Task | None, kept: Sequence[str], *, exact: bool
) -> dict[str, Feature]:
    """Only the given rows are checked. With ``exact``, classes that differ in letter case stay apart.

    ``kept`` holds the words that the user has confirmed as results.
    """
    for column in columns:
        column.warn_of_errors(rows)
    words = [column for column in columns if task == "classification" or (not task and _holds_words(column, rows))]
    if not words:
        return {column.name: _numbers(column, rows, settled=bool(task)) for column in columns}
    column, name = words[0], words[0].name
    if len(columns) > 1:
        raise ValueError(f"column {quoted(name)} holds classes, and such a target must be the only one")
    spellings = column.spellings(rows, exact=exact)
    target = Description(name, "target", kind="categorical", spellings=spellings, declared=exact)
    classes, labels = target.levels, np.array([spellings.get(text) for text in column.text], object)
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"column {quoted(name)} has {len(classes):,} classes; the limit is {MAX_CLASSES}")
    if not task and len(classes) == (rows & column.filled).sum() >= 10:
        raise ValueError(
            f"every value in column {quoted(name)} is another text, such as {quoted(classes[0])}. "
            f"Write plain numbers, or pass {option('--task', 'classification')} if these are classes"
        )
    # Beside just one other class, "failed" is what a test has shown.
    verdicts = ("failed", "not passed", "not detected") if len(classes) <= 2 else ()
    doubtful = [text for text in spellings if PLACEHOLDER.fullmatch(text) and text.casefold() not in verdicts]
    _refuse_placeholders(column, rows, doubtful, kept)
    return {name: Feature(replace(target, meaning=f"target, classes ({listed(map(quoted, classes))})"), labels)}


def _holds_words(column: Column, rows: np.ndarray) -> bool:
    """Whether the target is text: no cell is a plain number, and most neither begin with one nor are formulas."""
    filled = rows & column.filled
    if not filled.any() or column.plain[filled].any() or column.leading[filled].mean() > 0.5:
        return False
    # Distinct values count too, since a word such as PENDING can outnumber the results.
    like_numbers = [
        begins_with_number(text) or bool(FORMULA.fullmatch(text)) for text in pd.unique(column.text[filled])
    ]
    return bool(np.mean(like_numbers) <= 0.5)


def refuse_filler(column: Column, rows: np.ndarray, kept: Sequence[str]) -> None:
    """Refuse a value that fills the last rows and no others, if it is a word, zero or far from the other results."""
    filled = rows & column.filled
    values, numbers = column.text[filled], column.numbers[filled]
    earlier = values[values != values[-1]] if len(values) else values
    last_block = 3 <= len(values) - len(earlier) < len(values) and (values[len(earlier) :] == values[-1]).all()
    # In a sorted table every value has a block of rows to itself, so the last one is nothing special.
    if last_block and (earlier[1:] != earlier[:-1]).sum() > max(2, len(earlier) / 3):
        others, last = numbers[: len(earlier)], numbers[-1]
        if not (last and abs(last - np.median(others)) < 2 * np.ptp(others)):
            _refuse_placeholders(column, rows, [values[-1]], kept)


def _refuse_placeholders(column: Column, rows: np.ndarray, words: Sequence[str], kept: Sequence[str]) -> None:
    if words := [word for word in words if level_key(word) not in map(level_key, kept)]:
        raise ValueError(
            f"{column.cite(rows & np.isin(column.text, words))}, which may stand for no result. If it does, pass "
            f"{option('--unmeasured', *words)}, and if it is a result, {option('--keep', *words)}"
        )


def _remedy(column: Column, rows: np.ndarray) -> str:
    """What to do about the first cell that is no number. Only flags that leave something to choose from are offered."""
    strays, word = Counter(column.text[column.strays(rows)]), column.stray_word(rows)
    if any(map(FORMULA.fullmatch, strays)):
        return "open and save the file in a spreadsheet, which stores the formula's value"
    remedies = [f"pass {option('--unmeasured', word)} if it stands for no result"] if word else []
    # In a table without an empty result, the commonest word is what marks the candidates.
    if word and column.filled[rows].all() and strays[word] == max(strays.values()):
        return remedies[0]
    if in_command() and 0 < len(strays) <= 5 and np.isfinite(column.numbers[rows]).any():
        remedies.append(f"leave such rows out with {option('--exclude', f'{column.name}={next(iter(strays))}')}")
    filled = column.text[rows & column.filled]
    if len(set(filled)) <= min(len(filled) / 2, MAX_CLASSES):
        remedies.append(f"pass {option('--task', 'classification')} if the values are classes")
    return ", or ".join(remedies) or "write every result as a plain number in one unit"


def _numbers(column: Column, rows: np.ndarray, *, settled: bool) -> Feature:
    """The target's numbers. Unless the user has ``settled`` the task, a few whole numbers bring a warning."""
    values = column.checked_numbers(rows, _remedy(column, rows))
    known = values[rows & column.filled]
    distinct = np.unique(known)
    if not settled and (distinct % 1 == 0).all() and 2 <= len(distinct) <= min(10, len(known) / 3):
        warn(
            f"column {quoted(column.name)} holds only {listed((f'{v:g}' for v in distinct), 10)}, "
            f"which are read as quantities. If they stand for classes, pass {option('--task', 'classification')}."
        )
    meaning = f"target, {column.meaning(rows)}"
    return Feature(Description(column.name, "target", meaning, unit=column.unit, form=column.form(rows)), values)
