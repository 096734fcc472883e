"""From the user's files and options to a learning problem: inputs, targets, measured rows and the pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from tfal import defaults
from tfal.tables import header
from tfal.tables.cells import is_missing, quantity
from tfal.tables.column import Column, counterpart, places, read_column
from tfal.tables.exclusion import already_in_table, named_rows, warn_of_summaries
from tfal.tables.features import COUNTER, Feature, Kind, encode, understand
from tfal.tables.formats import STANDARD_INPUT, source_name
from tfal.tables.goals import Goals, limits, read_goals
from tfal.tables.messages import listed, option, quoted, say, warn
from tfal.tables.request import Request, Task
from tfal.tables.table import Table, read_table
from tfal.tables.targets import Targets, read_targets

MAX_INPUTS = 100_000_000


@dataclass(frozen=True)
class Problem:
    """Arrays run through the rows of the table, and then those of the candidates if there are any."""

    tables: list[Table]
    inputs: pd.DataFrame  # the columns that are used, as the default models take them
    x: np.ndarray  # [rows, inputs]: the same, encoded
    as_given: list[str]  # the columns of numbers that the user wants as they are
    targets: Targets
    goals: Goals
    measured: np.ndarray  # positions
    pool: np.ndarray  # positions
    running: np.ndarray  # positions of the rows that lack a result and are not to be suggested
    shown: list[str]  # the columns that tell a reader which run a row is
    from_space: bool

    @property
    def source(self) -> Table:
        """The table that the picks come from."""
        return self.tables[-1]

    @property
    def active(self) -> np.ndarray:
        """The measured rows and then the pool. No other row has a bearing on the model."""
        return np.concatenate([self.measured, self.pool])

    @cached_property
    def settings(self) -> np.ndarray:
        """For each measured row a number from 0, which replicates share."""
        return np.unique(self.x[self.measured], axis=0, return_inverse=True)[1]

    @property
    def source_rows(self) -> np.ndarray:
        """The positions of the rows of ``source``."""
        return np.arange(len(self.x) - len(self.source.cells), len(self.x))

    def new_model(self, seed: int) -> Any:
        options: dict[str, Any] = {"as_given": self.as_given}
        if self.goals.bounded:
            options["bounds"] = self.goals.bounds
        classes = None if self.targets.classes is None else len(self.targets.classes)
        return defaults.model(self.targets.task, seed, classes=classes, **options)

    def cells(self, position: int) -> dict[str, str]:
        """A row's name and settings, as its file has them."""
        first = len(self.tables[0].cells)
        table, row = (self.tables[0], position) if position < first else (self.source, position - first)
        found = {name: counterpart(name, table, self.tables) for name in self.shown}
        return {name: table.cells[own].iloc[row].strip() if own else "" for name, own in found.items()}

    def place(self, position: int) -> str:
        """Where a reader finds the row."""
        new = self.from_space and position >= self.source_rows[0]
        return "a new run" if new else places(self.tables, np.array([position]))


def read_problem(request: Request, *, picks: int = 0, seed: int = 0) -> Problem:
    """Read and check everything, and say how each column was understood. The other arguments shape a space's sample."""
    # The files.
    unused = dict.fromkeys(request.ignore, "ignored")  # why a column is no input
    if request.identifier:
        unused[request.identifier] = "identifier"
    in_rules = [rule.split("=")[0] for rule in (*request.exclude, *request.drop) if "=" in rule]
    mentioned = [*unused, *request.categorical, *request.numeric, *in_rules]
    if request.space:
        from tfal.tables.space_table import space_tables

        tables, settings_of_space = space_tables(request, mentioned, picks, seed)
        request = replace(request, keep=[*request.keep, *_levels_like_gaps(tables[-1], settings_of_space)])
    else:
        tables, settings_of_space = _read_tables(request, unused, mentioned), {}

    # The columns that the options name, as the files spell them.
    names = tables[0].names + [n for table in tables[1:] for n in table.names if not counterpart(n, tables[0], tables)]
    set_aside = [name for table in tables for name in table.set_aside if name not in names]
    resolve = partial(header.resolve, among=names, where=source_name(tables[0].path))
    unused = {resolve(name): reason for name, reason in unused.items() if not header.lookup(name, set_aside)}
    target_names = list(dict.fromkeys(map(resolve, request.targets)))
    goals, kinds = read_goals(request, target_names, resolve), _kinds(request, resolve)
    as_given = [name for name, kind in kinds.items() if kind == "numeric"]
    kinds = {name: kind for name, kind in settings_of_space.items() if name not in unused} | kinds
    for name, reason in unused.items():
        if name in target_names or name in kinds:
            raise ValueError(f"column {quoted(name)} is named twice: to be used, and as {reason}")

    def column(name: str, unmeasured: Sequence[str] = ()) -> Column:
        return read_column(resolve(name), tables, request, unmeasured)

    # The rows and their results. Until the end, sets of rows are masks.
    numbered = tables[0 if request.space else -1]  # the table that the user's row numbers refer to
    dropped = named_rows("--drop", request.drop, tables, column, numbered)
    kept = ~(dropped | named_rows("--exclude", request.exclude, tables, column, numbered))
    warn_of_summaries(column(names[0]), kept)
    declared = {kinds.get(name) for name in target_names}
    task, exact = request.task or _implied_task(declared), "categorical" in declared
    targets = read_targets([column(name, request.unmeasured) for name in target_names], kept, task, exact=exact)
    _check_goals(goals, targets, [column(name) for name in target_names if goals.bounded], kept)
    measured, pool, running = _measured_pool_running(tables, targets, kept, dropped)

    # The inputs.
    free = [name for name in names if name not in unused and name not in target_names]
    features = {name: Feature(f"not used, {reason}") for name, reason in unused.items()}
    features |= _features({name: kinds.get(name) for name in free}, tables, request, measured, pool)
    _describe(targets, {name: features[name] for name in names if name in features})
    used = _used_features(features, len(kept))
    settings = [feature.values for feature in used.values() if feature.values is not None]
    for values in settings:
        if values.dtype.kind == "f":  # There is no telling how far a pick is from a row with a setting left out.
            running &= np.isfinite(values)

    # The candidates that the table already has.
    key = resolve(request.identifier) if request.identifier and header.lookup(request.identifier, names) else None
    if len(tables) > 1:
        row_names = None
        if key and not request.space and all(counterpart(key, table, tables) for table in tables):
            row_names = column(key)
        again = already_in_table(tables, row_names, settings, targets.values, measured, pool)
        if again.any() and not request.space:
            say(f"Already in {tables[0].title}, so left out: {places(tables, np.flatnonzero(again))}.")
        measured, pool = measured & ~again, pool & ~again

    as_given = [name for name in as_given if name in used]
    shown = [name for name in names if name == key or name in used]
    inputs, x = encode(used, measured | pool, as_given)
    measured, pool, running = map(np.flatnonzero, (measured, pool, running))
    return Problem(tables, inputs, x, as_given, targets, goals, measured, pool, running, shown, bool(request.space))


def _levels_like_gaps(candidates: Table, kinds: dict[str, Kind]) -> list[str]:
    """The levels of a space, such as ``NA`` or ``-``, that would otherwise count as empty cells."""
    levels = (level for name in kinds if kinds[name] == "categorical" for level in candidates.cells[name].unique())
    return list(filter(is_missing, levels))


def _implied_task(declared: set[Kind | None]) -> Task | None:
    """The task that follows from naming a target after ``--categorical`` or ``--numeric``."""
    if "categorical" in declared:
        return "classification"
    return "regression" if "numeric" in declared else None


def _measured_pool_running(
    tables: list[Table], targets: Targets, kept: np.ndarray, dropped: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks of the rows to train on, of those to choose from, and of the others that still lack a result."""
    known = np.isfinite(targets.values)
    measured, pool = kept & known.all(axis=1), kept & ~known.any(axis=1)
    if (partly := np.flatnonzero(kept & ~measured & ~pool)).size:
        warn(f"only some targets are measured in {places(tables, partly)}: neither trained on nor suggested.")
    in_source = np.arange(len(kept)) >= len(kept) - len(tables[-1].cells)
    if (waiting := np.flatnonzero(pool & ~in_source)).size:
        say(f"No result yet in {places(tables, waiting)}: neither trained on nor suggested.")
    pool &= in_source
    if not (measured | pool).any():
        raise ValueError("no row is left, neither measured nor to choose from")
    return measured, pool, ~(dropped | pool | known.all(axis=1))


def _used_features(features: dict[str, Feature], rows: int) -> dict[str, Feature]:
    """The columns that give inputs. They are sorted by name, so that their order in the file cannot change a pick."""
    used = {name: features[name] for name in sorted(features, key=lambda n: (n.casefold(), n)) if features[name].width}
    if not used:
        raise ValueError("no column is left to predict from; see above how each was understood")
    if rows * sum(feature.width for feature in used.values()) > MAX_INPUTS:
        raise ValueError(f"rows times inputs is over the limit of {MAX_INPUTS:,}; drop columns with --ignore")
    return used


def _check_goals(goals: Goals, targets: Targets, columns: Sequence[Column], rows: np.ndarray) -> None:
    if targets.classes is not None and (goals.seeking or goals.bounded):
        name = quoted(targets.names[0])
        raise ValueError(f"--maximize, --minimize and --bounds are for targets of numbers, and {name} holds classes")
    for column, values, (low, high) in zip(columns, targets.values.T, limits(goals.bounds).T, strict=False):
        if (outside := rows & ((values < low) | (values > high))).any():
            warn(f"{column.cite(outside)}, outside its --bounds. It is trained on as it is.")


def _features(
    kinds: dict[str, Kind | None], tables: list[Table], request: Request, measured: np.ndarray, pool: np.ndarray
) -> dict[str, Feature]:
    """How each of these columns is used, given what the user has said it holds."""
    # A setting of 0 stays a setting, even if a result of 0 stands for none.
    words = [word for word in request.unmeasured if not quantity(word)[0]]

    def judge(name: str, *, counters: bool) -> Feature:
        column = read_column(name, tables, request)
        if words and column.leading.any() and kinds[name] != "categorical":
            column = read_column(name, tables, request, words)
        return understand(column, measured, pool, kinds[name], counters=counters)

    features = {name: judge(name, counters=not request.identifier) for name in kinds}
    if not any(feature.width for feature in features.values()):  # A sweep in steps of one looks like a counter.
        features |= {name: judge(name, counters=False) for name in kinds if COUNTER in features[name].meaning}
    return features


def _kinds(request: Request, resolve: Callable[[str], str]) -> dict[str, Kind]:
    """What the user has said that columns hold."""
    kinds: dict[str, Kind] = dict.fromkeys(map(resolve, request.categorical), "categorical")
    for name in map(resolve, request.numeric):
        if kinds.setdefault(name, "numeric") != "numeric":
            raise ValueError(f"column {quoted(name)} is named twice: after --numeric and after --categorical")
    return kinds


def _read_tables(request: Request, unused: dict[str, str], mentioned: list[str]) -> list[Table]:
    """The table and the candidates. A column that only the candidates have is added to ``unused``."""
    assert request.table
    if len(request.sheets) > (2 if request.candidates else 1):
        raise ValueError("--sheet is given once for the table, and once more only for --candidates")
    sheets = [*request.sheets, None, None]
    if not request.candidates:
        return [read_table(request.table, request, required=[*request.targets, *mentioned], sheet=sheets[0])]
    paths = {request.table, request.candidates}
    if paths == {STANDARD_INPUT}:
        raise ValueError("standard input can hold the table or the candidates, but not both")
    table = read_table(request.table, request, required=request.targets, expected=mentioned, sheet=sheets[0])
    candidates = read_table(request.candidates, request, required=[], expected=table.names, sheet=sheets[1])
    if STANDARD_INPUT not in paths and candidates.path.samefile(table.path) and candidates.sheet == table.sheet:
        advice = "; name their sheet with a second --sheet" if table.sheet else ""
        raise ValueError(f"the candidates are the table itself{advice}")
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
            warn(f"column {quoted(name)} is only in {candidates.title}, so it is not used.")
            unused[name] = "only among the candidates"
    return [table, candidates]


def _describe(targets: Targets, features: dict[str, Feature]) -> None:
    meanings: dict[str, list[str]] = {}
    for name, meaning in zip(targets.names, targets.meanings, strict=True):
        meanings.setdefault(f"target, {meaning}", []).append(name)
    for name, feature in features.items():
        meanings.setdefault(feature.meaning, []).append(name)
    say("Columns:")
    for meaning, names in meanings.items():
        say(f"  {listed(map(quoted, names), 30)}: {meaning}")
