"""The value network of Nakamura-Zimmerer, Gong and Kang: it learns a function from its values and gradients."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np

from tfal._internal.checks import draw_generator, dropout_rate, finite_array, layer_widths, positive, whole_number
from tfal._internal.tensorflow import tf
from tfal.models._keras import keras
from tfal.models.base import (
    Floats,
    SharedNetwork,
    StatefulModel,
    dropout_masks,
    flat,
    refuse_divergence,
    variance_of_draws,
)
from tfal.models.scaling import Array
from tfal.models.value import lbfgs

_PADDING = 32
"""Rows are padded to a multiple of this, since XLA compiles the loss once for each size."""


class ValueNetwork(keras.Model):
    """The tanh layers, with their loss and its compiled L-BFGS search."""

    def __init__(self, inputs: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.stack = [keras.layers.Dense(units, "tanh") for units in hidden]
        self.head = keras.layers.Dense(1)
        self(tf.zeros((1, inputs)))
        self.descend = tf.function(self._descend, jit_compile=True, autograph=False)
        self.loss_and_gradient = tf.function(self._loss_and_gradient, autograph=False)

    def call(self, x: tf.Tensor, masks: Sequence[Any] | None = None) -> tf.Tensor:
        for i, layer in enumerate(self.stack):
            x = layer(x) if masks is None else layer(x) * masks[i]
        return self.head(x)

    def with_slopes(self, x: tf.Tensor) -> tf.Tensor:
        """``[rows, 1 + inputs]``: the output and its gradient, by the chain rule."""
        activations = []
        for layer in self.stack:
            x = layer(x)
            activations.append(x)
        slopes = tf.transpose(self.head.kernel)
        for layer, activation in zip(reversed(self.stack), reversed(activations), strict=True):
            slopes = tf.matmul(slopes * (1 - activation * activation), layer.kernel, transpose_b=True)
        return tf.concat([self.head(x), slopes], 1)

    def _descend(self, state: lbfgs.State, until: tf.Tensor, *data: tf.Tensor) -> lbfgs.State:
        return lbfgs.advance(lambda weights: self._loss_and_gradient(weights, *data), state, until)

    def _loss_and_gradient(self, weights: tf.Tensor, x: tf.Tensor, y: tf.Tensor, shares: tf.Tensor) -> Any:
        """The squared errors, summed with their ``shares``, and that sum's gradient."""
        sizes = [variable.shape.num_elements() for variable in self.weights]
        for variable, part in zip(self.weights, tf.split(weights, sizes), strict=True):
            variable.assign(tf.reshape(part, variable.shape))
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(shares * tf.square(self.with_slopes(x) - y))
        return loss, tf.concat([tf.reshape(part, [-1]) for part in tape.gradient(loss, self.weights)], 0)


class ValueNet(StatefulModel):
    """A tanh network trained by L-BFGS. A label is a row of the value followed by its gradient.

    Inputs, value and each component of the gradient are scaled to [-1, 1] by their ranges in the first ``fit``.
    The loss is the mean of (scaled error of the value)² + ``gradient_weight`` · ‖scaled error of the gradient‖².

    Args:
        rate: of the dropout after each hidden layer. It serves the draws only, with one mask for all rows.
    """

    task = "regression"
    drawn_outputs = 1
    """A draw has the value alone, although a label also has its gradient."""

    def __init__(
        self, hidden: Sequence[int] = (64, 64, 64), *, seed: int = 0, gradient_weight: float = 10.0, rate: float = 0.1
    ) -> None:
        super().__init__(
            hidden=layer_widths(hidden),
            seed=whole_number("seed", seed, 0),
            gradient_weight=positive("gradient_weight", gradient_weight, or_zero=True),
            rate=dropout_rate(rate),
        )

    @property
    def target_scale(self) -> float:
        """Half the range of the first values."""
        return float(self._trained("y_scale")[0])

    @property
    def iterations(self) -> int:
        """Of L-BFGS, in all fits so far."""
        return int(self._state.get("iterations", 0))

    def check_labels(self, y: Any) -> None:
        """Raise ValueError for labels that are not rows of a value and its gradient."""
        if (labels := finite_array("y", y)).ndim != 2 or labels.shape[1] < 2:
            raise ValueError(f"y must be [points, 1 + inputs], the value and its gradient, not {list(labels.shape)}")

    def fit(
        self,
        x: Any,
        y: Any,
        iterations: int = 100_000,
        *,
        callback: Callable[[], None] | None = None,
        callback_every: int = 500,
    ) -> Self:
        """Continue from the present weights with L-BFGS, until an iteration lowers the loss by less than 10⁻¹¹.

        Args:
            x: ``[points, inputs]``.
            y: ``[points, 1 + inputs]``.
            iterations: the most that are allowed.
            callback: called every ``callback_every`` iterations and at the end; it may use the model.
        """
        rows, labels = self._labelled(x, y)
        most, every = whole_number("iterations", iterations, 1), whole_number("callback_every", callback_every, 1)
        with self._all_or_nothing():
            if "weights" not in self._state:
                self._start(rows, labels)
            before, search = self.iterations, lbfgs.start(tf.constant(self._trained()))
            data = [tf.pad(part, [[0, -len(rows) % _PADDING], [0, 0]]) for part in self._loss_data(rows, labels)]
            for until in [*range(every, most, every), most]:
                with self._loaded() as network:
                    search = network.descend(search, tf.constant(until), *data)
                refuse_divergence(search.position, search.value, "look for extreme values in x and y")
                self._state |= {"weights": search.position.numpy(), "iterations": before + search.iterations.numpy()}
                if callback:
                    callback()
                if search.finished:
                    break
        return self

    def predict(self, x: Any, return_std: bool = False) -> Any:
        """The value ``[points]``, and with ``return_std`` the draws' standard deviation. Labels have no noise."""
        value = self._evaluate(x)[:, 0]
        return (value, np.sqrt(variance_of_draws(self, np.asarray(x, float)))) if return_std else value

    def gradient(self, x: Any) -> Array:
        """The value's gradient, ``[points, inputs]``."""
        return self._evaluate(x)[:, 1:]

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """The value under ``n_draws`` dropout masks, ``[n_draws, points]``."""
        count, rng = draw_generator(n_draws, seed)
        masks = dropout_masks(rng, count, self._config["hidden"], self._config["rate"])
        rows = tf.constant(self._scaled(x))
        with self._loaded() as network:
            values = np.array([network(rows, one) for one in zip(*masks, strict=True)], np.float64)
        return values[..., 0] * self.target_scale + self._state["y_shift"][0]

    def loss_gradients(self, x: Any, y: Any) -> Array:
        """The gradient of each row's loss with respect to the weights, ``[points, weights]``."""
        weights = tf.constant(self._trained())
        rows, labels, shares = (part[:, None] for part in self._loss_data(*self._labelled(x, y)))
        with self._loaded() as network:
            each = [network.loss_and_gradient(weights, *row)[1] for row in zip(rows, labels, shares, strict=True)]
        return len(rows) * np.array(each, np.float64)

    def _trainer(self) -> SharedNetwork:
        return SharedNetwork.of(ValueNetwork, len(self._trained("x_scale")), self._config["hidden"])

    def _loaded(self) -> AbstractContextManager[ValueNetwork]:
        return self._trainer().loaded(self._trained())

    def _labelled(self, x: Any, y: Any) -> tuple[Array, Array]:
        rows, labels = finite_array("x", x), finite_array("y", y)
        if rows.ndim != 2 or not rows.size or labels.shape != (len(rows), 1 + rows.shape[1]):
            raise ValueError(
                "x must have shape [points, inputs] and y [points, 1 + inputs], the value and its gradient, "
                f"not {list(rows.shape)} and {list(labels.shape)}"
            )
        return rows, labels

    def _start(self, rows: Array, labels: Array) -> None:
        for name, values in (("x", rows), ("y", labels)):
            low, high = values.min(axis=0), values.max(axis=0)
            self._state |= {f"{name}_shift": (high + low) / 2, f"{name}_scale": np.where(high > low, high - low, 2) / 2}
        rng = np.random.default_rng(self._config["seed"])
        shapes = [tuple(v.shape) for v in self._trainer().network.weights]
        # Kernels are Glorot-normal and biases are zero.
        self._state["weights"] = flat([rng.normal(0, (2 / sum(s)) ** 0.5 if len(s) == 2 else 0, s) for s in shapes])

    def _scaled(self, x: Any) -> Floats:
        rows, scale = finite_array("x", x), self._trained("x_scale")
        if rows.shape[1:] != scale.shape:
            raise ValueError(f"x must have shape [points, {len(scale)}], not {list(rows.shape)}")
        return ((rows - self._state["x_shift"]) / scale).astype(np.float32)

    def _units(self) -> tuple[Array, Array]:
        """The factor and the shift from the network's output and slopes to a label."""
        shift = np.r_[self._state["y_shift"][0], np.zeros_like(self._state["x_scale"])]
        return self.target_scale / np.r_[1, self._state["x_scale"]], shift

    def _evaluate(self, x: Any) -> Array:
        rows, (factor, shift) = tf.constant(self._scaled(x)), self._units()
        with self._loaded() as network:
            return network.with_slopes(rows).numpy() * factor + shift

    def _loss_data(self, rows: Array, labels: Array) -> list[tf.Tensor]:
        """Inputs and labels in the network's units, and the share of each squared error in the loss."""
        scaled, (factor, shift) = self._scaled(rows), self._units()
        terms = np.r_[1, np.full(rows.shape[1], self._config["gradient_weight"])]
        shares = np.broadcast_to(terms * (factor / self._state["y_scale"]) ** 2 / len(rows), labels.shape)
        return [tf.constant(part, tf.float32) for part in (scaled, (labels - shift) / factor, shares)]
