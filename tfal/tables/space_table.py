"""The candidates of ``--space``, as a table in the columns and the dialect of the user's own."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from tfal.campaign.factors import Levels
from tfal.campaign.space import Space
from tfal.tables import header
from tfal.tables.column import read_column
from tfal.tables.features import MAX_DECLARED_CATEGORIES, Kind
from tfal.tables.goals import read_goals
from tfal.tables.messages import counted, listed, quoted, say
from tfal.tables.request import Request
from tfal.tables.table import Table, read_table

SMALL_GRID = 10_000
"""A grid of up to this many candidates is taken whole."""
SAMPLED, NEAR_THE_BEST = 4096, 2048
_BEST_ROWS = 5


def space_tables(request: Request, expected: list[str], picks: int, seed: int) -> tuple[list[Table], dict[str, Kind]]:
    """The user's table if it has rows, and then the candidates; and what each setting holds."""
    assert request.space
    space = Space.read(request.space)
    if both := [name for name in request.targets if header.lookup(name, space.names)]:
        raise ValueError(f"{quoted(both[0])} is a setting in {request.space}, so it cannot be a target")
    for name, setting in space.settings.items():
        if _holds_words(setting) and setting.size > MAX_DECLARED_CATEGORIES:
            raise ValueError(f"{request.space}: settings.{name} has more than {MAX_DECLARED_CATEGORIES} levels")
    if request.table:
        sheet, hoped_for = next(iter(request.sheets), None), [*space.names, *expected]
        table = read_table(request.table, request, required=request.targets, expected=hoped_for, sheet=sheet)
    else:
        table = Table(request.space, None, pd.DataFrame(), {}, [], {}, separator=",", decimal=".", byte_order_mark=True)
    if table.cells.empty:
        table = table.with_columns([*space.names, *request.targets])
    columns = {name: header.resolve(name, table.names, table.title) for name in space.names}
    # Each round has other rows in its table, and so gets other candidates.
    seed = int(np.random.SeedSequence((seed, len(table.cells))).generate_state(1)[0])
    whole = space.size <= SMALL_GRID
    candidates = space.sample(SMALL_GRID if whole else max(SAMPLED, 4 * picks), seed)
    how = "the whole grid" if whole else "a quasi-random sample"
    if len(table.cells):
        table, runs = _runs(table, space, columns, request)
        if (outside := table.cells.index[~space.contains(runs) & runs.notna().all(axis=1)]).size:
            say(f"Outside the space, and used all the same: row {listed(outside)} of {table.title}.")
        if not whole and len(best := _best_rows(table, request)):
            candidates = pd.concat([candidates, space.near(runs.iloc[best], NEAR_THE_BEST, seed)]).drop_duplicates()
            how += ", and more near the best runs"
    say(f"Made {counted(len(candidates), 'candidate')} from {request.space}: {how}.")
    made = _as_table(candidates.rename(columns=columns), table, request)
    kinds = {columns[name]: _kind(setting) for name, setting in space.settings.items()}
    return [table, made] if len(table.cells) else [made], kinds


def _holds_words(setting: object) -> bool:
    return isinstance(setting, Levels) and isinstance(setting.values[0], str)


def _kind(setting: object) -> Kind:
    return "categorical" if _holds_words(setting) else "numeric"


def _runs(table: Table, space: Space, columns: dict[str, str], request: Request) -> tuple[Table, pd.DataFrame]:
    """The table with its levels spelt as in the space, and its settings under the space's names."""
    cells, runs = table.cells.copy(), {}
    for name, setting in space.settings.items():
        column = read_column(columns[name], [table], request)
        if isinstance(setting, Levels) and _holds_words(setting):
            spellings = {header.key(level): level for level in setting.values}
            levels = [text if text in setting.values else spellings.get(header.key(text)) for text in column.written]
            runs[name] = pd.Series([level or text or None for level, text in zip(levels, column.text, strict=True)])
            cells[columns[name]] = [level or cell for level, cell in zip(levels, cells[columns[name]], strict=True)]
        else:
            runs[name] = pd.Series(column.numbers)
    return replace(table, cells=cells), pd.DataFrame(runs)


def _best_rows(table: Table, request: Request) -> np.ndarray:
    """Positions of the table's best few rows, or of its Pareto set; none if there is no goal."""
    resolve = partial(header.resolve, among=table.names, where=table.title)
    names = list(dict.fromkeys(map(resolve, request.targets)))
    goals = read_goals(request, names, resolve)
    if not goals.seeking:
        return np.zeros(0, int)
    values = np.column_stack([read_column(name, [table], request, request.unmeasured).numbers for name in names])
    rows = np.flatnonzero(np.isfinite(values).all(axis=1))
    if len(goals.sought) > 1:
        return rows[goals.best(values[rows])]
    return rows[np.argsort(-goals.merits(values[rows])[:, 0])[:_BEST_ROWS]]


def _as_table(candidates: pd.DataFrame, like: Table, request: Request) -> Table:
    mark = request.decimal or like.usual_decimal

    def spelt(values: pd.Series) -> list[str]:
        if values.dtype.kind not in "fi":
            return values.tolist()
        return [f"{value:.15g}".replace(".", mark) for value in values]

    cells = pd.DataFrame({name: spelt(values) for name, values in candidates.items()}, dtype=object)
    cells = cells.reindex(columns=like.names, fill_value="").set_axis(range(1, len(cells) + 1))
    assert request.space
    return replace(like, path=request.space, sheet=None, cells=cells, decimal=mark)
