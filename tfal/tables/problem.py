"""From the user's files and options to a learning problem: inputs, targets, measured rows and the pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from tfal.tables import header
from tfal.tables.column import counterpart, places, read_column
from tfal.tables.exclusion import excluded_rows, repeats
from tfal.tables.features import COUNTER, Feature, understand
from tfal.tables.messages import listed, quoted, say, warn
from tfal.tables.table import Table, read_table
from tfal.tables.targets import Targets, Task, read_targets

MAX_INPUTS = 100_000_000


@dataclass(frozen=True)
class Request:
    """How to read a table: the options that the commands share."""

    table: Path
    targets: Sequence[str]
    identifier: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    exclude: Sequence[str] = ()
    task: Task | None = None
    sheets: Sequence[str] = ()  # the table's, then the candidates'
    decimal: str | None = None
    candidates: Path | None = None


@dataclass(frozen=True)
class Problem:
    """Arrays run through the rows of the table, and then those of the candidates if there are any."""

    source: Table  # the last of these files, which the picks come from
    x: np.ndarray  # [rows, inputs]
    targets: Targets
    measured: np.ndarray  # positions
    pool: np.ndarray  # positions

    @property
    def active(self) -> np.ndarray:
        """The measured rows and then the pool. No other row has a bearing on the model or the picks."""
        return np.concatenate([self.measured, self.pool])

    @cached_property
    def settings(self) -> np.ndarray:
        """For each measured row a number from 0, which replicates share."""
        return np.unique(self.x[self.measured], axis=0, return_inverse=True)[1]

    @property
    def source_rows(self) -> np.ndarray:
        return np.arange(len(self.x) - len(self.source.cells), len(self.x))


def read_problem(request: Request) -> Problem:
    """Read and check everything, and say how each column was understood."""
    tables, roles = _read_tables(request)
    names = tables[0].names + [n for table in tables[1:] for n in table.names if not counterpart(n, tables[0], tables)]
    own = [name for table in tables for name in table.set_aside if name not in names]
    roles = {name: role for name, role in roles.items() if not header.lookup(name, own)}
    resolve = partial(header.resolve, among=names, where=request.table)
    column = partial(read_column, tables=tables, decimal=request.decimal)
    categorical = {resolve(name) for name in request.categorical}
    target_names = list(dict.fromkeys(map(resolve, request.targets)))
    for name, role in ((resolve(name), role) for name, role in roles.items()):
        if name in target_names or name in categorical:
            raise ValueError(f"column {quoted(name)} is named twice: to be used, and as {role}")

    kept = ~excluded_rows(request.exclude, tables, lambda name: column(resolve(name)))
    coded = bool(categorical & set(target_names))
    task = request.task or ("classification" if coded else None)
    targets = read_targets([column(name) for name in target_names], kept, task, exact=coded)
    known = np.isfinite(targets.values)
    measured, pool = kept & known.all(axis=1), kept & ~known.any(axis=1)
    if (partly := np.flatnonzero(kept & ~measured & ~pool)).size:
        warn(f"only some targets are measured in {places(tables, partly)}: neither trained on nor suggested.")
    in_source = np.arange(len(kept)) >= len(kept) - len(tables[-1].cells)
    if (running := np.flatnonzero(pool & ~in_source)).size:
        say(f"No result yet in {places(tables, running)}: neither trained on nor suggested.")
    pool &= in_source
    if not (measured | pool).any():
        raise ValueError("no row is left, neither measured nor to choose from")

    def judge(name: str, *, counters: bool) -> Feature:
        cells = column(name)
        feature = understand(cells, measured, pool, categorical=name in categorical, counters=counters)
        if feature.width:
            cells.warn_of_errors(measured | pool)
        return feature

    features = {resolve(name): Feature(f"not used, {role}") for name, role in roles.items()}
    free = [name for name in names if name not in features and name not in target_names]
    features |= {name: judge(name, counters=not request.identifier) for name in free}
    if not any(feature.width for feature in features.values()):  # A sweep in steps of one looks like a counter.
        features |= {name: judge(name, counters=False) for name in free if features[name].meaning == COUNTER}
    _describe(targets, {name: features[name] for name in names if name in features})
    # Sorted, so that the order of the columns has no bearing on the picks.
    used = [features[name] for name in sorted(features, key=lambda n: (n.casefold(), n)) if features[name].width]
    for name, feature in features.items():
        if feature.values is not None and measured.sum() > 1 and len(pd.unique(feature.values[measured])) == 1:
            warn(f"column {quoted(name)} is the same in every measured row: its effect can only be guessed.")
    if not used:
        raise ValueError("no column is left to predict from; see above how each was understood")
    if len(kept) * sum(feature.width for feature in used) > MAX_INPUTS:
        raise ValueError(f"rows times inputs is over the limit of {MAX_INPUTS:,}; drop columns with --ignore")

    if len(tables) > 1:
        identities = [feature.values for feature in used]
        if request.identifier and all(counterpart(resolve(request.identifier), t, tables) for t in tables):
            text = column(resolve(request.identifier)).text
            named = [np.where(text == "", np.arange(len(text)), text)]
            # A row that was excluded or is still running may have its settings left blank.
            apart = [np.where(measured | in_source, named[0], np.arange(len(text)))]
            clash = pool & repeats(apart, in_source) & ~repeats(apart + identities, in_source)
            if clash.any():
                raise ValueError(
                    f"{column(resolve(request.identifier)).cite(clash)}, which in {tables[0].title} names a row with "
                    "other settings. Give each row its own name, or pass that column to --ignore instead of --id"
                )
            identities = [*named]
        results = [np.where(measured, values, np.nan) for values in targets.values.T]
        again = (pool & repeats(identities, in_source)) | (measured & repeats(identities + results, in_source))
        if again.any():
            say(f"Already in {tables[0].title}, so left out: {places(tables, np.flatnonzero(again))}.")
        measured, pool = measured & ~again, pool & ~again
    x = np.hstack([feature.encode(measured | pool) for feature in used], dtype=np.float32)
    return Problem(tables[-1], x, targets, np.flatnonzero(measured), np.flatnonzero(pool))


def _read_tables(request: Request) -> tuple[list[Table], dict[str, str]]:
    """The table and the candidates, and the role of each column that the user took out of use."""
    roles = dict.fromkeys(request.ignore, "ignored") | (
        {request.identifier: "identifier"} if request.identifier else {}
    )
    if len(request.sheets) > 1 + bool(request.candidates):
        raise ValueError("--sheet is given once for the table, and once more only for --candidates")
    sheets = [*request.sheets, None, None]
    options = [*roles, *request.categorical, *(rule.split("=")[0] for rule in request.exclude if "=" in rule)]
    if not request.candidates:
        return [read_table(request.table, [*request.targets, *options], sheet=sheets[0])], roles
    table = read_table(request.table, request.targets, expected=options, sheet=sheets[0])
    candidates = read_table(request.candidates, [], expected=table.names, sheet=sheets[1])
    if candidates.path.samefile(table.path) and candidates.sheet == table.sheet:
        advice = "; name their sheet with a second --sheet" if table.sheet else ""
        raise ValueError(f"the candidates are the table itself{advice}")
    if not any(header.lookup(name, candidates.names) for name in table.names):
        raise ValueError(f"{request.candidates} has none of the columns of {request.table}")
    aside = {header.key(name) for name in (*request.targets, *roles)}
    lacking = [n for n in table.names if not header.lookup(n, candidates.names) and header.key(n) not in aside]
    for name in candidates.names:
        if not header.lookup(name, table.names) and header.key(name) not in aside:
            if close := header.nearest(name, lacking, cutoff=0.5):
                raise ValueError(
                    f"{request.candidates} has a column {quoted(name)} where {request.table} has "
                    f"{quoted(close)}. Give them one name, or pass --ignore {quoted(name)}"
                )
            warn(f"column {quoted(name)} is only in {request.candidates}, so it is not used.")
            roles[name] = "only among the candidates"
    return [table, candidates], roles


def _describe(targets: Targets, features: dict[str, Feature]) -> None:
    kind = "number" if targets.classes is None else f"classes ({listed(map(quoted, targets.classes))})"
    meanings: dict[str, list[str]] = {}
    for name, unit in zip(targets.names, targets.units, strict=True):
        in_unit = f" in {unit}" if unit and targets.classes is None else ""
        meanings.setdefault(f"target, {kind}{in_unit}", []).append(name)
    for name, feature in features.items():
        meanings.setdefault(feature.meaning, []).append(name)
    say("Columns:")
    for meaning, names in meanings.items():
        say(f"  {listed(map(quoted, names), 30)}: {meaning}")
