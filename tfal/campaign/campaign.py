"""The front door: runs in, suggestions out."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.checks import whole_number
from tfal._internal.messages import collecting, counted, listed, option, quoted, say, several, warn
from tfal._internal.rules import Sampler
from tfal.campaign import doubts, matching, selection
from tfal.campaign.goals import Bounds, Goals
from tfal.campaign.predictor import Predictor
from tfal.campaign.problem import MODELS, Problem
from tfal.campaign.search import PICKS_OF_A_SAMPLE, candidates_of
from tfal.campaign.space import Space
from tfal.campaign.validation import Validation, cross_validate
from tfal.tables import header
from tfal.tables.column import read_column
from tfal.tables.description import Description
from tfal.tables.records import settle, typed_rows
from tfal.tables.request import Request
from tfal.tables.table import Table
from tfal.tables.targets import read_targets

Names = str | Sequence[str]
NEW_RUN = "a new run"
"""The label of a candidate that a space gave."""


def place(label: object) -> str:
    """Where a reader finds the row of this index."""
    return NEW_RUN if label == NEW_RUN else f"row {label}"


class Campaign:
    """Chooses which runs to make next, from those made so far. It picks as ``tfal suggest`` does on the same rows.

    Args:
        runs: the runs so far, or None. A row whose targets are empty is a candidate; beside a ``space`` or
            ``candidates``, it is a run that is under way.
        targets: the columns of numbers that are measured, or one column of classes.
        space: makes the candidates from ranges and levels.
        candidates: lists them.
        maximize, minimize: the targets to seek the best value of. Without any, the picks teach the model most.
        bounds: for some targets their possible range ``(low, high)``, with None for an open end.
        model: ``"default"``, ``"process"``, ``"bnn"``, ``"ncp"`` or ``"dropout"``, or an untrained model, which
            is copied.
        sampler: a name or a callable, as for ``ActiveLearner``.
        drop: candidates that cannot be run, each as the values of some settings, such as ``{"solvent": "THF"}``.
        columns: the ``columns`` of an earlier reading of these rows, which are then taken as they are.
        reading: ``identifier``, ``ignore``, ``categorical``, ``numeric``, ``unmeasured``, ``keep``, ``task`` and
            ``decimal``, with the meanings of the command's flags.

    Attributes:
        columns: how each column was understood.
        checks_results: whether to stop at a result that the other runs contradict. Turn it off for a simulator.
        problem: the runs and the candidates as they are now, for the command and the report.
        warnings: the texts of the warnings so far. The report repeats them.
    """

    problem: Problem
    checks_results = True
    _trained: Any
    _validation: Validation | None
    _picks: pd.DataFrame | None  # the last ones, until results are told

    def __init__(
        self,
        runs: pd.DataFrame | None,
        targets: Names,
        *,
        space: Space | None = None,
        candidates: pd.DataFrame | None = None,
        maximize: Names = (),
        minimize: Names = (),
        bounds: Mapping[str, Bounds] | None = None,
        model: Any = "default",
        sampler: str | Sampler | None = None,
        seed: int = 0,
        drop: Collection[Mapping[str, Any]] = (),
        columns: Mapping[str, Description] | None = None,
        **reading: Any,
    ) -> None:
        if space is not None and (candidates is not None or not isinstance(space, Space)):
            raise ValueError("pass either a tfal.Space as space, or a DataFrame as candidates")
        if isinstance(model, str) and model not in MODELS:
            raise ValueError(f"unknown model {quoted(model)}; choose from {listed(MODELS)}")
        self.seed, self.warnings = whole_number("seed", seed, 0), list[str]()
        self._request, self._model, self._sampler = Request.of(targets, **reading), model, sampler
        with collecting(self.warnings):
            if columns is None:
                runs, candidates, columns = _settled(runs, candidates, space, self._request)
            assert runs is not None
            self.columns, self._runs, self._drop = dict(columns), runs, list(drop)
            self._candidates = runs[:0] if candidates is None else matching.without(candidates, self._drop, columns)
            self._space = space and space.renamed({n: header.resolve(n, [*columns], "runs") for n in space.names})
            names = list(dict.fromkeys(header.resolve(name, [*columns], "runs") for name in self._request.targets))
            self._goals = Goals.of(names, several(maximize), several(minimize), bounds or {})
            doubts.check_goals(runs, self._goals, self.columns)
            self._start_round()
            self._sampler = sampler and selection.chosen_sampler(self.problem, sampler)

    @property
    def measured(self) -> pd.DataFrame:
        """The runs that have all their results."""
        return self._runs.dropna(subset=self._goals.names)

    @property
    def running(self) -> pd.DataFrame:
        """The runs that were suggested, or are otherwise under way. Later picks keep their distance from them."""
        return self._runs[self._runs[self._goals.names].isna().any(axis=1).to_numpy()]

    @property
    def model(self) -> Any:
        """The model, trained on the measured runs. Raises ValueError while they are too few."""
        if self._trained is None:
            if obstacle := self.problem.obstacle:
                raise ValueError(f"{obstacle}, so there is no model yet")
            with collecting(self.warnings):
                if self.checks_results:
                    doubts.check_contradictions(self.problem, self._request.kept_labels)
                say(f"Training the model {self.problem.model_title}...")
                model = self.problem.trained(self.seed)
                if self._needs_calibration:
                    model.calibrate(self._cross_validated.calibration)
            self._trained = model
        return self._trained

    def suggest(self, n: int) -> pd.DataFrame:
        """The ``n`` runs to make next, best first, with their predictions and ``score``. They now count as running.

        Picks from a list of candidates keep their index. Until a model can be trained, the picks are spread out and
        their predictions are empty.
        """
        with collecting(self.warnings):
            if whole_number("n", n, 1) > PICKS_OF_A_SAMPLE or self._picks is not None:
                self.problem = self._new_problem(n)
            problem = self.problem
            pool, asked = problem.pool, f"{counted(n, 'row')} asked for"
            if not len(pool):
                raise ValueError(f"{asked}, but 0 to choose from ({len(problem.measured):,} measured). {self._remedy}")
            if n > len(pool):
                warn(f"{asked}, but only {len(pool):,} to choose from.")
            model, sampler, n = self.predictor.model, self.sampler, min(n, len(pool))
            if model:
                self.predictor.warn_of_untried(pool)
                say(f"Selecting {counted(n, 'row')} with the sampler {selection.title(sampler)}...")
            rows, scores = selection.batch(problem, model, sampler, n, self.seed)
            picks = self._picks = pool.iloc[rows]
            if self._space:
                picks = self._renumbered(picks)
            ours = self.predictor.predict(picks).assign(score=scores)
        self._runs = pd.concat([self._runs, picks])
        self.problem = replace(problem, pool=pool.iloc[np.delete(np.arange(len(pool)), rows)], running=self.running)
        self._candidates = self._candidates if self._space else self.problem.pool
        return pd.concat([picks, ours.set_axis(header.own_names(list(ours), list(picks)), axis="columns")], axis=1)

    def tell(self, rows: pd.DataFrame) -> None:
        """Add runs with their results, whether they were suggested or not. A refused call changes nothing.

        A row whose targets are empty counts as running. Columns that the campaign does not have are passed over.
        """
        table, columns = self._table(rows, self._goals.names), dict(self.columns)
        with collecting(self.warnings):
            request, known = self._request, self._runs[self._goals.names].notna().any(axis=None)
            cells = [read_column(name, [table], request, request.unmeasured) for name in self._goals.names]
            task: Any = self.problem.task if known else request.task
            targets = read_targets(cells, np.ones(len(rows), bool), task, request.keep, exact=False)
            if not known:  # Only results show what a target holds.
                columns |= {name: target.column for name, target in targets.items()}
            told = typed_rows(table, columns, request)
            doubts.check_goals(told, self._goals, columns)
        running, candidates = matching.still_open(self.running, self._candidates, told, columns)
        earlier = pd.concat([self.measured, running])
        told = told if earlier.index.append(told.index).is_unique else self._renumbered(told)
        self._runs, self._candidates, self.columns = pd.concat([earlier, told]), candidates, columns
        self._start_round()

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """For each row ``predicted_T`` and ``std_T`` of every target ``T``, or ``probability_T`` for classes."""
        settings = {name: column for name, column in self.columns.items() if column.role == "setting"}
        typed = typed_rows(self._table(rows, ()), settings, self._request)
        predictor = replace(self.predictor, model=self.model)
        predictor.warn_of_untried(typed)
        return predictor.predict(typed)

    def keep(self, index: Any) -> None:
        """Confirm the results of these runs, which the other runs contradict."""
        self._request = replace(self._request, keep=[*self._request.keep, *map(str, several(index))])

    def discard(self, index: Any) -> None:
        """Forget these measured or running runs, such as one whose result was mistyped."""
        if unknown := [label for label in several(index) if label not in self._runs.index]:
            raise ValueError(f"no run has the index {unknown[0]!r}")
        self._runs = self._runs.drop(index=several(index))
        self._start_round()

    def errors(self) -> pd.DataFrame:
        """For each target the cross-validated ``error``, and that of a constant as ``baseline``.

        An error is an RMSE, or the share of wrong classes.
        ``confirmed`` says whether the model's is lower beyond chance.
        """
        validation = self.validation
        return pd.DataFrame(
            {"error": validation.error, "baseline": validation.baseline, "confirmed": validation.confirmed},
            self._goals.names,
        )

    def best(self, *, predicted: bool = False) -> pd.DataFrame:
        """The measured runs that the space allows, best first; for several goals, their Pareto set.

        Args:
            predicted: rank the measured runs and the candidates by their predictions instead.
        """
        if not self._goals.sought:
            raise ValueError("no run is best without a goal: pass maximize or minimize")
        rows, names = self.measured[self.problem.allows(self.measured)], self._goals.names
        if not predicted:
            return rows.iloc[self._goals.best(rows[names].to_numpy(float))]
        if not self.validation.confirmed[self._goals.sought].all():
            warn("held-out runs do not confirm the model yet, so its best prediction may be chance.")
        rows = pd.concat([rows, self._picks, self.problem.pool])
        ours = replace(self.predictor, model=self.model).predict(rows)
        order = self._goals.best(ours[[f"predicted_{name}" for name in names]].to_numpy())
        return pd.concat([rows, ours], axis=1).iloc[order]

    def report(self, path: str | os.PathLike[str], *, source: str = "") -> None:
        """Write one web page about the last picks, the best runs and the model. ``source`` goes into its title."""
        from tfal.campaign.report.page import write_report

        write_report(Path(path), self, self._picks, source)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Write the model with the measured runs, for ``tfal predict`` or ``ActiveLearner.load``."""
        replace(self.predictor, model=self.model).save(path, self.measured, self.seed)

    # The command and the report also read the following.

    @property
    def sampler(self) -> str | Sampler:
        """The sampler that makes the picks."""
        return selection.chosen_sampler(self.problem, self._sampler)

    @property
    def predictor(self) -> Predictor:
        """The model with its columns. It gives empty predictions while there is no model."""
        bounds = dict(zip(self._goals.names, self._goals.bounds, strict=True))
        return Predictor(None if self.problem.obstacle else self.model, self.columns, bounds)

    @property
    def validation(self) -> Validation:
        """The held-out predictions, with their intervals calibrated as the model's are."""
        _ = self.model
        found = self._cross_validated
        return replace(found, std=found.std * found.calibration) if self._needs_calibration else found

    @property
    def _needs_calibration(self) -> bool:
        """The default model calibrates itself on held-out runs, and classes have no intervals."""
        return self._model != "default" and self.problem.task == "regression"

    @property
    def _cross_validated(self) -> Validation:
        if self._validation is None:
            self._validation = cross_validate(self.problem, self.seed)
        return self._validation

    @property
    def _remedy(self) -> str:
        if self._space:
            return "The table already has every candidate of the space"
        flags = option("--candidates"), option("--unmeasured")
        return f"Add rows with an empty target, pass {flags[0]}, or name a word for no result with {flags[1]}"

    def _start_round(self) -> None:
        self._trained = self._validation = self._picks = None
        self.problem = self._new_problem(1)

    def _new_problem(self, picks: int) -> Problem:
        pool = self._candidates
        if self._space:
            known = self.measured.dropna(subset=self._space.names)
            if (outside := known.index[~self._space.contains(known)]).size:
                say(f"Outside the space, and used all the same: row {listed(outside)}.")
            made = candidates_of(self._space, self._runs, self._goals, picks, self.seed)
            taken = self._runs[self._space.names].to_dict("records")
            made = matching.without(made, [*self._drop, *taken], self.columns)
            pool = made.reindex(columns=list(self.columns)).set_axis([NEW_RUN] * len(made))
        return Problem(self.columns, self._goals, self._model, self._space, self.measured, pool, self.running)

    def _renumbered(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows under numbers that no run or candidate has."""
        labels = self._runs.index.append(self._candidates.index)
        first = 1 + max((label for label in labels if isinstance(label, int | np.integer)), default=-1)
        return rows.set_axis(range(first, first + len(rows)))

    def _table(self, rows: pd.DataFrame, further: Sequence[str]) -> Table:
        table = Table.of(rows, "the DataFrame")
        for name in [
            *further,
            *(name for name, c in self.columns.items() if c.role == "setting" and c.constant is None),
        ]:
            header.resolve(name, table.names, table.title)
        return table


def _settled(
    runs: pd.DataFrame | None, candidates: pd.DataFrame | None, space: Space | None, request: Request
) -> tuple[pd.DataFrame, pd.DataFrame, Mapping[str, Description]]:
    """The user's DataFrames, understood as the command understands files."""
    tables = [Table.of(rows, title) for title, rows in (("runs", runs), ("candidates", candidates)) if rows is not None]
    tables = [table.without_notes(request) for table in tables if len(table.cells)]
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
