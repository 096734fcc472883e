"""SchNet's Keras layers (Schütt et al., 2017), on edge lists.

A filter depends on one distance only. So its network is evaluated at a few Chebyshev nodes, whatever the batch,
and one matrix product interpolates it to all pairs. Each pair appears once and serves both of its atoms.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfal._tensorflow import tf
from tfal.models._keras import keras
from tfal.models.molecules import ELEMENTS

NODES_A_GAUSSIAN = 3

_BATCH = [*[tf.TensorSpec([None], tf.int32)] * 5, tf.TensorSpec([None], tf.float32)]


def shifted_softplus(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.softplus(x) - math.log(2)


def convolve(features: tf.Tensor, filters: tf.Tensor, batch: Sequence[tf.Tensor]) -> tf.Tensor:
    """Σ_j features_j ⊙ filter_ij for each atom i. It is its own adjoint in the features."""
    _, _, first, second, by_second, _ = batch
    # Sums over sorted segments are several times faster than unsorted ones.
    to_first = {"indices": tf.range(tf.size(first)), "segment_ids": first}
    to_second = {"indices": by_second, "segment_ids": tf.gather(second, by_second)}

    def ends(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.gather(values, first), tf.gather(values, second)

    @tf.custom_gradient
    def with_gradient(h: tf.Tensor, w: tf.Tensor) -> Any:
        def exchange(at_first: tf.Tensor, at_second: tf.Tensor) -> tf.Tensor:
            add_up = functools.partial(tf.sparse.segment_sum, num_segments=tf.shape(h)[0])
            return tf.ensure_shape(add_up(w * at_second, **to_first) + add_up(w * at_first, **to_second), h.shape)

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            up_first, up_second = ends(upstream)
            return exchange(up_first, up_second), up_first * h_second + up_second * h_first

        h_first, h_second = ends(h)
        return exchange(h_first, h_second), gradient

    return with_gradient(features, filters)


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

        self._cutoff, nodes = cutoff, NODES_A_GAUSSIAN * gaussians
        angles, degrees = np.pi * (np.arange(nodes) + 0.5) / nodes, np.arange(nodes)
        centres, spacing = np.linspace(0, cutoff, gaussians, retstep=True)
        offsets = (cutoff * (1 + np.cos(angles[:, None])) / 2 - centres) / spacing
        self._gaussians_at_nodes = tf.constant(np.exp(-(offsets**2) / 2).round(20), tf.float32)
        transform = (2 - (degrees[:, None] == 0)) * np.cos(degrees[:, None] * angles) / nodes
        self._to_coefficients, self._degrees = tf.constant(transform, tf.float32), tf.constant(degrees, tf.float32)

        self([*(tf.zeros(1, spec.dtype) for spec in _BATCH)])
        masks = tf.TensorSpec([None, interactions, features])
        self.predicted = tf.function(lambda *batch: self(list(batch)), autograph=False, input_signature=_BATCH)
        self.drawn = tf.function(self._drawn, autograph=False, input_signature=[masks, *_BATCH])

    def call(self, batch: Sequence[tf.Tensor]) -> tf.Tensor:
        return self._finish(batch, *self._shared(batch), [1.0] * len(self.blocks))

    def batch_specs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec([None]), *_BATCH]

    def batch_loss(self, targets: tf.Tensor, *batch: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.square(self(list(batch))[: tf.size(targets)] - targets))

    def _drawn(self, masks: tf.Tensor, *batch: tf.Tensor) -> tf.Tensor:
        shared = self._shared(batch)
        return tf.map_fn(lambda one: self._finish(batch, *shared, tf.unstack(one)), masks, parallel_iterations=1)

    def _shared(self, batch: Sequence[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
        """All that precedes the first dropout: the embeddings, the first block's hidden layer and the filters."""
        element, *_, distance = batch
        angle = tf.acos(tf.clip_by_value(2 * distance / self._cutoff - 1, -1, 1))
        chebyshev = tf.cos(angle[:, None] * self._degrees)  # [pairs, nodes]
        chebyshev *= tf.cast(distance >= 0, tf.float32)[:, None]  # The pairs that only pad a batch get no filter.
        at_nodes = (block.filter_output(block.filter_hidden(self._gaussians_at_nodes)) for block in self.blocks)
        filters = [chebyshev @ (self._to_coefficients @ values) for values in at_nodes]
        x, block = self.embedding(element), self.blocks[0]
        return x, block.hidden(convolve(block.mix(x), filters[0], batch)), filters

    def _finish(
        self, batch: Sequence[tf.Tensor], x: tf.Tensor, hidden: tf.Tensor, filters: list[tf.Tensor], masks: Any
    ) -> tf.Tensor:
        molecule = batch[1]
        for i, block in enumerate(self.blocks):
            if i:
                hidden = block.hidden(convolve(block.mix(x), filters[i], batch))
            x += block.update(hidden * masks[i])
        return tf.math.unsorted_segment_sum(self.head_output(self.head_hidden(x))[:, 0], molecule, molecule[-1] + 1)
