"""The base of the models that take tables, and that are trained afresh on all labels in each ``fit``."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfal._internal.checks import regression_labels, whole_number
from tfal.models.base import StatefulModel
from tfal.models.inputs.encoding import Encoding
from tfal.models.scaling import Array, spread_of

Fitted = TypeVar("Fitted")


class TableModel(StatefulModel, Generic[Fitted]):
    """The state holds the encoding, the labelled rows and what was fitted to them.

    Whatever follows from those, such as a matrix's factor or a forest, is rebuilt when the state is set.
    """

    task: ClassVar[str] = "regression"

    def __init__(self, seed: int, **config: Any) -> None:
        super().__init__(seed=whole_number("seed", seed, 0), **config)
        self._rebuilt: tuple[object, Fitted] | None = None

    def _measure(self, x: Any, name: str) -> Encoding:
        """The encoding that suits these rows."""
        raise NotImplementedError

    def _rebuild(self) -> Fitted:
        """The trained model, from the state alone."""
        raise NotImplementedError

    def adapt(self, x: Any) -> None:
        """Take the inputs' encoding from all rows, usually the pool. It applies from the next ``fit`` on."""
        if "x" in self._state:
            self._inputs(x, "x_pool")
        self._state["pool_encoding"] = np.array(self._measure(x, "x_pool").to_json())

    def check_labels(self, y: ArrayLike) -> None:
        """Raise ValueError for labels that the model cannot train on."""
        self._labels(y)

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` of a model of the same class returned."""
        name = type(self).__name__
        if set(state) - {"pool_encoding"} and str(state.get("kind")) != name:
            raise ValueError(f"the state belongs to another kind of model than {name}")
        super().set_state(state)

    @property
    def target_scale(self) -> float | Array:
        """The labels' standard deviation: a number, or ``[outputs]``."""
        return spread_of(self._trained("y"))

    @property
    def encoding(self) -> Encoding:
        """How the trained model turns columns into inputs."""
        return Encoding.from_json(str(self._trained("encoding")))

    @property
    def _fitted(self) -> Fitted:
        rows = self._trained("x")  # Each fit and each set_state stores a new array here.
        if self._rebuilt is None or self._rebuilt[0] is not rows:
            self._rebuilt = rows, self._rebuild()
        return self._rebuilt[1]

    def _inputs(self, x: Any, name: str = "x") -> Array:
        return self.encoding.apply(x, name)

    def _labels(self, y: ArrayLike) -> NDArray[Any]:
        return regression_labels(y)

    def _store_rows(self, x: Any, y: ArrayLike, *, add: bool = False) -> None:
        """Put the labelled rows into the state, sorted, so that their order has no bearing on the model."""
        labels = self._labels(y)
        if not add:
            adapted = self._state.get("pool_encoding")
            self._state["encoding"] = np.array(self._measure(x, "x").to_json()) if adapted is None else adapted
        inputs = self._inputs(x)
        if len(inputs) != len(labels) or not len(labels):
            raise ValueError(f"x has {len(inputs)} rows and y has {len(labels)}; both need the same, at least one")
        if add:
            inputs, labels = np.vstack([self._state["x"], inputs]), np.concatenate([self._state["y"], labels])
        order = np.lexsort(np.c_[inputs, labels].T)
        self._state |= {"kind": np.array(type(self).__name__), "x": inputs[order], "y": labels[order]}

    def _settings(self) -> tuple[Array, NDArray[np.intp]]:
        """The settings, which are the distinct labelled rows, in a seeded random order, and each label's setting."""
        distinct, setting = np.unique(self._state["x"], axis=0, return_inverse=True)
        order = np.random.default_rng(self._config["seed"]).permutation(len(distinct))
        return distinct[order], np.argsort(order)[setting.ravel()]

    def _label_columns(self) -> Array:
        """``[outputs, labels]``"""
        return self._state["y"].reshape(len(self._state["y"]), -1).T

    def _shaped(self, outputs: list[Array]) -> Array:
        """One array for each output, joined along a last axis if the labels had one."""
        return np.stack(outputs, axis=-1) if self._state["y"].ndim > 1 else outputs[0]
