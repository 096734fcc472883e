"""The base of the models that take tables, and that are trained afresh on all labels in each ``fit``."""

import copy
import json
from collections.abc import Mapping
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfal._internal.checks import regression_labels, whole_number
from tfal.models.base import StatefulModel
from tfal.models.inputs.columns import Declared
from tfal.models.inputs.encoding import Encoding, titles
from tfal.models.scaling import Array, spread_of

Fitted = TypeVar("Fitted")
Network = TypeVar("Network", bound=StatefulModel)
_NETWORK = "network/"
_SET_BEFORE_FIT = {"declared", "pool_encoding"}


class TableModel(StatefulModel, Generic[Fitted]):
    """The state holds the encoding, the labelled rows and what was fitted to them, which may include a network.

    Whatever follows from those, such as a matrix's factor or a forest, is rebuilt when the state is set.
    """

    task = "regression"

    def __init__(self, seed: int, **config: Any) -> None:
        super().__init__(seed=whole_number("seed", seed, 0), **config)
        self._rebuilt: tuple[object, Fitted] | None = None

    def _train(self) -> None:
        """Fit everything to the rows in the state."""
        raise NotImplementedError

    def _rebuild(self) -> Fitted:
        """The trained model, from the state alone."""
        raise NotImplementedError

    def _mean(self, inputs: Array) -> Array:
        """The prediction at encoded rows."""
        raise NotImplementedError

    def _mean_and_variance(self, inputs: Array) -> tuple[Array, Array]:
        """The same, with the variance of a new measurement."""
        raise NotImplementedError

    def declare(self, columns: Mapping[str, Declared]) -> None:
        """Take some columns of numbers as the user has stated them. It applies from the next ``adapt`` on."""
        self._state["declared"] = np.array(json.dumps(columns))

    def adapt(self, x: Any) -> None:
        """Learn the columns' types, levels and reach from the pool. It applies from the next ``fit`` on."""
        if "x" in self._state:
            self._inputs(x, "x_pool")
        self._state["pool_encoding"] = np.array(self._measure(x, "x_pool").to_json())

    def check_labels(self, y: ArrayLike) -> None:
        """Raise ValueError for labels that the model cannot train on."""
        self._labels(y)

    def fit(self, x: Any, y: ArrayLike) -> Self:
        """Train afresh on all labelled rows. If that fails or is interrupted, the model stays as it was."""
        with self._all_or_nothing():
            self._state = {name: value for name, value in self._state.items() if name in _SET_BEFORE_FIT}
            self._store_rows(x, y)
            self._train()
        return self

    def predict(self, x: Any, return_std: bool = False) -> Any:
        """The prediction, ``[points]`` or ``[points, outputs]``; for classes the probabilities ``[points, classes]``.

        With ``return_std``, also the standard deviation of a new measurement, which includes the noise. It grows by
        the labels' own deviation where a row has a level, a gap or a far-out value that no label has.
        """
        if not return_std:
            return self._mean(self._inputs(x))
        if self.task != "regression":
            raise ValueError("return_std is for regression: a classifier's probabilities already say how sure it is")
        mean, variance = self._mean_and_variance(self._inputs(x))
        # Whatever no label has tried may change the target by as much as all that was tried.
        unknown = np.multiply.outer(self.encoding.unknown(x).max(axis=1), self.target_scale)
        factor, floor = self._state.get("calibration", (1, 0))
        return mean, np.sqrt(factor**2 * (variance + floor**2) + unknown**2)

    def calibrate(self, factor: ArrayLike, floor: ArrayLike) -> None:
        """Until a new fit, ``predict`` gives factor · √(std² + floor²) as the deviation. Each output has its own."""
        self._state["calibration"] = np.reshape([factor, floor], (2, *self._trained("y").shape[1:])).astype(float)

    def without_pool(self) -> Self:
        """A copy that predicts the same, and holds no name of a level that only unlabelled rows have."""
        model = copy.copy(self)
        model._state = {name: value for name, value in self._state.items() if name != "pool_encoding"}
        model._state["encoding"] = np.array(self.encoding.without_untried_names().to_json())
        return model

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` of a model of the same class returned."""
        name = type(self).__name__
        if set(state) - _SET_BEFORE_FIT and str(state.get("kind")) != name:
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

    def _measure(self, x: Any, name: str) -> Encoding:
        """The encoding that suits these rows."""
        return Encoding.of(x, name, declared=self._declared(x, name))

    def _declared(self, x: Any, name: str) -> dict[str, Declared]:
        as_given = self._config.get("as_given", ())
        if unknown := [column for column in as_given if column not in titles(x, name)]:
            raise ValueError(f"as_given names the column {unknown[0]!r}, which {name} does not have")
        stated = json.loads(str(self._state.get("declared", "{}")))
        return dict.fromkeys(as_given, Declared()) | {column: Declared(*values) for column, values in stated.items()}

    def _inputs(self, x: Any, name: str = "x") -> Array:
        return self.encoding.apply(x, name)

    def _for_network(self, inputs: Array) -> Array:
        """Without the inputs that no label has varied, since a network's weights for those are still random."""
        return np.where(self.encoding.tried, inputs, self._state["x"][0])

    def _labels(self, y: ArrayLike) -> NDArray[Any]:
        return regression_labels(y)

    def _store_rows(self, x: Any, y: ArrayLike) -> None:
        """Put the labelled rows into the state, sorted, so that their order has no bearing on the model."""
        labels, adapted = self._labels(y), self._state.get("pool_encoding")
        pool = self._measure(x, "x") if adapted is None else Encoding.from_json(str(adapted))
        self._state["encoding"] = np.array(pool.fitted_to(x, self._declared(x, "x")).to_json())
        inputs = self._inputs(x)
        if len(inputs) != len(labels) or not len(labels):
            raise ValueError(f"x has {len(inputs)} rows and y has {len(labels)}; both need the same, at least one")
        order = np.lexsort(np.c_[inputs, labels].T)
        self._state |= {"kind": np.array(type(self).__name__), "x": inputs[order], "y": labels[order]}

    def _store_network(self, network: StatefulModel) -> None:
        self._state |= {_NETWORK + name: value for name, value in network.get_state().items()}

    def _restored(self, network: Network) -> Network:
        """This new network, with the weights that the state holds."""
        stored = [name for name in self._state if name.startswith(_NETWORK)]
        network.set_state({name.removeprefix(_NETWORK): self._state[name] for name in stored})
        return network

    def _settings(self) -> tuple[Array, NDArray[np.intp]]:
        """The settings, which are the distinct labelled rows, in a seeded random order, and each label's setting."""
        distinct, setting = np.unique(self._trained("x"), axis=0, return_inverse=True)
        order = np.random.default_rng(self._config["seed"]).permutation(len(distinct))
        return distinct[order], np.argsort(order)[setting]

    def _label_columns(self) -> Array:
        """``[outputs, labels]``"""
        return self._state["y"].reshape(len(self._state["y"]), -1).T

    def _shaped(self, outputs: list[Array]) -> Array:
        """One array for each output, joined along a last axis if the labels had one."""
        return np.stack(outputs, axis=-1) if self._state["y"].ndim > 1 else outputs[0]
