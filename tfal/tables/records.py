"""From one table, or a table and its candidates, to typed rows with a description of each column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.messages import listed, note, option, quoted, say, warn
from tfal.tables import header
from tfal.tables.cells import quantity
from tfal.tables.column import Column, counterpart, places, read_column
from tfal.tables.description import Description, Kind
from tfal.tables.exclusion import already_in_table, check_summaries, named_rows
from tfal.tables.features import COUNTER, Feature, as_declared, understand, varies_like_a_setting
from tfal.tables.formats import source_name
from tfal.tables.request import Request, Task
from tfal.tables.table import Table
from tfal.tables.targets import read_targets, refuse_filler

ADD_TO_SPACE = "if it is a setting that is now fixed, list it there with that one value, and the model uses it"


@dataclass(frozen=True)
class Records:
    """The rows of the table, and then those of the candidates if there are any. The arrays are masks of them."""

    tables: Sequence[Table]
    rows: pd.DataFrame  # numbers and levels; a column that is not used stays as it came
    columns: dict[str, Description]
    measured: np.ndarray
    pool: np.ndarray
    running: np.ndarray  # rows that lack a result and are not to be suggested
    ruled_out: list[dict[str, Any]]  # values that no candidate of a space may have

    @property
    def runs(self) -> pd.DataFrame:
        return self.rows[self.measured | self.running]

    @property
    def candidates(self) -> pd.DataFrame:
        return self.rows[self.pool]

    @property
    def source(self) -> Table:
        """The table that the picks come from."""
        return self.tables[-1]

    @property
    def source_rows(self) -> pd.DataFrame:
        return self.rows.iloc[len(self.rows) - len(self.source.cells) :]


def settle(tables: Sequence[Table], request: Request, space: Sequence[Description] = ()) -> Records:
    """Decide what each column and row is, and say so.

    Args:
        space: the settings of a space. Its candidates take the place of the rows without a result.
    """
    names = tables[0].names + [n for table in tables[1:] for n in table.names if not counterpart(n, tables[0], tables)]
    resolve = partial(header.resolve, among=names, where=source_name(tables[0].path))
    target_names = list(dict.fromkeys(map(resolve, request.targets)))
    unused, kinds = _unused(tables, request, resolve), _kinds(request, resolve)
    if categories := [name for name in names if _is_category(name, tables) and name not in unused]:
        kinds |= {name: "categorical" for name in categories if name not in kinds}
    of_space = {resolve(setting.name): replace(setting, name=resolve(setting.name)) for setting in space}
    for name in (*target_names, *kinds):
        if name in unused:
            raise ValueError(f"column {quoted(name)} is named twice: to be used, and as {unused[name].meaning}")
    if both := [name for name in target_names if name in of_space]:
        raise ValueError(f"{quoted(both[0])} is a setting of the space, so it cannot be a target")

    def column(name: str, unmeasured: Sequence[str] = ()) -> Column:
        return read_column(resolve(name), tables, request, unmeasured)

    dropped, dropped_values = named_rows("--drop", request.drop, tables, column, of_space)
    excluded, excluded_values = named_rows("--exclude", request.exclude, tables, column, of_space)
    kept = ~(dropped | excluded)
    check_summaries(column(names[0]), kept, request)
    declared = {kinds.get(name) for name in target_names}
    task, exact = request.task or _implied_task(declared), "categorical" in declared
    targets = [column(name, request.unmeasured) for name in target_names]
    found = read_targets(targets, kept, task, request.keep, exact=exact)
    for target in targets:
        refuse_filler(target, kept, request.keep)
    results = pd.DataFrame({name: found[name].values for name in target_names})
    measured, pool = _measured_and_pool(tables, results.notna().to_numpy(), kept, has_space=bool(space))
    running = ~(dropped | pool | results.notna().all(axis=1).to_numpy())

    # A setting of 0 stays a setting, even if a result of 0 stands for none.
    words = [word for word in request.unmeasured if not quantity(word)[0]]

    def judge(name: str, *, counters: bool) -> Feature:
        cells, kind = column(name), kinds.get(name)
        if words and cells.leading.any() and kind != "categorical":
            cells = column(name, words)
        if name in of_space:
            return as_declared(cells, replace(of_space[name], declared=kind == "numeric"), measured)
        if space and not kind:
            remedy = f" ({ADD_TO_SPACE})" if varies_like_a_setting(cells, measured) else ""
            return Feature(Description(name, "unused", f"not used, no setting of the space{remedy}"))
        return understand(cells, measured, pool, kind, counters=counters)

    free = [name for name in names if name not in unused and name not in target_names]
    features = {name: judge(name, counters=not request.identifier) for name in free}
    if not any(each.is_used for each in features.values()):  # A sweep in steps of one looks like a counter.
        features |= {name: judge(name, counters=False) for name in free if COUNTER in features[name].column.meaning}
    found |= features | {name: Feature(replace(c, meaning=f"not used, {c.meaning}")) for name, c in unused.items()}
    _describe([found[name].column for name in dict.fromkeys([*target_names, *names])])
    if not any(each.is_used for each in features.values()):
        reasons = listed(f"{quoted(name)} is {each.column.meaning}" for name, each in features.items())
        raise ValueError("no column is left to predict from" + (reasons and f": {reasons}"))

    rows = pd.DataFrame({name: _values(found[name], tables, typed=name in of_space) for name in names})
    columns = {name: found[name].column for name in names}
    settings = rows[[name for name, each in features.items() if each.is_used]]
    # There is no telling how far a pick is from a row with a setting left out.
    running &= settings.select_dtypes("number").notna().all(axis=1).to_numpy()
    if len(tables) > 1:
        key = next((name for name, each in columns.items() if each.role == "identifier"), None)
        row_names = column(key) if key and all(counterpart(key, table, tables) for table in tables) else None
        again = already_in_table(tables, row_names, settings, results, measured, pool)
        if again.any():
            say(f"Already in {tables[0].title}, so left out: {places(tables, np.flatnonzero(again))}.")
        measured, pool = measured & ~again, pool & ~again
    labels = [table.labels(apart=len(tables) > 1) for table in tables]
    rows = rows.set_axis(labels[0].append(labels[1:]))
    left_out = rows.loc[~kept, list(of_space)].to_dict("records") if space else []
    return Records(tables, rows, columns, measured, pool, running, [*dropped_values, *excluded_values, *left_out])


def _is_category(name: str, tables: Sequence[Table]) -> bool:
    """pandas's type for categories is the user's word on a column."""
    return any(isinstance(table.cells.dtypes.get(name), pd.CategoricalDtype) for table in tables)


def _values(feature: Feature, tables: Sequence[Table], *, typed: bool) -> pd.Series:
    """A DataFrame's own numbers and unused columns stay as they are, unless a space has ``typed`` them."""
    owners = [(table, counterpart(feature.column.name, table, tables)) for table in tables]
    parts = [table.cells[own] if own else pd.Series(np.nan, table.cells.index) for table, own in owners]
    cells = pd.concat(parts, ignore_index=True)
    own_numbers = cells.dtype.kind in "iuf" and feature.column.kind == "numeric" and feature.column.role == "setting"
    return cells if feature.values is None or (own_numbers and not typed) else pd.Series(feature.values)


def _unused(tables: Sequence[Table], request: Request, resolve: Callable[[str], str]) -> dict[str, Description]:
    """The columns that the user sets aside, and those that only the candidates have."""
    named = {name: Description(name, "unused", "ignored") for name in request.ignore}
    if request.identifier:
        named[request.identifier] = Description(request.identifier, "identifier", "identifier")
    theirs = [name for table in tables for name in table.names]
    ours = [name for table in tables for name in table.set_aside if name not in theirs]
    unused = {resolve(n): replace(c, name=resolve(n)) for n, c in named.items() if not header.lookup(n, ours)}
    table, candidates = tables[0], tables[-1]
    if not any(header.lookup(name, candidates.names) for name in table.names):
        raise ValueError(f"{candidates.title} has none of the columns of {table.title}")
    aside = {header.key(name) for name in (*request.targets, *unused)}
    lacking = [n for n in table.names if not header.lookup(n, candidates.names) and header.key(n) not in aside]
    for name in candidates.names:
        if not header.lookup(name, table.names) and header.key(name) not in aside:
            if close := header.nearest(name, lacking, cutoff=0.5):
                raise ValueError(
                    f"{candidates.title} has a column {quoted(name)} where {table.title} has "
                    f"{quoted(close)}. Give them one name, or pass {option('--ignore', name)}"
                )
            unused[name] = Description(name, "unused", "only among the candidates")
    return unused


def _kinds(request: Request, resolve: Callable[[str], str]) -> dict[str, Kind]:
    """What the user has said that columns hold."""
    kinds: dict[str, Kind] = dict.fromkeys(map(resolve, request.categorical), "categorical")
    for name in map(resolve, request.numeric):
        if kinds.setdefault(name, "numeric") != "numeric":
            raise ValueError(f"column {quoted(name)} is named twice: as numeric and as categorical")
    return kinds


def _implied_task(declared: set[Kind | None]) -> Task | None:
    """The task that follows from naming a target as categorical or as numeric."""
    if "categorical" in declared:
        return "classification"
    return "regression" if "numeric" in declared else None


def _measured_and_pool(
    tables: Sequence[Table], known: np.ndarray, kept: np.ndarray, *, has_space: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows to train on and of those to choose from. ``known`` is ``[rows, targets]``."""
    measured, pool = kept & known.all(axis=1), kept & ~known.any(axis=1)
    if (partly := np.flatnonzero(kept & ~measured & ~pool)).size:
        warn(f"only some targets are measured in {places(tables, partly)}: neither trained on nor suggested.")
    first_candidate = len(kept) - (0 if has_space else len(tables[-1].cells))
    if (waiting := np.flatnonzero(pool[:first_candidate])).size:
        say(f"No result yet in {places(tables, waiting)}: neither trained on nor suggested.")
    pool[:first_candidate] = False
    if not (has_space or (measured | pool).any()):
        raise ValueError("no row is left, neither measured nor to choose from")
    return measured, pool


def _describe(columns: Sequence[Description]) -> None:
    names_by_meaning: dict[str, list[str]] = {}
    for column in columns:
        names_by_meaning.setdefault(column.meaning, []).append(column.name)
    say("Columns:")
    for meaning, names in names_by_meaning.items():
        is_guess = meaning.startswith("not used") and meaning.endswith("uses it)")
        (note if is_guess else say)(f"  {listed(map(quoted, names), 30)}: {meaning}")


def typed_rows(table: Table, columns: Mapping[str, Description], request: Request) -> pd.DataFrame:
    """Further rows, read as these columns were settled. A column that the table lacks is empty."""
    rows: dict[str, Any] = {}
    for name, description in columns.items():
        found = header.lookup(name, table.names)
        if not found and description.constant is not None:
            rows[name] = description.constant
        elif description.role in ("setting", "target"):
            unmeasured = [word for word in request.unmeasured if description.role == "target" or not quantity(word)[0]]
            rows[name] = description.read(read_column(found or name, [table], request, unmeasured))
        else:
            rows[name] = table.cells[found].array if found else None
    return pd.DataFrame(rows, table.cells.index)


def told_columns(table: Table, columns: Mapping[str, Description], request: Request) -> dict[str, Description]:
    """The columns with the levels and classes that further rows bring."""
    return {
        name: column.extended(read_column(found, [table], request, request.unmeasured))
        if (found := header.lookup(name, table.names))
        else column
        for name, column in columns.items()
    }
