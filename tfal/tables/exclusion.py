"""Rows to leave out: those that the user names, and candidates that the table already holds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal import repeats
from tfal._internal.messages import counted, in_command, option, quoted, say, warn
from tfal.tables import header
from tfal.tables.cells import clean, level_key
from tfal.tables.column import Column, places
from tfal.tables.description import Description
from tfal.tables.layout import SUMMARY_NAME
from tfal.tables.request import Request, row_ranges
from tfal.tables.table import Table


def named_rows(
    flag: str,
    rules: Sequence[str],
    tables: Sequence[Table],
    column: Callable[[str], Column],
    space: Mapping[str, Description],
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """The rows that ``7``, ``10-12`` or ``status=failed`` name, and the values that they name among a space's settings.

    Numbers are rows of the last table.
    """
    source, of_space = tables[-1], list[dict[str, Any]]()
    if not rules:
        return np.zeros(sum(len(table.cells) for table in tables), bool), []
    # Rows count from 1, so no number names the rows of the other table, which get 0.
    rows = np.concatenate(
        [table.cells.index if table is source else np.zeros(len(table.cells), int) for table in tables]
    )
    named = np.zeros(len(rows), dtype=bool)
    for rule in rules:
        if "=" in rule:
            name, value = rule.split("=", 1)
            cells = column(name)
            hit = cells.matching(value)
            if setting := space.get(cells.name):
                levels = {level_key(clean(text)): level for text, level in setting.spellings.items()}
                wanted = level_key(clean(value))
                if wanted in levels or (not levels and isinstance(wanted, float)):
                    of_space.append({cells.name: levels.get(wanted, wanted)})
                    named |= hit
                    continue
            if not hit.any():
                close = header.nearest(value, list(pd.unique(cells.written)[:1000]), cutoff=0.6)
                nearest = f"; the nearest is {quoted(close)}" if close else ""
                raise ValueError(f"{flag} {rule} matches no row{nearest}. Correct it, or leave it out")
            named |= hit
        elif not row_ranges(rule):
            raise ValueError(f"{flag} takes a row (7), a range (10-12) or COLUMN=VALUE, not {quoted(rule)}")
        for span in row_ranges(rule):
            hit = (rows > 0) & (rows >= span.start) & (rows < span.stop)
            if not hit.any():
                there = f"{source.cells.index.min()} to {source.cells.index.max()}"
                raise ValueError(f"{flag} {rule}: no data there; {source.title} has the rows {there}")
            named |= hit
    if named.any():
        say(f"Excluded {counted(named.sum(), 'row')}: {places(tables, np.flatnonzero(named))}.")
    return named, of_space


def check_summaries(first: Column, rows: np.ndarray, request: Request) -> None:
    """Refuse a few rows among the runs that the first column names as summaries. SD or Max may also name a run."""
    labels = np.concatenate([table.cells.index.astype(str) for table in first.tables])
    words = [word for word in pd.unique(first.text[rows & ~first.leading]) if word not in request.keep]
    sure = [word for word in words if SUMMARY_NAME.fullmatch(word)]
    names = sure or [word for word in words if word.casefold() in ("sd", "min", "max")]
    suspects = rows & np.isin(first.text, names)
    suspects[suspects] = [label not in request.kept_labels for label in labels[suspects]]
    if 0 < suspects.sum() <= rows.sum() / 4:
        remedy = (
            f"pass {option('--exclude', *(f'{first.name}={name}' for name in names))}" if in_command() else "remove it"
        )
        message = f"{first.cite(suspects)}, which is no run if it is a summary. If so, {remedy}"
        if sure:
            raise ValueError(f"{message}, and otherwise pass {option('--keep', *names)}")
        warn(f"{message}.")


def already_in_table(
    tables: Sequence[Table],
    names: Column | None,
    settings: pd.DataFrame,
    results: pd.DataFrame,
    measured: np.ndarray,
    pool: np.ndarray,
) -> np.ndarray:
    """The candidates that repeat a row of the table: by their ``names`` if both files have those, else by settings."""
    position, keys = np.arange(len(pool)), [values.to_numpy() for _, values in settings.items()]
    candidates = position >= len(tables[0].cells)
    if names:
        # A row without a name gets its position as one, and so matches no other.
        named = np.where(names.filled, names.text, position)
        # A row that was excluded or is still running may have its settings left blank.
        apart = np.where(measured | candidates, named, position)
        if (clash := pool & _repeats([apart], candidates) & ~_repeats([apart, *keys], candidates)).any():
            raise ValueError(
                f"{names.cite(clash)}, which in {tables[0].title} names a row with other settings. "
                f"Give each row its own name, or pass {option('--ignore', names.name)} instead of --id"
            )
        keys = [named]
    outcomes = [np.where(measured, values, np.nan) for _, values in results.items()]
    return (pool & _repeats(keys, candidates)) | (measured & _repeats(keys + outcomes, candidates))


def _repeats(columns: Sequence[np.ndarray], later: np.ndarray) -> np.ndarray:
    """The later rows that equal an earlier one in all these columns."""
    groups = repeats.groups(pd.DataFrame(dict(enumerate(columns))))
    return later & np.isin(groups, groups[~later])
