"""The base of the models on rows of numbers: scaling, training and evaluation in chunks."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import (
    check_feature_shape,
    finite_array,
    layer_widths,
    positive,
    regression_labels,
    whole_number,
)
from tfal._internal.rows import column_names
from tfal._internal.tensorflow import tf
from tfal.models.base import Floats, StatefulModel, flat, refuse_divergence, variance_of_draws
from tfal.models.dense.training import CompiledTrainer, DenseNetwork, Evaluation, Tensors, Weights
from tfal.models.padding import padded_chunks
from tfal.models.protocol import KnowsNoise
from tfal.models.scaling import Array, Scaling, refined

_DIVERGED_GROWTH = 20
_CHUNK_NUMBERS = 2**20


def _mean(network: DenseNetwork, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    return network(x)[None]


def drawn_functions(network: DenseNetwork, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    return network.functions(x, noise)


class DenseModel(StatefulModel):
    """A network on rows of numbers. Inputs and results are in the caller's units.

    Args:
        hidden: the widths of the hidden layers.
        decay: whether the learning rate falls linearly to zero within each ``fit``.
        steps: the length of a ``fit`` that is given no ``epochs``.
        standardise: whether to standardise inputs and target; turn it off for data that already is.
    """

    task: ClassVar[str] = "regression"

    def __init__(
        self,
        hidden: Sequence[int],
        seed: int,
        learning_rate: float,
        decay: bool,
        steps: int,
        standardise: bool,
        **options: Any,
    ) -> None:
        super().__init__(
            hidden=layer_widths(hidden),
            seed=whole_number("seed", seed, 0),
            learning_rate=positive("learning_rate", learning_rate),
            decay=bool(decay),
            steps=whole_number("steps", steps, 1),
            standardise=bool(standardise),
            **options,
        )
        self._state = {"fits": np.array(0), "vector_target": np.array(False), "columns": np.array([], str)}

    def _network_options(self) -> tuple[type[DenseNetwork], dict[str, object]]:
        """The class of the network, and its keyword arguments."""
        raise NotImplementedError

    def adapt(self, x: ArrayLike) -> None:
        """Fix the inputs' scaling from ``[points, features]``, usually the pool. A trained model keeps its own."""
        rows = self._rows(x, "x_pool")
        if not self._weights:
            self._rescale("inputs", rows, afresh=True)
            self._state["columns"] = np.array(column_names(x), str)

    def check_labels(self, y: ArrayLike) -> None:
        """Raise ValueError for labels that the model cannot train on."""
        self._encode(y)

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        epochs: int | None = None,
        batch_size: int = 16,
        *,
        total_labels: int | None = None,
        callback: Callable[[int], None] | None = None,
        callback_every: int = 1,
    ) -> Self:
        """Continue training from the present weights, with a fresh Adam.

        Args:
            x: ``[points, features]``.
            y: ``[points]`` or ``[points, outputs]``.
            epochs: by default as many as make the model's ``steps``, whatever the number of labels.
            total_labels: the n that divides the KL term, where ``x`` is only a part of the labelled set.
            callback: called with the epochs done so far, every ``callback_every`` epochs and at the end.
                It may use the model, and does not change the result.

        If training fails or is interrupted, the model stays as it was before the call.
        """
        rows, labels = self._rows(x), self._encode(y)
        if len(rows) != len(labels) or not len(rows):
            raise ValueError(f"x has {len(rows)} rows and y has {len(labels)}; both need the same, at least one")
        batch_size = whole_number("batch_size", batch_size, 1)
        if epochs is None:
            epochs = math.ceil(self._config["steps"] / math.ceil(len(rows) / batch_size))
        epochs = whole_number("epochs", epochs, 0)
        every = whole_number("callback_every", callback_every, 1) if callback else max(epochs, 1)
        stops = [*range(every, epochs, every), epochs]
        total = len(rows) if total_labels is None else whole_number("total_labels", total_labels, len(rows))

        with self._all_or_nothing():
            targets = self._prepare(rows, labels)
            if not self._state["columns"].size:
                self._state["columns"] = np.array(column_names(x), str)
            limit = _DIVERGED_GROWTH * max(self._error(rows, targets), 1.0)
            remedy = f"lower learning_rate (now {self._config['learning_rate']:g}) or look for extreme values"
            stages = self._trainer().train(
                self._weights,
                self._scaling("inputs").apply(rows),
                targets,
                stages=np.diff([0, *stops]).tolist(),
                batch_size=batch_size,
                learning_rate=self._config["learning_rate"],
                decay=self._config["decay"],
                labels=total,
                seed=(self._config["seed"], 1, int(self._state["fits"])),
            )
            self._state["total_labels"] = np.array(total)
            for done, weights in zip(stops, stages, strict=True):
                self._weights = weights
                refuse_divergence(flat(weights), self._error(rows, targets), remedy, limit=limit)
                if callback:
                    callback(done)
            self._state["fits"] = self._state["fits"] + 1
            if self.task == "regression" and not isinstance(self, KnowsNoise):
                self._state["training_variance"] = np.square(self._error(rows, targets) * np.array(self.target_scale))
        return self

    def predict(self, x: ArrayLike, return_std: bool = False) -> Any:
        """The prediction at the mean weights and without dropout, ``[points]`` or ``[points, outputs]``.

        With ``return_std``, also the standard deviation of a new measurement: that of the draws together with the
        noise. A model without ``noise_variance`` takes its training error as the noise. Unlike that of
        ``tfal.defaults.model()``, this standard deviation is not calibrated on held-out labels.
        """
        mean = self._in_units(self._evaluate(x, _mean))[0]
        if not return_std:
            return mean
        if self.task != "regression":
            raise ValueError("return_std is for regression: a classifier's probabilities already say how sure it is")
        noise = self.noise_variance(x) if isinstance(self, KnowsNoise) else self._state.get("training_variance", 0)
        return mean, np.sqrt(variance_of_draws(self, self._rows(x)) + noise)

    def draws(self, x: ArrayLike, n_draws: int = 100, *, seed: int = 0) -> Array:
        """Joint draws ``[n_draws, points]`` or ``[n_draws, points, outputs]``, without observation noise.

        One seed gives the same functions on any ``x``.
        """
        count, seed = whole_number("n_draws", n_draws, 1), whole_number("seed", seed, 0)
        return self._in_units(self._evaluate(x, drawn_functions, self._trainer().sample_functions(count, seed)))

    @property
    def target_scale(self) -> float | Array:
        """The standard deviation that the target was standardised with: a number, or ``[outputs]``."""
        scale = self._scaling("targets").scale
        return scale.copy() if self._state["vector_target"] else float(scale[0])

    @property
    def network(self) -> DenseNetwork:
        """A copy of the network that ``fit`` trains, from ``[points, features]`` to ``[points, outputs]``.

        It works in standardised units and has no randomness of its own: a plain call gives the mean prediction.
        """
        kind, options = self._network_options()
        network = kind.built_for(*self._sizes(), **options)
        network.set_weights(self._weights)
        return network

    @property
    def _weights(self) -> Weights:
        count = sum(name.startswith("weight_") for name in self._state)
        return [self._state[f"weight_{i}"] for i in range(count)]

    @_weights.setter
    def _weights(self, weights: Weights) -> None:
        self._state |= {f"weight_{i}": weight for i, weight in enumerate(weights)}

    def _weights_fit_network(self) -> bool:
        shapes = [weight.shape for weight in self._weights]
        return not shapes or shapes == [tuple(variable.shape) for variable in self._trainer().network.weights]

    def _sizes(self) -> tuple[int, int, tuple[int, ...]]:
        """The numbers of inputs and of outputs, and the hidden layers' widths."""
        return len(self._trained("inputs_scale")), len(self._trained("targets_scale")), self._config["hidden"]

    def _trainer(self) -> CompiledTrainer:
        kind, options = self._network_options()
        return CompiledTrainer.of(kind.built_for, *self._sizes(), **options)

    def _encode(self, y: ArrayLike) -> Array:
        return regression_labels(y)

    def _prepare(self, rows: Array, labels: Array) -> Floats:
        """Settle the scaling and, in the first fit, the weights; return the standardised targets."""
        columns = labels.reshape(len(labels), -1)
        if "targets_scale" in self._state and (outputs := len(self._state["targets_scale"])) != columns.shape[1]:
            raise ValueError(f"y has {columns.shape[1]} outputs, but the model has {outputs}")
        self._rescale("inputs", rows)
        self._rescale("targets", columns)
        self._state["vector_target"] = np.array(labels.ndim == 2)
        if not self._weights:
            self._weights = self._trainer().initial_weights(np.random.default_rng((self._config["seed"], 0)))
        return self._scaling("targets").apply(columns)

    def _scaling(self, side: str) -> Scaling:
        """The scaling of the ``"inputs"`` or of the ``"targets"``."""
        shift, scale, rows = (self._trained(f"{side}_{part}") for part in ("shift", "scale", "rows"))
        return Scaling(shift, scale, int(rows))

    def _rescale(self, side: str, values: Array, *, afresh: bool = False) -> None:
        if self._config["standardise"] and (side == "inputs" or self.task == "regression"):
            earlier = self._scaling(side) if f"{side}_rows" in self._state and not afresh else None
            scaling = refined(earlier, values)
        else:
            scaling = Scaling.identity(values.shape[1])
        self._state |= {f"{side}_{part}": np.array(value) for part, value in vars(scaling).items()}

    def _error(self, rows: Array, targets: Floats) -> float:
        """Standardised RMSE on up to 2,000 training rows."""
        some = slice(None, None, math.ceil(len(rows) / 2000))
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.sqrt(np.mean((self._evaluate(rows[some], _mean)[0] - targets[some]) ** 2)))

    def _rows(self, x: ArrayLike, name: str = "x") -> Array:
        rows = finite_array(name, x)
        check_feature_shape(name, rows.shape)
        if "inputs_scale" in self._state and (features := len(self._state["inputs_scale"])) != rows.shape[1]:
            raise ValueError(f"{name} has {rows.shape[1]} features, but the model has {features}")
        if (columns := self._state["columns"].tolist()) and column_names(x) not in ([], columns):
            raise ValueError(f"{name} has the columns {column_names(x)}, but the model has {columns}")
        return rows

    def _evaluate(self, x: ArrayLike, evaluation: Evaluation, noise: Sequence[Floats] = ()) -> Array:
        """``[leading, points, outputs]`` in standardised units, a bounded chunk of rows at a time."""
        trainer, rows, inputs = self._trainer(), self._rows(x), self._scaling("inputs")
        width = max(*trainer.network.widths, len(noise[0]) if noise else 1)
        chunk = max(1, _CHUNK_NUMBERS // width)
        with trainer.evaluating(self._weights, evaluation, noise) as evaluate:
            if not len(rows):
                return evaluate(inputs.apply(rows)).astype(np.float64)
            for done, (padded, count) in enumerate(padded_chunks(rows, chunk)):
                values = evaluate(inputs.apply(padded))
                if not done:
                    result = np.empty((len(values), len(rows), values.shape[2]))
                result[:, done * chunk : (done + 1) * chunk] = values[:, :count]
        return result

    def _in_units(self, values: Array, *, shift: bool = True) -> Array:
        """Convert standardised ``[..., outputs]`` in place, and drop the last axis for a scalar target."""
        targets = self._scaling("targets")
        values *= targets.scale
        if shift:
            values += targets.shift
        return values if self._state["vector_target"] else values[..., 0]
