"""SchNet's convolution Σ_j features_j ⊙ W(r_ij), for each atom i of an edge list.

A filter W depends on one distance only. So the filter network is evaluated at a few fixed distances, the nodes, and
is interpolated to the pairs. Each pair appears once and serves both of its atoms.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfal._internal.tensorflow import tf
from tfal.models import compiled_loops

Convolve = Callable[[tf.Tensor], tf.Tensor]
"""One filter's convolution on one batch, from features ``[atoms, width]`` to sums of the same shape."""


def fastest(cutoff: float, gaussians: int) -> "ByProducts | ByLoops":
    """The two forms agree to the error of their interpolation."""
    return (ByLoops if compiled_loops.available() else ByProducts)(cutoff, gaussians)


class ByProducts:
    """Chebyshev interpolation, as one matrix product. It runs on any device."""

    NODES_A_GAUSSIAN = 3

    def __init__(self, cutoff: float, gaussians: int) -> None:
        count = self.NODES_A_GAUSSIAN * gaussians
        angles, degrees = np.pi * (np.arange(count) + 0.5) / count, np.arange(count)
        transform = (2 - (degrees[:, None] == 0)) * np.cos(degrees[:, None] * angles) / count
        self._to_coefficients, self._degrees = tf.constant(transform, tf.float32), tf.constant(degrees, tf.float32)
        self._cutoff, self.nodes = cutoff, cutoff * (1 + np.cos(angles)) / 2

    def on(self, batch: Sequence[tf.Tensor], filters: Sequence[tf.Tensor]) -> list[Convolve]:
        """A convolution for each of the ``filters``, which are given at the nodes as ``[nodes, width]``."""
        distance = batch[-1]
        angle = tf.acos(tf.clip_by_value(2 * distance / self._cutoff - 1, -1, 1))
        chebyshev = tf.cos(angle[:, None] * self._degrees)  # [pairs, nodes]
        chebyshev *= tf.cast(distance >= 0, tf.float32)[:, None]  # The pairs that only pad a batch get no filter.
        at_pairs = (chebyshev @ (self._to_coefficients @ at_nodes) for at_nodes in filters)
        by_second = tf.argsort(batch[3], stable=True)
        return [functools.partial(_convolve, filters=each, batch=batch, by_second=by_second) for each in at_pairs]


def _convolve(features: tf.Tensor, filters: tf.Tensor, batch: Sequence[tf.Tensor], by_second: tf.Tensor) -> tf.Tensor:
    """The convolution with ``filters`` of the shape ``[pairs, width]``. It is its own adjoint in the features.

    ``by_second`` is the order in which the pairs ascend by their second atom.
    """
    _, _, first, second, _ = batch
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


class ByLoops:
    """Cubic interpolation between evenly spaced nodes, inside compiled loops over the pairs.

    No array of the shape ``[pairs, width]`` is ever written, which is where a CPU would spend most of its time.
    """

    NODES_A_GAUSSIAN = 8

    def __init__(self, cutoff: float, gaussians: int) -> None:
        steps = self.NODES_A_GAUSSIAN * gaussians
        self._spacing = cutoff / steps
        self.nodes = self._spacing * np.arange(-1, steps + 3)

    def on(self, batch: Sequence[tf.Tensor], filters: Sequence[tf.Tensor]) -> list[Convolve]:
        """A convolution for each of the ``filters``, which are given at the nodes as ``[nodes, width]``."""
        from tfal.models.schnet import loops

        _, _, first, second, distance = batch
        position = tf.maximum(distance, 0) / self._spacing
        t = position - tf.floor(position)
        lagrange = [
            -t * (t - 1) * (t - 2) / 6,
            (t + 1) * (t - 1) * (t - 2) / 2,
            -(t + 1) * t * (t - 2) / 2,
            (t + 1) * t * (t - 1) / 6,
        ]
        weights = tf.stack(lagrange) * tf.cast(distance >= 0, tf.float32)  # The pairs that pad a batch get no filter.
        pairs = [first, second, tf.cast(position, tf.int32), weights]

        @tf.custom_gradient
        def with_gradient(at_nodes: tf.Tensor, h: tf.Tensor) -> Any:
            def gradient(upstream: tf.Tensor) -> list[tf.Tensor]:
                return compiled_loops.call(loops.gradients, [at_nodes, h, upstream, *pairs], like=[at_nodes, h])

            return compiled_loops.call(loops.convolve, [at_nodes, h, *pairs], like=[h])[0], gradient

        return [functools.partial(with_gradient, at_nodes) for at_nodes in filters]
