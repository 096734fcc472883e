"""Which rows are the same run: those that a result closes, and candidates that are ruled out."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal import repeats
from tfal.models.inputs.columns import level_name
from tfal.tables.description import Description


def without(
    candidates: pd.DataFrame, rules: Collection[Mapping[str, Any]], columns: Mapping[str, Description]
) -> pd.DataFrame:
    """The candidates that match no rule. A candidate matches if it has all of a rule's values."""
    for names in {tuple(rule) for rule in rules}:
        ruled_out = pd.DataFrame([rule for rule in rules if tuple(rule) == names])
        ours, theirs = _groups([candidates, ruled_out], [columns[name] for name in names])
        candidates = candidates[~np.isin(ours, theirs)]
    return candidates


def same_runs(
    rows: pd.DataFrame, kinds: np.ndarray, told: pd.DataFrame, columns: Mapping[str, Description], *, are_picks: bool
) -> np.ndarray:
    """For each told run, its position among rows that are "measured", "running" or "open"; or -1 for a new run.

    It is the row with the same index and settings, or else an unmeasured one with the same settings. A pick that was
    run with other settings than were suggested is the running row of its index.
    """
    settings, results = _groups([rows, told], [column for column in columns.values() if column.role == "setting"])
    unmeasured, is_free, found = kinds != "measured", np.ones(len(rows), bool), np.full(len(told), -1)
    for i, (label, setting) in enumerate(zip(told.index, results, strict=True)):
        same, named = is_free & (settings == setting), is_free & rows.index.isin([label])
        ways = (same & named & unmeasured, same & named, same & unmeasured, named & (kinds == "running") & are_picks)
        if match := [mask for mask in ways if mask.any()]:
            found[i] = match[0].argmax()
            is_free[found[i]] = False
    return found


def _groups(frames: list[pd.DataFrame], columns: list[Description]) -> list[np.ndarray]:
    """For the rows of each frame, numbers that are equal where the rows agree in these columns."""
    joined = pd.concat([frame[[column.name for column in columns]] for frame in frames])
    for column in columns:
        values = joined[column.name]
        numeric = column.kind == "numeric" and column.role == "setting"
        joined[column.name] = values.astype(float) if numeric else values.map(level_name, na_action="ignore")
    return np.split(repeats.groups(joined), np.cumsum([len(frame) for frame in frames])[:-1])
