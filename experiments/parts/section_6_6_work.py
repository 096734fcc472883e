"""What section_6_6.py runs: active learning where each label is a boundary-value problem, solved on request."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import tfal
from tfal import ActiveLearner, simulation
from tfal.datasets import satellite
from tfal.datasets.satellite import dynamics, solver
from tfal.datasets.satellite.states import NAMES
from tfal.datasets.split import Array
from tfal.experiments.common.checkpoints import checkpoint, resumed_learner
from tfal.experiments.common.learners import ModelRecipe, PoolRows, SamplerChoice
from tfal.reproduce.units import Result, Row, Rows, Values

_MOST_FAILURES = 100
_solved_states = functools.cache(satellite.validation)


@dataclass(frozen=True)
class StateRows(PoolRows):
    """A pool of candidate states from a sequence. They have no labels until the worker solves for them."""

    sequence: str = "uniform"

    def whole(self) -> Sequence[Array]:
        return _solved_states()

    def check(self) -> None:
        if self.validation > (solved := len(self.whole()[0])):
            raise ValueError(f"validation is {self.validation}, but {solved} states are solved")

    def cut_from(self, whole: Sequence[Array], seed: int) -> Rows:
        x, value, _ = (part[: self.validation] for part in whole)
        return Rows(satellite.sample(self.pool, sequence=self.sequence, seed=seed), np.empty(0), x, value, self.labels)


@dataclass(frozen=True)
class Iterations(Values):
    """The most iterations of L-BFGS in one training."""

    iterations: int


@dataclass(frozen=True)
class FixedGrowth(Values):
    """Each round multiplies the number of labels by ``factor``."""

    factor: float


@dataclass(frozen=True)
class AdaptiveGrowth(Values):
    """Each round asks ``next_size``, with the gradients of the share ``subset`` of the labels."""

    tolerance: float
    subset: float


class Candidates:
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


def gradient_norm(
    model: "tfal.models.ValueNet", x_candidates: Array, x_labelled: Array, n: int, seed: int
) -> "tfal.samplers.Selection":
    """Nakamura-Zimmerer et al.'s rule: from each of ``n`` equal groups, the largest predicted ‖∇V‖."""
    norms = np.linalg.norm(model.gradient(x_candidates), axis=1).reshape(n, -1)
    return tfal.samplers.Selection(norms.argmax(axis=1) + np.arange(n) * norms.shape[1], norms.max(axis=1))


def next_size(gradients: Array, subset: Array, tolerance: float) -> int:
    """The next number of labels by Nakamura-Zimmerer et al.'s adaptive rule.

    ``gradients`` is that of each label's loss, ``[N, weights]``, and ``subset`` has some of its rows. The rule asks
    for Σ / (ε G) labels, where G is the mean gradient's 1-norm and Σ the subset's total variance. Where it would
    stop, the labels are doubled, as the rule does until the last round.
    """
    size, n = len(gradients), len(subset)
    needed = subset.var(axis=0, ddof=1).sum() / (tolerance * np.abs(gradients.mean(axis=0)).sum())
    if needed <= n:
        return 2 * size
    wanted = needed * size / n if needed <= size else needed
    return max(size + 1, math.floor(min(2 * size, wanted)))


class _Trace:
    """The training error during each training, and all errors and counts after it."""

    def __init__(
        self, learner: ActiveLearner, model: "tfal.models.ValueNet", rows: Rows, source: Candidates, fit: Iterations
    ) -> None:
        self._learner, self._model, self._data, self._source = learner, model, rows, source
        self.rows: list[Row] = []
        learner.fit_options = {"iterations": fit.iterations, "callback": lambda: self.rows.append(self._training())}

    def _training(self) -> Row:
        rows, values = self._learner.labelled, self._learner.labels[:, 0]
        error = simulation.errors(self._model.predict(self._data.x[rows]), values)["mae"]
        return {"part": "training", "labels": len(rows), "iterations": self._model.iterations, "train_mae": error}

    def round(self, number: int) -> None:
        truth = self._data.y_validation
        mae = simulation.errors(self._model.predict(self._data.x_validation), truth)["mae"]
        counts = {"candidates": self._source.used, "failed_solves": self._source.failed}
        errors = {"mae": mae, "relative_mae": mae / np.abs(truth).mean()}
        self.rows.append(self._training() | {"part": "round", "round": number, **errors, **counts})

    def picks(self, rows: NDArray[np.intp], last: bool) -> None:
        """Record the picked states, before the model is trained on them. The ``last`` round lists each state."""
        x = self._data.x[rows]
        squares = {f"{name}_squared": np.mean(x[:, i] ** 2) for i, name in enumerate(NAMES) if i >= 3}
        norm = np.linalg.norm(self._model.gradient(x), axis=1).mean()
        self.rows.append({"part": "picks", "count": len(rows), "gradient_norm": norm, **squares})
        if last:
            self.rows += [{"part": "state", **dict(zip(NAMES, state.round(3), strict=True))} for state in x]


def train_first_network(rows: Rows, seed: int, start: None, *, model: ModelRecipe, fit: Iterations) -> Result:
    """Solve for the first states of the sequence, and train on them."""
    network, source = model.build(seed), Candidates(rows.x)
    learner = ActiveLearner(network, rows.x, "random", seed)
    while missing := rows.labels - len(learner.labelled):
        states = source.next(missing)
        labels = source[states]
        solved = ~np.isnan(labels[:, 0])
        learner.tell(states[solved], labels[solved])
    trace = _Trace(learner, network, rows, source, fit)
    learner.fit()
    trace.round(0)
    return checkpoint(learner, start, trace.rows)


def learning_curve(
    rows: Rows,
    seed: int,
    start: Result,
    *,
    model: ModelRecipe,
    fit: Iterations,
    choice: SamplerChoice,
    schedule: FixedGrowth | AdaptiveGrowth,
    rounds: int,
    candidates: int,
) -> Result:
    """Each round takes new candidates: ``candidates`` for each label, or one where the choice is random."""
    network, rng = model.build(seed, start), np.random.default_rng(seed)
    sampler = gradient_norm if choice.sampler == "gradient_norm" else choice.own or choice.sampler
    learner = resumed_learner(network, rows, seed, start, sampler, choice.in_units(network.target_scale))
    source = Candidates(rows.x, start.rows[-1]["candidates"], start.rows[-1]["failed_solves"])
    trace = _Trace(learner, network, rows, source, fit)
    done = 0  # The loop at the end counts the finished rounds here, for before_fit to read.

    def batches() -> Iterator[int]:
        for _ in range(rounds):
            size = len(learner.labelled)
            if isinstance(schedule, FixedGrowth):
                yield max(1, math.floor(schedule.factor * size) - size)
            else:
                gradients = network.loss_gradients(rows.x[learner.labelled], learner.labels)
                subset = rng.choice(gradients, max(2, int(size * schedule.subset)), replace=False)
                yield next_size(gradients, subset, schedule.tolerance) - size

    steps = simulation.rounds(
        learner,
        source,
        batches(),
        before_fit=lambda picked: trace.picks(picked, last=done + 1 == rounds),
        among=lambda size: source.next(size * (1 if choice.sampler == "random" else candidates)),
    )
    for done, _ in enumerate(steps):
        if done:
            trace.round(done)
    return checkpoint(learner, start, trace.rows)


def feedback(rows: Rows, seed: int, start: Result, *, model: ModelRecipe, starts: int) -> Result:
    """Steer by the network's gradient from the first validation states: each cost, and the first state's path."""
    network, states = model.build(seed, start), rows.x_validation[:starts]
    times = np.linspace(0, dynamics.HORIZON, 101)
    paths, costs = solver.steer(states, network.gradient, times)
    table = [{"part": "cost", "start": i, "cost": c, "optimal_cost": rows.y_validation[i]} for i, c in enumerate(costs)]
    solution = solver.optimal_path(states[0])
    assert solution, "every validation state has been solved before"
    optimal = solution.sol(times)
    laws = {"learned": (paths[:, 0].T, network.gradient(paths[:, 0]).T), "optimal": (optimal[:6], optimal[6:])}
    for law, (x, costate) in laws.items():
        path = np.vstack([times, x, dynamics.control(costate)]).T.round(5)
        names = ("time", *NAMES, "u1", "u2", "u3")
        table += [{"part": "path", "law": law, **dict(zip(names, point, strict=True))} for point in path]
    return Result(table)
