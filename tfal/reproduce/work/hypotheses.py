"""The poster's stylised example, in which the posterior is exact: all thresholds that fit the labels."""

import itertools
from typing import Any

import numpy as np

from tfal import simulation
from tfal.datasets.split import Array
from tfal.learner import ActiveLearner
from tfal.reproduce.store import Result
from tfal.reproduce.work.task import Task


class VersionSpace:
    """Its draws are all pairs of the remaining hypotheses, so each hypothesis appears equally often."""

    task = "classification"
    target_scale = 1.0

    def __init__(self, thresholds: Array) -> None:
        self.left = thresholds

    def fit(self, x: Array, y: Any) -> None:
        self.left = self.left[((x > self.left[:, None]) == y).all(axis=1)]

    def predict(self, x: Array) -> Array:
        return np.eye(2)[(x > self.left[:, None]).astype(int)].mean(axis=0)

    def draws(self, x: Array, n_draws: int, *, seed: int = 0) -> Any:
        paired = self.left[np.concatenate(np.triu_indices(len(self.left), 1))]
        return np.eye(2, dtype=np.float32)[(x > paired[:, None]).astype(np.int8)]


def queries(task: Task) -> Result:
    """For each true hypothesis, the queries until all that remain lie within σ, and until the sampler has no more.

    BALanCe has none left as soon as they do; the others go on until one hypothesis remains.
    """
    name, sigma, thresholds = task["sampler"], task["sigma"], task.more["thresholds"]
    options = {"tau": sigma, "reference": task.x_validation} if name == "balance" else None
    rows = []
    for truth, threshold in enumerate(thresholds, 1):
        model, y = VersionSpace(thresholds), (task.x > threshold).astype(int)
        learner = ActiveLearner(model, task.x, name, task.seed + truth, sampler_options=options)
        learner.tell([0], y[:1])
        widths = []
        for _ in simulation.rounds(learner, y, itertools.repeat(1)):
            widths.append(np.ptp(model.left))
            if widths[-1] <= (sigma if name == "balance" else 0):
                break
        rows.append({"truth": truth, "to_sigma": sum(int(w > sigma) for w in widths), "to_end": len(widths) - 1})
    return Result(rows)
