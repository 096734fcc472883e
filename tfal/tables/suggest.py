"""``tfal suggest``: the rows to measure next, with predictions in the user's units."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tfal import defaults
from tfal.tables.messages import counted, quoted, say, warn
from tfal.tables.output import check_destinations, write_rows
from tfal.tables.problem import Problem, read_problem
from tfal.tables.request import Request
from tfal.tables.targets import Targets

if TYPE_CHECKING:
    from tfal.learner import ActiveLearner
    from tfal.tables.validation import Validation

MIN_LABELS = 10
"""Fewer measured settings than this train no model. ``benchmarks/small_labels.py`` measures why."""


@dataclass(frozen=True)
class Advice:
    picks: np.ndarray  # positions in the problem, best first
    scores: np.ndarray
    estimates: dict[str, np.ndarray]  # output columns, for every row of the problem


def suggest(request: Request, n: int, *, seed: int, output: Path | None, predictions: Path | None) -> None:
    inputs = [path for path in (request.table, request.candidates) if path]
    check_destinations([path for path in (output, predictions) if path], inputs)
    problem = read_problem(request)
    table = problem.source.with_columns(problem.targets.names)
    measured, pool = len(problem.measured), len(problem.pool)
    say(f"{counted(measured, 'row')} measured, {pool:,} to choose from.")
    if not pool and not predictions:
        raise ValueError(
            f"{counted(n, 'row')} asked for, but 0 to choose from ({measured:,} measured). "
            "Add rows with an empty target, pass --candidates FILE, or name a word for no result after --unmeasured"
        )
    if running := len(problem.running):
        remedy = " Rows named after --drop instead of --exclude have no such effect." if request.exclude else ""
        say(f"Counted {counted(running, 'row')} without a result as running: the picks keep their distance.{remedy}")
    if n > pool:
        warn(f"{counted(n, 'row')} asked for, but only {pool:,} to choose from.")
    n = min(n, pool)

    if obstacle := _obstacle(problem):
        advice = first_batch(problem, n, seed)
        say(f"{obstacle}, so no model is trained and there are no predictions.")
        summary = "a spread-out first batch that covers the candidates evenly"
    else:
        advice = modelled_batch(problem, n, seed)
        summary = "those that should teach the model most"

    rows, numbers = problem.source_rows, table.cells.index.to_numpy()
    if predictions:
        ours = {"row": numbers} | {name: values[rows] for name, values in advice.estimates.items()}
        write_rows(predictions, table, rows - rows[0], ours, request.decimal)
        say(f"Wrote a line for each row of {table.title} to {predictions}.")
    ours = {
        "rank": np.arange(1, len(advice.picks) + 1),
        "row": numbers[advice.picks - rows[0]],
        "score": advice.scores,
    }
    ours |= {name: values[advice.picks] for name, values in advice.estimates.items()}
    write_rows(output, table, advice.picks - rows[0], ours, request.decimal)
    say(
        f"Suggested {counted(len(advice.picks), 'row')} of {table.title}{f' in {output}' if output else ''}: "
        f"{summary}, not those with the highest target."
    )


def _obstacle(problem: Problem) -> str | None:
    """Why no model can be trained yet."""
    settings = len(np.unique(problem.settings))
    if settings < MIN_LABELS:
        distinct = " distinct" * (settings < len(problem.measured))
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

    blank = dict.fromkeys(_estimate_names(problem.targets), np.full(len(problem.x), np.nan))
    if not n:
        return Advice(np.zeros(0, dtype=int), np.zeros(0), blank)
    taken = np.concatenate([problem.measured, problem.running])
    return Advice(*spread_out(problem.x, taken, problem.pool, n, seed), blank)


def modelled_batch(problem: Problem, n: int, seed: int) -> Advice:
    say("Training...")
    from tfal.learner import ActiveLearner
    from tfal.tables.validation import cross_validate

    x, targets = problem.x, problem.targets
    validation = cross_validate(problem, seed)
    _report(validation, targets)
    model, sampler = targets.new_model(seed), defaults.sampler(targets.task)
    rows = np.concatenate([problem.active, problem.running])
    learner = ActiveLearner(model, x[rows], sampler=sampler, seed=seed)
    learner.tell(np.arange(len(problem.measured)), targets.labels(problem.measured))
    learner.fit()
    picks, scores = np.zeros(0, dtype=int), np.zeros(0)
    if n:
        say(f"Selecting {counted(n, 'row')} with the sampler {sampler!r}...")
        picks, scores = _ask(learner, problem, n)

    predicted = model.predict(x).reshape(len(x), -1)
    if targets.classes is None:
        spread = validation.standard_deviation(model, x, seed)
        columns = [values for pair in zip(predicted.T, spread.T, strict=True) for values in pair]
    else:
        columns = [np.array(targets.classes, dtype=object)[predicted.argmax(axis=1)], predicted.max(axis=1)]
    return Advice(picks, scores, dict(zip(_estimate_names(targets), columns, strict=True)))


def _ask(learner: "ActiveLearner", problem: Problem, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and scores of the picks. Running rows count as labelled inputs, as the learner's pending rows do."""
    if running := len(problem.running):
        # Samplers see only the inputs of labelled rows, and the model is not trained again, so any label will do.
        stand_ins = problem.targets.labels(np.repeat(problem.measured[0], running))
        learner.tell(len(problem.active) + np.arange(running), stand_ins, trained=True)
    # Not every sampler looks at the labelled inputs, so replicates of a running row are asked for last.
    under_way = {row.tobytes() for row in problem.x[problem.running]}
    repeats = np.array([row.tobytes() in under_way for row in problem.x[problem.pool]])
    fresh = min(n, int((~repeats).sum()))
    batches = [
        learner.ask(count, among=len(problem.measured) + np.flatnonzero(rows))
        for count, rows in ((fresh, ~repeats), (n - fresh, repeats))
        if count
    ]
    picks = np.concatenate([batch.indices for batch in batches])
    return problem.active[picks], np.concatenate([batch.scores for batch in batches])


def _estimate_names(targets: Targets) -> list[str]:
    kinds = ("predicted", "std" if targets.classes is None else "probability")
    return [f"{kind}_{name}" for name in targets.names for kind in kinds]


def _report(validation: "Validation", targets: Targets) -> None:
    for name, unit, error, baseline in zip(
        targets.names, targets.units, validation.error, validation.baseline, strict=True
    ):
        unit = f" {unit}" if unit else ""
        figures = (
            f"RMSE {error:.3g}{unit}; a constant baseline, the mean, has {baseline:.3g}{unit}"
            if targets.classes is None
            else f"{error:.0%} wrong; a constant baseline, the commonest class, has {baseline:.0%}"
        )
        say(f"Cross-validated error for {quoted(name)} ({validation.folds} folds): {figures}.")
        if error >= baseline:
            warn(
                f"the model predicts {quoted(name)} no better than a constant. "
                "Do not rely on its predictions: it needs more labels, or columns that bear on the target."
            )
