"""The satellite: active learning where each label is a boundary-value problem, solved on request."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal import simulation
from tfal.datasets import satellite
from tfal.datasets.satellite import dynamics, solver
from tfal.datasets.satellite.states import NAMES
from tfal.datasets.split import Array
from tfal.learner import ActiveLearner
from tfal.reproduce.store import Result
from tfal.reproduce.work.task import Task
from tfal.samplers import Selection

_MOST_FAILURES = 100


class Source:
    """Hands out the candidates in their sequence's order, and solves for those that are picked."""

    def __init__(self, states: Array, used: int = 0, failed: int = 0) -> None:
        self._states, self.used, self.failed = states, used, failed

    def next(self, count: int) -> NDArray[np.intp]:
        if self.used + count > len(self._states) or self.failed > _MOST_FAILURES:
            raise ValueError(f"no candidates are left after {self.failed} failed solves")
        self.used += count
        return np.arange(self.used - count, self.used)

    def __getitem__(self, rows: NDArray[np.intp]) -> Array:
        labels = np.column_stack(satellite.solve(self._states[rows]))
        self.failed += int(np.isnan(labels[:, 0]).sum())
        return labels


def gradient_norm(model: Any, x_candidates: Array, x_labelled: Array, n: int, seed: int) -> Selection:
    """Nakamura-Zimmerer et al.'s rule: from each of ``n`` equal groups, the largest predicted ‖∇V‖."""
    norms = np.linalg.norm(model.gradient(x_candidates), axis=1).reshape(n, -1)
    return Selection(norms.argmax(axis=1) + np.arange(n) * norms.shape[1], norms.max(axis=1))


def next_size(gradients: Array, subset: Array, tolerance: float) -> int:
    """Their adaptive rule, from the gradient of each label's loss ``[N, weights]`` and a subset of those rows.

    It asks for Σ / (ε G) labels, where G is the mean gradient's 1-norm and Σ the subset's total variance. Where
    their rule would stop, the labels are doubled, as it does until the last round.
    """
    size, n = len(gradients), len(subset)
    needed = subset.var(axis=0, ddof=1).sum() / (tolerance * np.abs(gradients.mean(axis=0)).sum())
    if needed <= n:
        return 2 * size
    return max(size + 1, math.floor(min(2 * size, needed * size / n if needed <= size else needed)))


class _Trace:
    """The training error during each training, and all errors and counts after it."""

    def __init__(self, task: Task, learner: ActiveLearner, source: Source) -> None:
        self._task, self._learner, self._source = task, learner, source
        self._model: Any = learner.model
        self.rows: list[dict[str, Any]] = []
        learner.fit_options = task["fit"] | {"callback": lambda: self.rows.append(self._training())}

    def _training(self) -> dict[str, Any]:
        rows, values = self._learner.labelled, self._learner.labels[:, 0]
        error = simulation.errors(self._model.predict(self._task.x[rows]), values)["mae"]
        return {"part": "training", "labels": len(rows), "iterations": self._model.iterations, "train_mae": error}

    def round(self, number: int) -> None:
        truth = self._task.y_validation
        mae = simulation.errors(self._model.predict(self._task.x_validation), truth)["mae"]
        counts = {"candidates": self._source.used, "failed_solves": self._source.failed}
        errors = {"mae": mae, "relative_mae": mae / np.abs(truth).mean()}
        self.rows.append(self._training() | {"part": "round", "round": number, **errors, **counts})

    def picks(self, rows: NDArray[np.intp], last: bool) -> None:
        """Before the model has seen their labels."""
        x = self._task.x[rows]
        squares = {f"{name}_squared": np.mean(x[:, i] ** 2) for i, name in enumerate(NAMES) if i >= 3}
        norm = np.linalg.norm(self._model.gradient(x), axis=1).mean()
        self.rows.append({"part": "picks", "count": len(rows), "gradient_norm": norm, **squares})
        self.rows += [{"part": "state", **dict(zip(NAMES, state.round(3), strict=True))} for state in x if last]


def network(task: Task) -> Result:
    learner, source = ActiveLearner(task.model(), task.x, "random", task.seed), Source(task.x)
    while missing := task.labels - len(learner.labelled):
        labels = source[rows := source.next(missing)]
        solved = ~np.isnan(labels[:, 0])
        learner.tell(rows[solved], labels[solved])
    trace = _Trace(task, learner, source)
    learner.fit()
    trace.round(0)
    return task.checkpoint(learner, trace.rows)


def curve(task: Task) -> Result:
    """Each round takes new candidates: ``candidates`` for each label, or one where the choice is random."""
    assert task.start
    model, name, first = task.model(), task["sampler"], task.start.rows[-1]
    learner = task.resumed(model, gradient_norm if name == "gradient_norm" else name, task.options_in_units(model))
    source, rng = Source(task.x, first["candidates"], first["failed_solves"]), np.random.default_rng(task.seed)
    trace, schedule, done = _Trace(task, learner, source), task["schedule"], 0

    def batches() -> Iterator[int]:
        for _ in range(task["rounds"]):
            size = len(learner.labelled)
            if "factor" in schedule:
                yield max(1, math.floor(schedule["factor"] * size) - size)
            else:
                gradients = model.loss_gradients(task.x[learner.labelled], learner.labels)
                subset = rng.choice(gradients, max(2, int(size * schedule["subset"])), replace=False)
                yield next_size(gradients, subset, schedule["tolerance"]) - size

    steps = simulation.rounds(
        learner,
        source,
        batches(),
        before_fit=lambda rows: trace.picks(rows, done + 1 == task["rounds"]),
        among=lambda size: source.next(size * (1 if name == "random" else task["candidates"])),
    )
    for done, _ in enumerate(steps):
        if done:
            trace.round(done)
    return task.checkpoint(learner, trace.rows)


def feedback(task: Task) -> Result:
    """Steer by the network's gradient from the first validation states: each cost, and the first state's path."""
    model, states = task.model(), task.x_validation[: task["starts"]]
    times = np.linspace(0, dynamics.HORIZON, 101)
    paths, costs = solver.steer(states, model.gradient, times)
    rows = [
        {"part": "cost", "start": i, "cost": cost, "optimal_cost": task.y_validation[i]} for i, cost in enumerate(costs)
    ]
    optimal = solver.optimal_path(states[0]).sol(times)
    laws = {"learned": (paths[:, 0].T, model.gradient(paths[:, 0]).T), "optimal": (optimal[:6], optimal[6:])}
    for law, (x, costate) in laws.items():
        table = np.vstack([times, x, dynamics.control(costate)]).T.round(5)
        names = ("time", *NAMES, "u1", "u2", "u3")
        rows += [{"part": "path", "law": law, **dict(zip(names, row, strict=True))} for row in table]
    return Result(rows)
