"""The default regressor's network: smooth, with a learned weight on each input."""

import math
from typing import Any

import numpy as np
import scipy.special
from numpy.typing import NDArray

from tfal._internal.tensorflow import tf
from tfal.models._keras import keras
from tfal.models.dense.model import DenseModel
from tfal.models.dense.training import DenseNetwork, Shapes, Tensors
from tfal.models.scaling import Array

HIDDEN = (96, 96, 96)
LEARNING_RATE = 1e-2
BATCH_SIZE = 32
PENALTY = 0.1
_CHUNK_ROWS = 1024


def training_steps(labels: int) -> int:
    """The length of a training, which grows as the root of the labels."""
    return max(1000, round(110 * math.sqrt(labels)))


class SmoothNetwork(DenseNetwork):
    """SiLU layers, trained on the squared error with a normal prior on the kernels and on the inputs' weights."""

    def __init__(self, inputs: int, outputs: int, hidden: tuple[int, ...]) -> None:
        super().__init__(inputs, outputs, hidden)
        self.stack = [*(keras.layers.Dense(units, tf.nn.silu) for units in hidden), keras.layers.Dense(outputs)]
        self.relevance = self.add_weight("relevance", (inputs,), initializer="ones")

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        return []

    def initial_value(self, variable: tf.Variable, rng: np.random.Generator) -> NDArray[Any]:
        return np.ones(variable.shape) if variable is self.relevance else super().initial_value(variable, rng)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = x * self.relevance
        for layer in self.stack:
            x = layer(x)
        return x

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        size = tf.add_n([tf.nn.l2_loss(weights) for weights in (self.relevance, *(a.kernel for a in self.stack))])
        return tf.reduce_sum(tf.square(y - self(x)), axis=1) + PENALTY * size / labels


class SmoothNet(DenseModel):
    """Trains that network in float32, and predicts in float64, so that finite differences of it are of use."""

    def __init__(self, seed: int) -> None:
        # ``steps`` is never used, because the blend always passes ``epochs``.
        super().__init__(HIDDEN, seed, LEARNING_RATE, decay=True, steps=1, standardise=True)

    def _network_options(self) -> tuple[type[DenseNetwork], dict[str, object]]:
        return SmoothNetwork, {}

    def precise(self, inputs: Array) -> Array:
        """The prediction ``[points, outputs]``, computed in float64 by NumPy."""
        *weights, relevance = (weight.astype(float) for weight in self._weights)
        *hidden, (kernel, bias) = zip(weights[::2], weights[1::2], strict=True)
        scaling, parts = self._scaling("inputs"), []
        for h in np.split(inputs, range(_CHUNK_ROWS, len(inputs), _CHUNK_ROWS)):
            h = (h - scaling.shift) / scaling.scale * relevance
            for matrix, offset in hidden:
                h = h @ matrix + offset
                h *= scipy.special.expit(h)
            parts.append(h @ kernel + bias)
        return self._in_units(np.vstack(parts))
