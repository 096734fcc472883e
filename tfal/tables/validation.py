"""How good the default model is on this table, and how far to trust it, both from cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.stats
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from tfal.tables.problem import Problem

FOLDS = 5
_DRAWS = 100
_CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Validation:
    """Each array has one entry for each target. Errors are RMSEs, or the share of wrong classes."""

    folds: int
    error: np.ndarray
    baseline: np.ndarray  # the error of the training folds' mean, or of the commonest class
    factor: np.ndarray  # regression only: see ``standard_deviation``

    def standard_deviation(self, model: Any, x: np.ndarray, seed: int) -> np.ndarray:
        """The spread of a new measurement about the prediction, [rows, targets]: factor · √(v(x) + error²).

        v is the variance of the model's draws. A network fits its few labels too well to know their noise, so
        the cross-validated error takes the place of its own estimate. The factor gives the held-out residuals
        unit mean square, times t / z at 95%, since n residuals only estimate that scale. Hence the prediction
        ± 1.645 standard deviations is a 90% interval.
        """
        return self.factor * np.sqrt(_variance(model, x, seed) + self.error**2)


def cross_validate(problem: Problem, seed: int) -> Validation:
    """Replicates share a fold, since a model that has seen one would find the others too easy."""
    x, targets, measured = problem.x, problem.targets, problem.measured
    y = targets.values[measured]
    settings = problem.settings
    folds = GroupKFold(min(FOLDS, settings.max() + 1), shuffle=True, random_state=seed)
    predicted, constant, variance = np.zeros((3, *y.shape))
    splits = list(folds.split(measured, groups=settings))
    for train, test in tqdm(splits, desc="Cross-validating", unit="fold", leave=False, disable=None):
        model, labels = targets.new_model(seed), targets.labels(measured[train])
        model.adapt(x[problem.active])
        model.fit(x[measured[train]], labels)
        prediction = model.predict(x[measured[test]]).reshape(len(test), -1)
        if targets.classes is None:
            predicted[test], constant[test] = prediction, labels.mean(axis=0)
            variance[test] = _variance(model, x[measured[test]], seed)
        else:
            predicted[test, 0] = prediction.argmax(axis=1)
    if targets.classes is not None:
        # Over all labels: a fold's own commonest class tends to be the one that it did not hold out.
        constant[:] = np.bincount(targets.labels(measured)).argmax()
        return Validation(len(splits), (predicted != y).mean(axis=0), (constant != y).mean(axis=0), np.ones(1))
    squares = (predicted - y) ** 2
    mean_square = squares.mean(axis=0)
    scaled = np.divide(squares, variance + mean_square, out=np.zeros_like(y), where=squares > 0)
    student = scipy.stats.t.ppf(0.95, settings.max()) / scipy.stats.norm.ppf(0.95)
    baseline = np.sqrt(((constant - y) ** 2).mean(axis=0))
    return Validation(len(splits), np.sqrt(mean_square), baseline, student * np.sqrt(scaled.mean(axis=0)))


def _variance(model: Any, x: np.ndarray, seed: int) -> np.ndarray:
    chunks = (x[start : start + _CHUNK_ROWS] for start in range(0, len(x), _CHUNK_ROWS))
    return np.concatenate([model.draws(rows, _DRAWS, seed=seed).var(axis=0, ddof=1) for rows in chunks]).reshape(
        len(x), -1
    )
