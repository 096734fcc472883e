"""Which rows are the same run: those that a result closes, and candidates that are ruled out."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal import repeats
from tfal._internal.messages import quoted
from tfal.models.inputs.columns import level_name
from tfal.tables.description import Description


def without(
    candidates: pd.DataFrame, rules: Collection[Mapping[str, Any]], columns: Mapping[str, Description]
) -> pd.DataFrame:
    """The candidates that match no rule. A candidate matches if it has all of a rule's values."""
    for names in {tuple(rule) for rule in rules}:
        if unknown := [name for name in names if name not in candidates]:
            raise ValueError(f"drop names {quoted(unknown[0])}, which the candidates do not have")
        ruled_out = pd.DataFrame([rule for rule in rules if tuple(rule) == names])
        ours, theirs = _groups([candidates, ruled_out], [columns[name] for name in names])
        candidates = candidates[~np.isin(ours, theirs)]
    return candidates


def still_open(
    running: pd.DataFrame, candidates: pd.DataFrame, told: pd.DataFrame, columns: Mapping[str, Description]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The running runs and the candidates, without one row for each told run.

    That is a row with the same settings, if possible under the same index. A run that was made with other settings
    than were suggested closes the running row of its index.
    """
    rows = pd.concat([running, candidates])
    settings, results = _groups([rows, told], [column for column in columns.values() if column.role == "setting"])
    is_running, is_open = np.arange(len(rows)) < len(running), np.ones(len(rows), bool)
    for label, setting in zip(told.index, results, strict=True):
        same, named = is_open & (settings == setting), is_open & rows.index.isin([label])
        if match := [mask for mask in (same & named, same, named & is_running) if mask.any()]:
            is_open[match[0].argmax()] = False
    return running[is_open[is_running]], candidates[is_open[~is_running]]


def _groups(frames: list[pd.DataFrame], columns: list[Description]) -> list[np.ndarray]:
    """For the rows of each frame, numbers that are equal where the rows agree in these columns."""
    joined = pd.concat([frame[[column.name for column in columns]] for frame in frames])
    for column in columns:
        values = joined[column.name]
        numeric = column.kind == "numeric" and column.role == "setting"
        joined[column.name] = values.astype(float) if numeric else values.map(level_name, na_action="ignore")
    return np.split(repeats.groups(joined), np.cumsum([len(frame) for frame in frames])[:-1])
