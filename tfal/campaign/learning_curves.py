"""The error on held-out runs as the labels grow, on a table whose results are all known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tfal import plots, simulation
from tfal._internal.messages import counted
from tfal._internal.rules import Sampler
from tfal.campaign.problem import MIN_LABELS, Problem
from tfal.learner import ActiveLearner

ROUNDS = 6
MIN_SETTINGS = 3 * MIN_LABELS
_DEFAULT_LABELS = 300


class Learning:
    """For one seed, all samplers start from the same runs and the same model."""

    def __init__(self, problem: Problem, labels: int | None, seeds: int) -> None:
        self._problem, self._splits = problem, [split(problem, seed) for seed in range(seeds)]
        self.counts = _label_counts(min(len(pool) for pool, _ in self._splits), labels)
        self.axis_label, self.verdict = _axis_label(problem), verdict

    def curve(self, sampler: str | Sampler, seed: int) -> Iterator[dict[str, float]]:
        """The held-out error after each round."""
        problem, (pool, test), first = self._problem, self._splits[seed], self.counts[0]
        model, answers, truth = problem.new_model(seed), problem.labels[pool], problem.labels[test]
        learner = ActiveLearner(model, problem.inputs.iloc[pool], sampler=sampler, seed=seed)
        learner.tell(np.arange(first), answers[:first])
        for _ in simulation.rounds(learner, answers, np.diff(self.counts).tolist()):
            predicted = model.predict(problem.inputs.iloc[test])
            if problem.classes:
                yield {"accuracy": float(np.mean(np.array(model.classes)[predicted.argmax(axis=1)] == truth))}
            elif len(problem.targets) == 1:
                yield {"rmse": simulation.errors(predicted, truth)["rmse"]}
            else:
                scale = problem.values.std(axis=0)
                yield {"rmse": simulation.errors(predicted / scale, truth / scale)["rmse"]} | {
                    f"rmse_{name}": simulation.errors(predicted[:, i], truth[:, i])["rmse"]
                    for i, name in enumerate(problem.goals.names)
                }


def split(problem: Problem, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The measured rows as a shuffled pool and a held-out quarter. Replicates stay on one side."""
    settings = problem.settings
    distinct = len(np.unique(settings))
    if distinct < MIN_SETTINGS:
        raise ValueError(f"a simulation needs {MIN_SETTINGS} distinct measured rows, and the table has {distinct}")
    if (problem.values == problem.values[0]).all(axis=0).any():
        raise ValueError("a target has the same value in every measured row, so there is nothing to learn")
    rng = np.random.default_rng(seed)
    held_out = rng.permutation(distinct)[settings] < distinct // 4
    return rng.permutation(np.flatnonzero(~held_out)), np.flatnonzero(held_out)


def _label_counts(pool: int, labels: int | None) -> list[int]:
    last = labels or min(max(pool // 2, 2 * MIN_LABELS), _DEFAULT_LABELS)
    if not MIN_LABELS < last <= pool:
        raise ValueError(f"--labels must be from {MIN_LABELS + 1} to {pool}, the rows that are not held out")
    return np.unique(np.linspace(max(MIN_LABELS, last // 10), last, ROUNDS + 1).round().astype(int)).tolist()


def _axis_label(problem: Problem) -> str:
    target = problem.targets[0]
    if problem.classes:
        return f"Held-out accuracy for {target.name} (share of rows)"
    if len(problem.targets) > 1:
        return "Held-out RMSE (standard deviations of each target)"
    return f"Held-out RMSE of {target.name} ({target.unit or 'its own units'})"


def verdict(curves: pd.DataFrame, sampler: str) -> str:
    """The labels that the mean curves need to reach random's least error, and whether the seeds agree."""
    import scipy.stats

    metric = "accuracy" if "accuracy" in curves else "rmse"
    sign, shown = (-1, "accuracy") if metric == "accuracy" else (1, "RMSE")
    ours, random = (
        sign * curves[curves["sampler"] == name].pivot(index="labels", columns="seed", values=metric)
        for name in (sampler, "random")
    )
    goal = random.mean(axis=1).min()
    needed, usual = (np.ceil(simulation.labels_to_reach(c.index, c.mean(axis=1), goal)) for c in (ours, random))
    name, level = plots.name(sampler), f"{shown} {sign * goal:.3g}"
    last, last_random = (sign * curve.iloc[-1].mean() for curve in (ours, random))
    ending = f"With {ours.index[-1]} labels its {shown} was {last:.3g}, against {last_random:.3g}."
    if needed >= usual:
        own = f"it needed {needed:.0f}" if np.isfinite(needed) else f"it did not within {ours.index[-1]}"
        return f"{name} saved no labels: random picks reached {level} with {usual:.0f}, and {own}. {ending}"
    gains = (random - ours).mean().to_numpy()
    clear = len(gains) > 1 and gains.mean() > scipy.stats.t.ppf(0.95, len(gains) - 1) * scipy.stats.sem(gains)
    return (
        f"{name} saved {usual - needed:.0f} of {usual:.0f} labels ({1 - needed / usual:.0%}): "
        f"it reached {level} with {needed:.0f}, where random picks needed {usual:.0f}. "
        f"{ending} It was ahead in {(gains > 0).sum()} of {counted(len(gains), 'seed')}"
        + ("." if clear else "; this may be chance, so try more --seeds.")
    )
