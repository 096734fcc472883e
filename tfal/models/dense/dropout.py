"""Deterministic networks whose draws are dropout masks (Gal and Ghahramani, 2016)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import class_names, class_numbers, dropout_rate
from tfal._internal.tensorflow import tf
from tfal.models._keras import keras
from tfal.models.base import Floats, dropout_mask
from tfal.models.dense.model import DenseModel
from tfal.models.dense.training import DenseNetwork, Shapes, Tensors
from tfal.models.scaling import Array


class DropoutNetwork(DenseNetwork):
    """Dropout after each hidden layer, trained on the squared error."""

    def __init__(self, inputs: int, outputs: int, hidden: tuple[int, ...], *, rate: float) -> None:
        super().__init__(inputs, outputs, hidden)
        self.rate = rate
        self.stack = [keras.layers.Dense(units, tf.nn.leaky_relu) for units in hidden]
        self.stack.append(keras.layers.Dense(outputs))

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        return [(rows, units) for units in self.widths[1:-1]]

    def sample_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return dropout_mask(rng, shape, self.rate)

    def call(self, x: tf.Tensor, noise: Tensors | None = None) -> tf.Tensor:
        for depth, layer in enumerate(self.stack[:-1]):
            x = layer(x) * noise[depth] if noise else layer(x)
        return self.stack[-1](x)

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.square(y - self.call(x, noise)), axis=1)


class SoftmaxNetwork(DropoutNetwork):
    """Class probabilities, trained on the cross-entropy with one-hot labels."""

    def call(self, x: tf.Tensor, noise: Tensors | None = None) -> tf.Tensor:
        return tf.nn.softmax(super().call(x, noise))

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(y * tf.nn.log_softmax(super().call(x, noise)), axis=1)


class DropoutNet(DenseModel):
    """The thesis's DET: a network trained on the squared error, with dropout after each hidden layer.

    Inputs are ``[points, features]``, and labels ``[points]`` or ``[points, outputs]``. Training drops units row by
    row as usual, with probability ``rate``. A draw keeps one mask for all rows.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (100, 100),
        *,
        seed: int = 0,
        learning_rate: float = 1e-3,
        decay: bool = False,
        steps: int = 4000,
        rate: float = 0.1,
        standardise: bool = True,
    ) -> None:
        super().__init__(hidden, seed, learning_rate, decay, steps, standardise, rate=dropout_rate(rate))

    def _network_options(self) -> tuple[type[DenseNetwork], dict[str, object]]:
        return DropoutNetwork, {"rate": self._config["rate"]}


class DropoutClassifier(DenseModel):
    """A dense classifier with dropout. Inputs are ``[points, features]``, and labels ``[points]``.

    Predictions are probabilities ``[points, classes]``, and draws ``[n_draws, points, classes]``.

    Args:
        classes: the number of classes, for labels 0, 1, ..., or the list of their names. A class need not
            have a label yet.
    """

    task = "classification"

    def __init__(
        self,
        classes: int | Sequence[Any],
        hidden: Sequence[int] = (100, 100),
        *,
        seed: int = 0,
        learning_rate: float = 1e-3,
        decay: bool = False,
        steps: int = 4000,
        rate: float = 0.5,
        standardise: bool = True,
    ) -> None:
        names = class_names(classes)
        super().__init__(hidden, seed, learning_rate, decay, steps, standardise, classes=names, rate=dropout_rate(rate))

    def _network_options(self) -> tuple[type[DenseNetwork], dict[str, object]]:
        return SoftmaxNetwork, {"rate": self._config["rate"]}

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of the probabilities."""
        return list(self._config["classes"])

    def coordinates(self, x: ArrayLike) -> Array:
        """The standardised rows, between which ``herding`` measures distances."""
        return self._scaling("inputs").apply(self._rows(x)).astype(float)

    def _encode(self, y: ArrayLike) -> Array:
        return np.eye(len(self.classes))[class_numbers(y, self.classes)]
