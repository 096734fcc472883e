"""A pool's features in a quarter of the draws' memory, which is enough for upper bounds on the variances."""

import numpy as np

from tfal._internal.tensorflow import tf
from tfal.samplers import kernel, store
from tfal.samplers.graphs import graph
from tfal.samplers.placement import Values, joined
from tfal.samplers.selection import rounding

_BFLOAT16_ROUNDING = 2.0**-8


class Sketch:
    """The features z = Wφ of a pool with one output, computed in float32 and kept in bfloat16.

    In float32, ‖Mv‖ is off by at most ``rounding`` · ‖M‖_F ‖v‖, casts and sums included, unless it underflows. Each
    point has a margin that covers all such errors, for any later root, since a root's norm is at most one.
    Overflow gives an infinite bound.
    """

    def __init__(self, draws: Values, root: tf.Tensor) -> None:
        weights, slack = tf.transpose(kernel.centre(tf.transpose(root))), tf.constant(rounding(len(root)), tf.float64)
        self._rows, found = store.allocate(draws.shape[1], len(root), dtype=tf.bfloat16), []
        for chunk in kernel.chunks(draws):
            rows, *vectors = _sketched(kernel.differences(draws[:, chunk], tf.float32), weights, slack)
            store.write(self._rows, chunk.start, rows)
            found.append(vectors)
        self._margins, self.first_bounds = (joined(column) for column in zip(*found, strict=True))

    def bounds(self, points: tf.Tensor, root: tf.Tensor) -> tf.Tensor:
        """Upper bounds on ‖root · z‖² at some points."""
        single = tf.cast(root, tf.float32)
        return joined([_bounds(self._rows, self._margins, piece, single) for piece in store.pieces(points, 1)])


def _norms(vectors: tf.Tensor, axis: int) -> tf.Tensor:
    return tf.sqrt(tf.cast(tf.reduce_sum(tf.square(vectors), axis), tf.float64))


def _squared(norms: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.math.is_nan(norms), np.float64(np.inf), tf.square(norms))


@graph
def _sketched(differences: tf.Tensor, weights: tf.Tensor, slack: tf.Tensor) -> tuple[tf.Tensor, ...]:
    columns, rank = tf.matmul(tf.cast(weights, tf.float32), differences), tf.cast(tf.shape(weights)[0], tf.float64)
    norms, underflow = _norms(columns, 0), rank * float(np.finfo(np.float32).tiny) ** 0.5
    errors = slack * tf.norm(weights) * _norms(differences, 0) + underflow
    margins = errors + (_BFLOAT16_ROUNDING + 2 * slack * tf.sqrt(rank)) * norms
    return tf.transpose(tf.cast(columns, tf.bfloat16)), margins, _squared(norms + errors)


@graph
def _bounds(rows: tf.Tensor, margins: tf.Tensor, points: tf.Tensor, root: tf.Tensor) -> tf.Tensor:
    images = tf.matmul(tf.cast(tf.gather(rows, points), tf.float32), root, transpose_b=True)
    return _squared(_norms(images, 1) + tf.gather(margins, points))
