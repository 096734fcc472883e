"""The default classifier: the mean of a dropout network and extra trees."""

import math
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import scipy.optimize
from numpy.typing import ArrayLike, NDArray
from sklearn.ensemble import ExtraTreesClassifier

from tfal._internal.checks import class_names, class_numbers, draw_generator
from tfal._internal.messages import several
from tfal.models.dense.dropout import DropoutClassifier
from tfal.models.scaling import Array
from tfal.models.table_model import TableModel

_TREES, _GROUPS, _MOST_NUMBERS_PER_TREE = 100, 10, 200_000
_NETWORK_SHARE = 0.35
_FOLDS, _ENOUGH_HELD_OUT = 4, 200
_SMOOTHING = 1e-3
"""This much probability is spread evenly over the classes."""


class BlendClassifier(TableModel[ExtraTreesClassifier]):
    """A weighted mean of the probabilities of a dropout network and of extra trees, calibrated on held-out labels.

    Inputs are as for ``Blend``, and labels are ``[points]``. Predictions are probabilities ``[points, classes]``.

    Args:
        classes: the number of classes, for labels 0, 1, ..., or the list of their names. A class need not
            have a label yet.
        as_given: columns of numbers that are neither drawn in nor taken by their logarithm.
    """

    task = "classification"

    def __init__(self, classes: int | Sequence[Any], seed: int = 0, *, as_given: Collection[str] = ()) -> None:
        super().__init__(seed, as_given=several(as_given), classes=class_names(classes))

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of the probabilities."""
        return list(self._config["classes"])

    @property
    def target_scale(self) -> Array:
        """Ones, since probabilities have no unit."""
        return np.ones(len(self.classes))

    def coordinates(self, x: Any) -> Array:
        """The rows as the points ``[points, inputs]`` between which ``herding`` measures distances."""
        return self._inputs(x)

    def _mean(self, inputs: Array) -> Array:
        by_trees = self._votes(self._fitted, inputs)
        mean = _NETWORK_SHARE * self._network().predict(self._for_network(inputs)) + (1 - _NETWORK_SHARE) * by_trees
        return _sharpened(mean, self._state["exponent"])

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """``[n_draws, points, classes]``: each is a dropout mask together with a tenth of the trees."""
        (count, rng), forest, inputs = draw_generator(n_draws, seed), self._fitted, self._inputs(x)
        draws, groups = (
            self._network().draws(self._for_network(inputs), count, seed=seed),
            rng.permutation(count) % _GROUPS,
        )
        draws *= _NETWORK_SHARE
        for group in np.unique(groups):
            draws[groups == group] += (1 - _NETWORK_SHARE) * self._votes(forest, inputs, slice(group, None, _GROUPS))
        for draw in draws:
            draw[:] = _sharpened(draw, self._state["exponent"])
        return draws

    def _votes(self, forest: ExtraTreesClassifier, inputs: Array, some: slice = slice(None)) -> Array:
        votes, rows = np.zeros((len(inputs), len(self.classes))), np.ascontiguousarray(inputs, np.float32)
        trees = forest.estimators_[some]
        votes[:, forest.classes_] = sum(tree.predict_proba(rows, check_input=False) for tree in trees)
        return votes / len(trees)

    def _labels(self, y: ArrayLike) -> NDArray[np.intp]:
        return class_numbers(y, self.classes)

    def _new_network(self) -> DropoutClassifier:
        steps = max(1000, round(100 * len(self._trained("x")) ** 0.5))
        options: dict[str, Any] = {"learning_rate": 3e-3, "decay": True, "steps": steps, "standardise": False}
        return DropoutClassifier(len(self.classes), seed=self._config["seed"], **options)

    def _network(self) -> DropoutClassifier:
        return self._restored(self._new_network())

    def _rebuild(self) -> ExtraTreesClassifier:
        return self._forest(_TREES, slice(None))

    def _forest(self, count: int, rows: slice | NDArray[np.bool_]) -> ExtraTreesClassifier:
        x, y = self._state["x"][rows], self._state["y"][rows]
        leaf = math.ceil(len(y) * len(self.classes) / _MOST_NUMBERS_PER_TREE)
        forest = ExtraTreesClassifier(count, min_samples_leaf=leaf, random_state=self._config["seed"] % 2**32)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # A few labels often have many classes.
            return forest.fit(x, y)

    def _train(self) -> None:
        self._state["exponent"] = np.array(self._calibrating_exponent())
        self._store_network(self._new_network().fit(self._state["x"], self._state["y"]))

    def _calibrating_exponent(self) -> float:
        """The power of the probabilities with the least Brier score on held-out rows, pulled towards one.

        Small forests stand in for the whole blend here, which saves training the network for each fold.
        """
        x, y, setting = self._state["x"], self._state["y"], self._settings()[1]
        # The settings are dealt to the folds class by class, and replicates stay together.
        classes = y[np.unique(setting, return_index=True)[1]]
        folds = (np.argsort(np.argsort(classes, kind="stable")) % _FOLDS)[setting]
        votes, truth = np.empty((0, len(self.classes))), np.empty(0, np.intp)
        for held_out in (folds == fold for fold in np.unique(folds)):
            if len(truth) < _ENOUGH_HELD_OUT and not held_out.all():
                forest = self._forest(_TREES // _FOLDS, ~held_out)
                votes, truth = np.vstack([votes, self._votes(forest, x[held_out])]), np.r_[truth, y[held_out]]

        def loss(logarithm: float) -> float:
            errors = _sharpened(votes, math.exp(logarithm)) - np.eye(len(self.classes))[truth]
            return np.sum(errors**2) + logarithm**2

        return math.exp(scipy.optimize.minimize_scalar(loss, bounds=(-2, 2)).x)


def _sharpened(probabilities: Array, exponent: Any) -> Array:
    """Raised to a power and scaled to sum to one. No class is ever ruled out altogether."""
    powers = (probabilities + _SMOOTHING / probabilities.shape[1]) ** exponent
    return powers / powers.sum(axis=1, keepdims=True)
