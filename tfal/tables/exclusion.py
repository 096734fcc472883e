"""Rows to leave out: those that the user names, and candidates that the table already holds."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tfal.tables import header
from tfal.tables.cells import clean, number
from tfal.tables.column import Column, places
from tfal.tables.messages import counted, quoted, say, warn
from tfal.tables.table import Table


def excluded_rows(rules: Sequence[str], tables: Sequence[Table], column: Callable[[str], Column]) -> np.ndarray:
    """The rows that ``7``, ``10-12`` or ``status=failed`` name. Numbers are rows of the last table."""
    source = tables[-1]
    rows = np.concatenate([table.cells.index * (table is source) for table in tables])
    excluded = np.zeros(len(rows), dtype=bool)
    for rule in rules:
        if "=" in rule:
            name, value = rule.split("=", 1)
            cells = column(name)
            hit = np.array([text.casefold() for text in cells.written], dtype=object) == header.key(value)
            hit |= cells.numbers == number(clean(value), ".")
            if not hit.any():
                close = header.nearest(value, list(pd.unique(cells.written)[:1000]), cutoff=0.6)
                warn(f"--exclude {rule} matches no row" + (f"; the nearest is {quoted(close)}." if close else "."))
        elif re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", rule):
            hit = np.zeros(len(rows), dtype=bool)
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", rule):
                span = (rows > 0) & (rows >= int(first)) & (rows <= int(last or first))
                if not span.any():
                    there = f"{source.cells.index[0]} to {source.cells.index[-1]}"
                    raise ValueError(f"--exclude {rule}: no data there; {source.path} has the rows {there}")
                hit |= span
        else:
            raise ValueError(f"--exclude takes a row (7), a range (10-12) or COLUMN=VALUE, not {quoted(rule)}")
        excluded |= hit
    if excluded.any():
        say(f"Excluded {counted(excluded.sum(), 'row')}: {places(tables, np.flatnonzero(excluded))}.")
    return excluded


def repeats(columns: Sequence[np.ndarray | None], later: np.ndarray) -> np.ndarray:
    """The later rows that equal an earlier one in all these columns."""
    frame = pd.DataFrame(dict(enumerate(columns)))
    groups = frame.groupby(list(frame.columns), dropna=False, sort=False).ngroup().to_numpy()
    return later & np.isin(groups, groups[~later])
