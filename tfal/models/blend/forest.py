"""Extremely randomised trees (Geurts et al., 2006) for the default regressor.

They are scikit-learn's, grown one by one: with a few dozen rows, its forest spends most of its time on checks.
"""

import math

import numpy as np
import sklearn
from sklearn.tree import ExtraTreeRegressor

from tfal.models.scaling import Array, Scaling

_MOST_LEAVES = 50_000


class Forest:
    """``count`` trees, trained on ``x`` and on ``y`` ``[rows, outputs]``."""

    def __init__(self, x: Array, y: Array, count: int, seed: int) -> None:
        self._scaling = Scaling.of(y)
        # Rounding the standardised labels keeps the splits the same in any unit.
        labels = ((y - self._scaling.shift) / self._scaling.scale * 2**20).round() / 2**20
        rows, rng = np.asfortranarray(x, np.float32), np.random.RandomState(seed % 2**32)
        options = {"min_samples_leaf": math.ceil(len(y) / _MOST_LEAVES), "random_state": rng}
        with sklearn.config_context(skip_parameter_validation=True):
            self._trees = [ExtraTreeRegressor(**options).fit(rows, labels, check_input=False) for _ in range(count)]

    def predict(self, x: Array) -> Array:
        """``[points, outputs]``"""
        rows = np.ascontiguousarray(x, np.float32)
        # The processor predicts a tree's branches far better when similar rows follow each other.
        order = np.argsort(self._trees[0].apply(rows, check_input=False))
        rows, mean = rows[order], np.empty((len(x), len(self._scaling.scale)))
        total = sum(tree.predict(rows, check_input=False) for tree in self._trees)
        mean[order] = np.reshape(total / len(self._trees), mean.shape)
        return mean * self._scaling.scale + self._scaling.shift
