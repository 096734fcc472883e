"""From a problem to the picks and predictions: a spread-out first batch, or one that a model chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tfal import defaults
from tfal._internal.sampler_table import SAMPLERS
from tfal.tables import header
from tfal.tables.estimates import column_names, estimates
from tfal.tables.messages import counted, listed, quoted, say, warn
from tfal.tables.problem import Problem

if TYPE_CHECKING:
    from tfal.learner import ActiveLearner
    from tfal.tables.validation import Validation

MIN_LABELS = 10
"""Fewer measured settings than this train no model. ``benchmarks/small_labels.py`` measures why."""
SEEKER = "expected_improvement"
"""The default sampler where there is a goal."""
SEEKER_DRAWS = 256


@dataclass(frozen=True)
class Advice:
    picks: np.ndarray  # positions in the problem, best first
    scores: np.ndarray
    estimates: dict[str, np.ndarray]  # output columns, with an entry for every row of the problem
    purpose: str  # what the picks are for, in words
    model: Any = None
    validation: "Validation | None" = None


def check_sampler_names(names: Sequence[str]) -> None:
    """Refuse a misspelt name before any file is read."""
    for name in names:
        if name not in SAMPLERS:
            close = header.nearest(name, list(SAMPLERS))
            raise ValueError(
                f"unknown sampler {quoted(name)}; the nearest is {close!r}. Choose from {listed(SAMPLERS, 20)}"
            )


def chosen_sampler(problem: Problem, name: str | None) -> str:
    """The user's sampler if it suits the problem, or else the default."""
    task, seeking = problem.targets.task, problem.goals.seeking
    if name is None:
        return SEEKER if seeking else defaults.sampler(task)
    suitable = [other for other, row in SAMPLERS.items() if row.task in (None, task)]
    if name not in suitable:
        raise ValueError(f"the sampler {name!r} does not suit {task}; choose from {listed(suitable, 20)}")
    if name == SEEKER and not seeking:
        raise ValueError(f"the sampler {name!r} needs a goal: pass --maximize or --minimize")
    return name


def sampler_options(problem: Problem, sampler: str) -> dict[str, Any]:
    return {"maximize": problem.goals.maximize, "n_draws": SEEKER_DRAWS} if sampler == SEEKER else {}


def obstacle(problem: Problem) -> str | None:
    """Why no model can be trained yet."""
    settings = len(np.unique(problem.settings))
    if settings < MIN_LABELS:
        distinct = " distinct" if settings < len(problem.measured) else ""
        return f"Too few labels to train on ({settings}{distinct} rows measured, {MIN_LABELS} needed)"
    varies = np.ptp(problem.targets.values[problem.measured], axis=0) > 0
    if not varies.any():
        return "Every measured row has the same result"
    if not varies.all():
        name = quoted(problem.targets.names[varies.argmin()])
        raise ValueError(f"the target {name} is the same in every measured row; leave it out until it varies")
    return None


def first_batch(problem: Problem, n: int, seed: int) -> Advice:
    from tfal.tables.spread import spread_out

    names = column_names(problem.targets.names, problem.targets.classes, problem.goals.bounds)
    blank = dict.fromkeys(names, np.full(len(problem.x), np.nan))
    taken = np.r_[problem.measured, problem.running]
    picks, scores = spread_out(problem.x, taken, problem.pool, n, seed) if n else (np.zeros(0, int), np.zeros(0))
    return Advice(picks, scores, blank, "a spread-out first batch that covers the candidates evenly")


def modelled_batch(
    problem: Problem, n: int, seed: int, sampler: str | None = None, *, everywhere: bool = True
) -> Advice:
    """Train the default model and let a sampler pick ``n`` rows.

    Without ``everywhere``, only the picks get estimates, which saves time on a large table.
    """
    say("Training...")
    from tfal.learner import ActiveLearner
    from tfal.tables.validation import cross_validate

    targets, sampler = problem.targets, chosen_sampler(problem, sampler)
    validation = cross_validate(problem, seed)
    _say_errors(problem, validation)
    pool = _shuffled_pool(problem, seed)
    rows, model = np.concatenate([problem.measured, pool, problem.running]), problem.new_model(seed)
    options = sampler_options(problem, sampler)
    learner = ActiveLearner(model, problem.inputs.iloc[rows], sampler, seed, sampler_options=options)
    learner.tell(np.arange(len(problem.measured)), targets.labels(problem.measured))
    learner.fit()
    picks, scores = np.zeros(0, dtype=int), np.zeros(0)
    if n:
        say(f"Selecting {counted(n, 'row')} with the sampler {sampler!r}...")
        picks, scores = _ask(learner, problem, pool, n)
    if sampler == SEEKER:
        purpose = f"those with the best prospects for {problem.goals.in_words(targets.names)}"
    elif sampler == "random":
        purpose = "chosen at random"
    else:
        purpose = "those that should teach the model most, not those with the highest target"
    wanted = np.arange(len(problem.x)) if everywhere or not n else picks
    found = estimates(model, problem.inputs.iloc[wanted], targets.names, targets.classes, problem.goals.bounds)
    columns = {name: pd.Series(v, wanted).reindex(range(len(problem.x))).to_numpy() for name, v in found.items()}
    return Advice(picks, scores, columns, purpose, model, validation)


def best_rows(problem: Problem, advice: Advice) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The best rows as ``"measured"`` and as ``"predicted"``, each with their values ``[rows, targets]``."""

    def best_among(rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        best = rows[problem.goals.best(values[rows])]
        return best, values[best]

    found = {}
    if len(problem.measured):
        found["measured"] = best_among(problem.measured, problem.targets.values)
    if advice.model:
        predicted = [advice.estimates[f"predicted_{name}"] for name in problem.targets.names]
        found["predicted"] = best_among(problem.active, np.column_stack(predicted))
    return found


def _shuffled_pool(problem: Problem, seed: int) -> np.ndarray:
    """The pool, sorted by a hash of each row's inputs.

    The samplers give a tie to the earlier row. In this order, sorting the file differently cannot change who wins.
    """
    direction = np.random.default_rng(seed).normal(size=problem.x.shape[1])
    hashes = np.sin(1e3 * problem.x[problem.pool].round(3) @ direction)
    return problem.pool[np.argsort(hashes, kind="stable")]


def _say_errors(problem: Problem, validation: "Validation") -> None:
    targets = problem.targets
    for i, (name, unit) in enumerate(zip(targets.names, targets.units, strict=True)):
        error, baseline, unit = validation.error[i], validation.baseline[i], f" {unit}" if unit else ""
        figures = (
            f"RMSE {error:.3g}{unit}; a constant baseline, the mean, has {baseline:.3g}{unit}"
            if targets.classes is None
            else f"{error:.0%} wrong; a constant baseline, the commonest class, has {baseline:.0%}"
        )
        say(f"Cross-validated error for {quoted(name)} ({counted(validation.folds, 'fold')}): {figures}.")
        if validation.useless[i]:
            warn(
                f"the model predicts {quoted(name)} no better than a constant. "
                "Do not rely on its predictions: it needs more labels, or columns that bear on the target."
            )
        elif error >= baseline:
            say("That neither confirms the model nor rules it out: few rows, chosen far apart, are hard to predict.")


def _ask(learner: "ActiveLearner", problem: Problem, pool: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and scores of the picks. Running rows count as labelled inputs, as the learner's pending rows do.

    The learner holds the measured rows, then ``pool``, and then the running rows.
    """
    if running := len(problem.running):
        # Samplers see only the inputs of labelled rows, and the model is not trained again, so any label will do.
        stand_ins = problem.targets.labels(np.repeat(problem.measured[0], running))
        learner.tell(len(problem.active) + np.arange(running), stand_ins, trained=True)
    # Not every sampler looks at the labelled inputs, so replicates of a running row are asked for last.
    under_way = {row.tobytes() for row in problem.x[problem.running]}
    repeats = np.array([row.tobytes() in under_way for row in problem.x[pool]])
    fresh = min(n, int((~repeats).sum()))
    batches = [
        learner.ask(count, among=len(problem.measured) + np.flatnonzero(rows))
        for count, rows in ((fresh, ~repeats), (n - fresh, repeats))
        if count
    ]
    picks = np.concatenate([batch.indices for batch in batches]) - len(problem.measured)
    return pool[picks], np.concatenate([batch.scores for batch in batches])
