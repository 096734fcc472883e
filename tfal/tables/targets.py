"""The target columns as numbers to predict, or as classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tfal import defaults
from tfal.tables.cells import FORMULA, WITH_UNIT
from tfal.tables.column import Column
from tfal.tables.messages import listed, quoted, warn

Task = Literal["regression", "classification"]
MAX_CLASSES = 100


@dataclass(frozen=True)
class Targets:
    names: list[str]
    units: list[str]
    values: np.ndarray  # [rows, targets]: numbers, or positions in classes; NaN where not measured
    classes: list[str] | None

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    def new_model(self, seed: int) -> Any:
        return defaults.model(self.task, seed, classes=None if self.classes is None else len(self.classes))

    def labels(self, rows: np.ndarray) -> np.ndarray:
        """What a model trains on: [rows] for one target, else [rows, targets]."""
        values = self.values[rows] if len(self.names) > 1 else self.values[rows, 0]
        return values if self.classes is None else values.astype(int)


def read_targets(columns: Sequence[Column], rows: np.ndarray, task: Task | None, *, exact: bool) -> Targets:
    """Only the given rows are checked. With ``exact``, classes that differ in letter case stay apart."""
    names, units = [column.name for column in columns], [column.unit for column in columns]
    for column in columns:
        column.warn_of_errors(rows)
    words = [column for column in columns if task == "classification" or (not task and _holds_words(column, rows))]
    if not words:
        values = np.column_stack([_numbers(column, rows, settled=bool(task)) for column in columns])
        return Targets(names, units, values, None)
    column = words[0]
    if len(columns) > 1:
        raise ValueError(f"column {quoted(column.name)} holds classes, and such a target must be the only one")
    labels = column.categories(rows, exact=exact)
    classes = sorted(set(labels[rows]) - {""}, key=lambda name: (name.casefold(), name))
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"column {quoted(column.name)} has {len(classes):,} classes; the limit is {MAX_CLASSES}")
    if not task and len(classes) == (rows & column.filled).sum() >= 10:
        raise ValueError(
            f"every value in column {quoted(column.name)} is another text, such as {quoted(classes[0])}. "
            "Write plain numbers, or pass --task classification if these are classes"
        )
    codes = pd.Index(classes, dtype=object).get_indexer(labels)
    return Targets(names, units, np.where(codes < 0, np.nan, codes)[:, None], classes)


def _holds_words(column: Column, rows: np.ndarray) -> bool:
    """Whether the target is surely text: no cell is a number, and few look like a quantity or formula."""
    filled = rows & column.filled
    if not filled.any() or np.isfinite(column.numbers[filled]).any():
        return False
    distinct = pd.unique(column.text[filled])
    return bool(np.mean([bool(WITH_UNIT.fullmatch(t) or FORMULA.fullmatch(t)) for t in distinct]) <= 0.5)


def _numbers(column: Column, rows: np.ndarray, *, settled: bool) -> np.ndarray:
    stray = column.text[rows & column.filled & np.isnan(column.numbers)]
    word = stray[0] if len(stray) else ""
    remedy = (
        "open and save the file in a spreadsheet, which stores the formula's value"
        if FORMULA.fullmatch(word)
        else f"leave such rows out with --exclude {quoted(f'{column.name}={word}')}, "
        "or pass --task classification if the values are classes"
    )
    values = column.checked_numbers(rows, remedy)
    known = values[rows & column.filled]
    distinct = np.unique(known)
    if not settled and (distinct % 1 == 0).all() and 2 <= len(distinct) <= min(10, len(known) / 3):
        warn(
            f"column {quoted(column.name)} holds only {listed((f'{v:g}' for v in distinct), 10)}, "
            "which are read as quantities. If they stand for classes, pass --task classification."
        )
    return values
