"""Any model on a table: its columns are encoded as those of the default models are."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from tfal._internal.checks import class_names, class_numbers
from tfal.models.adapters.sklearn_models import wrapped
from tfal.models.base import variance_of_draws
from tfal.models.dense.bnn import BNN
from tfal.models.dense.dropout import DropoutClassifier, DropoutNet
from tfal.models.dense.model import DenseModel
from tfal.models.dense.ncp import NCP
from tfal.models.scaling import Array
from tfal.models.table_model import TableModel

_NETWORKS = {"bnn": BNN, "ncp": NCP, "dropout": DropoutNet}
_LEAST_NOISE = 1e-3
"""As a share of the labels' deviation. It keeps an interval open where a model fits its labels exactly."""


class Encoded(TableModel[Any]):
    """A model on rows of numbers, made to take a DataFrame with text and gaps. Each ``fit`` trains a new copy of it.

    Args:
        model: ``"bnn"``, ``"ncp"`` or ``"dropout"`` for one of the thesis's networks. Or an untrained model or
            scikit-learn estimator, which a saved file cannot hold. A classifier gets the classes' numbers as labels.
        classes: for classification, their number or their names.
    """

    def __init__(self, model: Any = "bnn", seed: int = 0, *, classes: int | Sequence[Any] | None = None) -> None:
        super().__init__(seed, model=model, classes=None if classes is None else class_names(classes))
        self.task = "regression" if classes is None else "classification"
        if isinstance(model, str) and model not in _NETWORKS:
            raise ValueError(f"there is no network {model!r}; choose from {', '.join(_NETWORKS)}")
        if (task := self._untrained().task) != self.task:
            raise ValueError(f"the model {model!r} is for {task}, not for {self.task}")

    @property
    def classes(self) -> list[Any]:
        """A classifier's classes, in the order of the probabilities."""
        return list(self._config["classes"] or ())

    def coordinates(self, x: Any) -> Array:
        """The rows as the points ``[points, inputs]`` between which ``herding`` measures distances."""
        return self._inputs(x)

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """The model's joint draws. One seed gives the same functions on any ``x``."""
        return self._with_all_classes(self._fitted.draws(self._for_network(self._inputs(x)), n_draws, seed=seed))

    def noise_variance(self, x: Any) -> Array:
        """The variance of the observation noise. For a model that does not state it, this is the training error."""
        return self._noise(self._for_network(self._inputs(x)))

    def _untrained(self) -> Any:
        model, seed = self._config["model"], self._config["seed"]
        if model == "dropout" and self.classes:
            return DropoutClassifier(len(self.classes), seed=seed)
        if isinstance(model, str):
            return _NETWORKS[model](seed=seed)
        return wrapped(model, seed) if isinstance(model, BaseEstimator) else copy.deepcopy(model)

    def _labels(self, y: ArrayLike) -> NDArray[Any]:
        return class_numbers(y, self.classes) if self.classes else super()._labels(y)

    def _train(self) -> None:
        model = self._untrained()
        try:
            model.fit(self._state["x"], self._state["y"])
        except ValueError as error:
            error.add_note("The model was given an array of numbers: tfal has already encoded the table's columns.")
            raise
        if isinstance(model, DenseModel):
            self._store_network(model)
        self._rebuilt = self._state["x"], model

    def _rebuild(self) -> Any:
        if not isinstance(model := self._untrained(), DenseModel):
            self._train()
            return self._fitted
        return self._restored(model)

    def _mean(self, inputs: Array) -> Array:
        return self._with_all_classes(self._fitted.predict(self._for_network(inputs)))

    def _mean_and_variance(self, inputs: Array) -> tuple[Array, Array]:
        inputs = self._for_network(inputs)
        return self._mean(inputs), variance_of_draws(self._fitted, inputs) + self._noise(inputs)

    def _noise(self, inputs: Array) -> Array:
        if isinstance(self._fitted, BNN):
            return self._fitted.noise_variance(inputs)
        error = np.mean((self._mean(self._state["x"]) - self._state["y"]) ** 2, axis=0)
        return np.broadcast_to(error + (_LEAST_NOISE * self.target_scale) ** 2, (len(inputs), *error.shape))

    def _with_all_classes(self, values: Array) -> Array:
        """scikit-learn gives probabilities only for the classes that it was trained on."""
        if not self.classes or values.shape[-1] == len(self.classes):
            return values
        return values @ np.eye(len(self.classes))[np.unique(self._state["y"])]
