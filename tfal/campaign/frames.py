"""A user's DataFrames, understood as the command understands files."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.messages import listed, quoted, several
from tfal.campaign.space import Space
from tfal.tables import header
from tfal.tables.column import read_column
from tfal.tables.description import Description
from tfal.tables.features import varies_like_a_setting
from tfal.tables.records import settle, told_columns, typed_rows
from tfal.tables.request import Request, Task
from tfal.tables.table import Table
from tfal.tables.targets import read_targets, refuse_filler

Columns = Mapping[str, Description]


def settled(
    runs: pd.DataFrame | None, candidates: pd.DataFrame | None, space: Space | None, request: Request
) -> tuple[pd.DataFrame, pd.DataFrame, Columns]:
    """The typed runs and candidates, and their columns."""
    tables = [Table.of(rows, title) for title, rows in (("runs", runs), ("candidates", candidates)) if rows is not None]
    tables = [table.without_notes(request) for table in tables if len(table.cells)]
    for table in tables:
        _refuse_a_setting_as_index(table, request)
    if space and not tables:
        tables = [Table.of(pd.DataFrame(columns=space.names), "runs")]
    if not tables:
        raise ValueError("a campaign needs runs, candidates or a space")
    if runs is None or not len(runs):
        tables[0] = tables[0].with_columns(request.targets)
    records = settle(tables, request, space.descriptions() if space else ())
    rows = records.rows.set_axis(tables[0].cells.index.append([table.cells.index for table in tables[1:]]))
    records = replace(records, rows=rows)
    return records.runs, records.candidates, records.columns


def _refuse_a_setting_as_index(table: Table, request: Request) -> None:
    index = table.cells.index
    if index.name is None or index.name in table.cells:
        return
    column = read_column(str(index.name), [Table.of(index.to_frame(index=False), table.title)], request)
    if varies_like_a_setting(column, np.ones(len(index), bool)):
        raise ValueError(
            f"the index {quoted(index.name)} of {table.title} looks like a setting. Call reset_index() if it is one, "
            "and otherwise rename_axis(None)"
        )


def table_for(rows: pd.DataFrame, columns: Columns, targets: Sequence[str] = ()) -> Table:
    """Further rows, which need these targets and every setting that varies."""
    table = Table.of(rows, "the DataFrame")
    for name in [*targets, *(name for name, c in columns.items() if c.role == "setting" and c.constant is None)]:
        header.resolve(name, table.names, table.title)
    return table


def told_rows(table: Table, results: pd.DataFrame, columns: Columns, request: Request) -> tuple[pd.DataFrame, Columns]:
    """The typed rows, and the columns with what these rows add. ``results`` holds the earlier runs' targets."""
    any_known = results.notna().any(axis=None)
    task: Task = "regression" if columns[results.columns[0]].kind == "numeric" else "classification"
    cells = [read_column(name, [table], request, request.unmeasured) for name in results]
    targets = read_targets(
        cells, np.ones(len(table.cells), bool), task if any_known else request.task, request.keep, exact=False
    )
    if not any_known:  # Only results show what a target holds.
        columns = {**columns, **{name: target.column for name, target in targets.items()}}
    columns = told_columns(table, columns, request)
    return typed_rows(table, columns, request), columns


def check_filler(runs: pd.DataFrame, request: Request) -> None:
    """Refuse a value such as -999 that fills the last results, as in a file."""
    table = Table.of(runs, "runs")
    for name in table.names:
        refuse_filler(read_column(name, [table], request), np.ones(len(runs), bool), request.keep)


def rules(given: Collection[Any], columns: Columns, request: Request) -> list[dict[str, Any]]:
    """The values that are ruled out, typed as the columns are. A list of values gives a rule for each."""
    found: list[dict[str, Any]] = []
    for rule in [given] if isinstance(given, Mapping) else given:
        names = [header.resolve(name, [*columns], "runs") for name in rule]
        values = pd.DataFrame(itertools.product(*map(several, rule.values())), columns=names)
        typed = typed_rows(Table.of(values, "rule_out"), {name: columns[name] for name in names}, request)
        for name in names:
            if (levels := columns[name].levels) and (unknown := set(typed[name]) - set(levels)):
                raise ValueError(f"rule_out names {quoted(unknown.pop())}, but {quoted(name)} has {listed(levels)}")
        found += [{str(name): value for name, value in row.items()} for row in typed.to_dict("records")]
    return found


def as_written(rows: pd.DataFrame, columns: Columns, request: Request) -> pd.DataFrame:
    """Settings whose cells have a unit get it back, so that the rows can join the user's own."""
    with_unit = [column for column in columns.values() if column.role == "setting" and column.form != "{}"]
    spelt = {column.name: column.spell(rows[column.name], request.decimal or ".") for column in with_unit}
    return rows.assign(**spelt).infer_objects()
