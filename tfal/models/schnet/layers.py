"""SchNet's Keras layers (Schütt et al., 2017), on edge lists."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfal._internal.tensorflow import tf
from tfal.models._keras import keras
from tfal.models.schnet import convolution
from tfal.models.schnet.convolution import Convolve
from tfal.models.schnet.molecules import ELEMENTS

_BATCH = [*[tf.TensorSpec([None], tf.int32)] * 4, tf.TensorSpec([None], tf.float32)]


@tf.custom_gradient
def shifted_softplus(x: tf.Tensor) -> Any:
    """log((1 + eˣ) / 2). On a CPU this form takes half the time of ``tf.nn.softplus``."""
    mean = tf.exp(tf.minimum(x, 80)) * 0.5 + 0.5
    return tf.maximum(tf.math.log(mean), x - math.log(2)), lambda upstream: upstream * (1 - 0.5 / mean)


class Interaction(keras.layers.Layer):
    """x_i ← x_i + Dense(ssp(Dense(Σ_j (A x_j) ⊙ W(r_ij)))). Dropout follows the activation."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.filter_hidden = keras.layers.Dense(features, shifted_softplus)
        self.filter_output = keras.layers.Dense(features)
        self.mix = keras.layers.Dense(features, use_bias=False)
        self.hidden = keras.layers.Dense(features, shifted_softplus)
        self.update = keras.layers.Dense(features)


class SchNetwork(keras.Model):
    """Gives each molecule's sum of atomic outputs."""

    def __init__(self, features: int, interactions: int, cutoff: float, gaussians: int) -> None:
        super().__init__()
        self.embedding = keras.layers.Embedding(ELEMENTS, features)
        self.blocks = [Interaction(features) for _ in range(interactions)]
        self.head_hidden = keras.layers.Dense(max(features // 2, 1), shifted_softplus)
        self.head_output = keras.layers.Dense(1)

        self._convolution = convolution.fastest(cutoff, gaussians)
        centres, spacing = np.linspace(0, cutoff, gaussians, retstep=True)
        offsets = (self._convolution.nodes[:, None] - centres) / spacing
        self._gaussians_at_nodes = tf.constant(np.exp(-(offsets**2) / 2).round(20), tf.float32)

        self([*(tf.zeros(1, spec.dtype) for spec in _BATCH)])
        masks = tf.TensorSpec([None, interactions, features])
        self.predicted = tf.function(lambda *batch: self(list(batch)), autograph=False, input_signature=_BATCH)
        self.drawn = tf.function(self._drawn, autograph=False, input_signature=[masks, *_BATCH])

    def call(self, batch: Sequence[tf.Tensor]) -> tf.Tensor:
        return self._summed(batch, self.head_output(self._last_layer(*self._shared(batch))))[:, 0]

    def batch_specs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec([None]), *_BATCH]

    def batch_loss(self, targets: tf.Tensor, *batch: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.square(self(list(batch))[: tf.size(targets)] - targets))

    def _drawn(self, masks: tf.Tensor, *batch: tf.Tensor) -> tf.Tensor:
        shared = self._shared(batch)

        def one_draw(mask: tf.Tensor) -> tf.Tensor:
            return self._summed(batch, self.head_output(self._last_layer(*shared, tf.unstack(mask))))[:, 0]

        return tf.map_fn(one_draw, masks, parallel_iterations=1)

    def last_layer(self, *batch: tf.Tensor) -> tf.Tensor:
        """``[units, molecules]``: the last hidden layer, summed over each molecule's atoms."""
        return tf.transpose(self._summed(batch, self._last_layer(*self._shared(batch))))

    def _shared(self, batch: Sequence[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor, list[Convolve]]:
        """All that precedes the first dropout: the embeddings, the first block's hidden layer and the filters."""
        filters = [block.filter_output(block.filter_hidden(self._gaussians_at_nodes)) for block in self.blocks]
        convolutions, block = self._convolution.on(batch, filters), self.blocks[0]
        element, table = batch[0], self.embedding(tf.range(ELEMENTS))
        mixed = tf.gather(block.mix(table), element)  # Atoms of one element are still alike here.
        return tf.gather(table, element), block.hidden(convolutions[0](mixed)), convolutions

    def _last_layer(
        self, x: tf.Tensor, hidden: tf.Tensor, convolutions: list[Convolve], masks: Sequence[tf.Tensor] | None = None
    ) -> tf.Tensor:
        """``[atoms, units]``, from what ``_shared`` returns."""
        for i, block in enumerate(self.blocks):
            if i:
                hidden = block.hidden(convolutions[i](block.mix(x)))
            x += block.update(hidden if masks is None else hidden * masks[i])
        return self.head_hidden(x)

    @staticmethod
    def _summed(batch: Sequence[tf.Tensor], of_atoms: tf.Tensor) -> tf.Tensor:
        molecule = batch[1]
        return tf.math.unsorted_segment_sum(of_atoms, molecule, molecule[-1] + 1)
