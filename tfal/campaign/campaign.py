"""The front door: runs in, suggestions out."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.checks import whole_number
from tfal._internal.messages import collecting, counted, listed, note, option, quoted, say, several, warn
from tfal._internal.rules import Sampler
from tfal.campaign import doubts, frames, matching, search, selection
from tfal.campaign.goals import Bounds, Goals
from tfal.campaign.predictor import Predictor
from tfal.campaign.problem import MODELS, Problem
from tfal.campaign.space import Space
from tfal.campaign.validation import Validation, cross_validate
from tfal.tables import header
from tfal.tables.description import Description
from tfal.tables.records import typed_rows
from tfal.tables.request import Request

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
        rule_out: candidates that cannot be run, each as the values of some settings, such as ``{"solvent": "THF"}``.
        columns: the ``columns`` of an earlier reading of these rows, which are then taken as they are.
        reading: ``identifier``, ``ignore``, ``categorical``, ``numeric``, ``unmeasured``, ``keep``, ``task`` and
            ``decimal``, with the meanings of the command's flags.

    Attributes:
        columns: how each column was understood.
        checks_results: whether to stop at a result that the other runs contradict. Turn it off for a simulator.
        problem, picks: the runs and the candidates as they are now, and the last picks until results are told.
            The command and the report read them.
        warnings: the texts of the warnings so far. The report repeats them.
    """

    problem: Problem
    checks_results = True
    picks: pd.DataFrame | None
    _can_breed: bool
    _trained: Any
    _validation: Validation | None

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
        rule_out: Collection[Mapping[str, Any]] = (),
        columns: Mapping[str, Description] | None = None,
        **reading: Any,
    ) -> None:
        if space is not None and (candidates is not None or not isinstance(space, Space)):
            raise ValueError("pass either a tfal.Space as space, or a DataFrame as candidates")
        if isinstance(model, type):
            raise ValueError(f"model must be an object, and not its class: pass {model.__name__}()")
        if isinstance(model, str) and model not in MODELS:
            raise ValueError(f"unknown model {quoted(model)}; choose from {listed(MODELS)}")
        self.seed, self.warnings = whole_number("seed", seed, 0), list[str]()
        self._told_as: dict[Any, Any] = {}  # for a run that had to be renumbered, the index that it came with
        self._request, self._model, self._sampler = Request.of(targets, **reading), model, sampler
        with collecting(self.warnings):
            if columns is None:
                runs, candidates, columns = frames.settled(runs, candidates, space, self._request)
                rule_out = frames.rules(rule_out, columns, self._request)
            assert runs is not None
            self.columns, self._runs, self._ruled_out = dict(columns), runs, list(rule_out)
            self._candidates = (
                runs[:0] if candidates is None else matching.without(candidates, self._ruled_out, columns)
            )
            self._space = space and space.renamed({n: header.resolve(n, [*columns], "runs") for n in space.names})
            names = list(dict.fromkeys(header.resolve(name, [*columns], "runs") for name in self._request.targets))
            self._goals = Goals.of(names, several(maximize), several(minimize), bounds or {})
            doubts.check_goals(runs, self._goals, self.columns)
            self._start_round()
            self._sampler = sampler and selection.chosen_sampler(self.problem, sampler)

    @property
    def measured(self) -> pd.DataFrame:
        """The runs that have all their results."""
        return self._runs[~self._is_running]

    @property
    def running(self) -> pd.DataFrame:
        """The runs that were suggested, or are otherwise under way. Later picks keep their distance from them."""
        return self._runs[self._is_running]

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
                if self.needs_calibration:
                    model.calibrate(*self._cross_validated.calibration)
            self._trained = model
        return self._trained

    def suggest(self, n: int) -> pd.DataFrame:
        """The ``n`` runs to make next, best first, with their predictions and ``score``. They now count as running.

        Picks from a list of candidates keep their index. Until a model can be trained, the picks are spread out and
        their predictions are empty.
        """
        with collecting(self.warnings):
            if whole_number("n", n, 1) > search.PICKS_OF_A_SAMPLE or self.picks is not None:
                self._new_problem(n)
            self._breed()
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
            picks = self.picks = pool.iloc[rows]
            if self._space:
                picks = self._renumbered(picks)
            ours = self.predictor.predict(picks).assign(score=scores)
        self._runs = pd.concat([self._runs, picks])
        self.problem = replace(problem, pool=pool.iloc[np.delete(np.arange(len(pool)), rows)], running=self.running)
        self._candidates = self._candidates if self._space else self.problem.pool
        ours = ours.set_axis(header.own_names(list(ours), list(picks)), axis="columns")
        return pd.concat([frames.as_written(picks, self.columns, self._request), ours], axis=1)

    def tell(self, rows: pd.DataFrame, *, replace: bool = False) -> None:
        """Add runs with their results, whether they were suggested or not. A refused call changes nothing.

        A row with an empty target counts as running. A row with the index and the settings of an earlier run is that
        run: it fills in the results that are missing, and with ``replace`` it corrects the others.
        Columns that the campaign does not have are passed over.
        """
        names = self._goals.names
        with collecting(self.warnings):
            table = frames.table_for(rows, self.columns, names)
            told, columns = frames.told_rows(table, self._runs[names], self.columns, self._request)
            doubts.check_goals(told, self._goals, columns)
        measured, running = self.measured, self.running
        known = pd.concat([measured, running, self._candidates])
        kinds = np.repeat(["measured", "running", "open"], [len(measured), len(running), len(self._candidates)])
        as_told = known.rename(index=self._told_as)
        same = matching.same_runs(as_told, kinds, told, columns, are_picks=bool(table.set_aside))
        earlier = known[names].reset_index(drop=True).reindex(same).set_axis(told.index)
        if not replace:
            doubts.check_corrections(earlier, told[names])
        told[names] = told[names].mask(told[names].isna(), earlier.to_numpy())

        stays = ~np.isin(np.arange(len(known)), same)
        runs = known[stays & (kinds != "open")]
        if self.checks_results:
            frames.check_filler(pd.concat([runs[names], told[names]]).dropna(how="all"), self._request)
        self._candidates = known[stays & (kinds == "open")]
        self._runs, self.columns = pd.concat([runs, self._apart_from(runs, told)]), dict(columns)
        self._start_round()

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """For each row ``predicted_T`` and ``std_T`` of every target ``T``, or ``probability_T`` for classes."""
        settings = {name: column for name, column in self.columns.items() if column.role == "setting"}
        typed = typed_rows(frames.table_for(rows, settings), settings, self._request)
        predictor = self._trained_predictor
        predictor.warn_of_untried(typed)
        return predictor.predict(typed)

    def keep(self, index: Any) -> None:
        """Confirm the results of these runs, which the others contradict, or a value that looks like a placeholder."""
        self._request = replace(self._request, keep=[*self._request.keep, *map(str, several(index))])

    def discard(self, index: Any) -> None:
        """Forget these runs, such as a pick that cannot be run. If runs share an index, the running one is meant."""
        runs, is_running = self._runs, self._is_running
        gone = np.zeros(len(runs), bool)
        for label in several(index):
            named = runs.index.isin([label])
            named = named & is_running if (named & is_running).any() else named
            if named.sum() != 1:
                raise ValueError(f"{counted(named.sum(), 'run')} have the index {label!r}, and discard needs one")
            gone |= named
        self._runs = runs[~gone]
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
        allowed, names = self.problem.allows(self.measured), self._goals.names
        rows = self.measured[allowed]
        if not predicted:
            if len(rows) and not allowed[first := self._goals.best(self.problem.values)[0]]:
                note(f"The better result in row {self.measured.index[first]} lies outside the space.")
            return rows.iloc[self._goals.best(rows[names].to_numpy(float))].infer_objects()
        if not self.validation.confirmed[self._goals.sought].all():
            warn("held-out runs do not confirm the model yet, so its best prediction may be chance.")
        self._breed()
        rows = pd.concat([rows, self.picks, self.problem.pool])
        ours = self._trained_predictor.predict(rows)
        order = self._goals.best(ours[[f"predicted_{name}" for name in names]].to_numpy())
        return pd.concat([rows, ours], axis=1).iloc[order]

    def report(self, path: str | os.PathLike[str], *, source: str = "") -> None:
        """Write one web page about the last picks, the best runs and the model. ``source`` goes into its title."""
        from tfal.campaign.report.page import write_report

        write_report(Path(path), self, self.picks, source)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Write the model with the measured runs, for ``tfal predict`` or ``ActiveLearner.load``."""
        if not isinstance(self.model.get_config().get("model", ""), str):
            raise ValueError(
                f"a file cannot hold {self.problem.model_title}: save the runs, and train it again from those"
            )
        self._trained_predictor.save(path, self.measured, self.seed)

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
        return self._cross_validated.calibrated() if self.needs_calibration else self._cross_validated

    @property
    def needs_calibration(self) -> bool:
        """The default model calibrates itself on held-out runs, and classes have no intervals."""
        return self._model != "default" and self.problem.task == "regression"

    @property
    def _is_running(self) -> np.ndarray:
        return self._runs[self._goals.names].isna().any(axis=1).to_numpy()

    @property
    def _trained_predictor(self) -> Predictor:
        """Unlike ``predictor``, this raises ValueError while there is no model."""
        return replace(self.predictor, model=self.model)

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
        self._trained = self._validation = self.picks = None
        self._new_problem(1)

    def _new_problem(self, picks: int) -> None:
        pool, space = self._candidates, self._space
        if space:
            known = self.measured.dropna(subset=space.names)
            if (outside := known.index[~space.contains(known)]).size:
                say(f"Outside the space, and used all the same: row {listed(outside)}.")
            pool = self._on_offer(search.candidates_of(space, self._runs, picks, self.seed))
        self.problem = Problem(self.columns, self._goals, self._model, space, self.measured, pool, self.running)
        self._can_breed = bool(space and space.size > search.SMALL_GRID and self._goals.sought)

    def _breed(self) -> None:
        """Add better candidates to a sample of the space, once there is a model to judge them."""
        problem, space = self.problem, self._space
        if space and self._can_breed and not problem.obstacle:
            runs = problem.measured[problem.allows(problem.measured)]
            runs = runs.sort_values(space.names, key=lambda values: values.astype(str))  # Their order has no bearing.
            seed = search.round_seed(self.seed, self._runs)
            more = search.bred(space, self._goals, self.model, runs, problem.pool, seed)
            self.problem = replace(problem, pool=self._on_offer(pd.concat([problem.pool[space.names], more])))
            self._can_breed = False

    def _on_offer(self, made: pd.DataFrame) -> pd.DataFrame:
        """A space's candidates with all columns, but for those that repeat a run or are ruled out."""
        taken = self._runs[list(made)].to_dict("records")
        made = matching.without(made.drop_duplicates(), [*self._ruled_out, *taken], self.columns)
        return made.reindex(columns=list(self.columns)).set_axis([NEW_RUN] * len(made))

    def _renumbered(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows under numbers that no run or candidate has."""
        labels = self._runs.index.append(self._candidates.index)
        first = 1 + max((label for label in labels if isinstance(label, int | np.integer)), default=-1)
        return rows.set_axis(range(first, first + len(rows)))

    def _apart_from(self, runs: pd.DataFrame, told: pd.DataFrame) -> pd.DataFrame:
        """The told rows under an index that none of these runs has."""
        if told.index.is_unique and not told.index.isin(runs.index).any():
            return told
        renumbered = self._renumbered(told)
        self._told_as |= dict(zip(renumbered.index, told.index, strict=True))
        return renumbered
