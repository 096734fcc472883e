"""A whole pool's features on the device, ``[points, outputs, R]``, and the products taken with them.

This is the only copy of the draws that a sampler keeps. Every intermediate is a chunk or has few columns.
"""

import math
from collections.abc import Iterator

import numpy as np

from tfal._internal import device
from tfal._internal.tensorflow import tf
from tfal.samplers import kernel
from tfal.samplers.graphs import graph_per_outputs
from tfal.samplers.placement import Values

CANCELLATION = 1e-4
"""Updating scores by subtraction loses digits, so they are recomputed once the highest has fallen to this share."""

_CHUNK_ROWS = 8192
_ALIGNMENT = 64  # bytes, as TensorFlow's kernels require


def fill(draws: Values, root: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return Wφ for every point and a ``root`` W, and each point's covariance block."""
    count, points, outputs = draws.shape
    features, blocks = allocate(points, outputs, count - 1), [tf.zeros([0, outputs, outputs], tf.float64)]
    weights = kernel.centre(tf.transpose(root))
    for chunk in kernel.chunks(draws):
        rows = tf.matmul(kernel.differences(draws[:, chunk]), weights, transpose_a=True)
        rows = tf.reshape(rows, [-1, outputs, count - 1])
        blocks.append(inner(rows, rows))
        write(features, chunk.start, rows)
    return features, tf.concat(blocks, 0)


def allocate(*shape: int, dtype: tf.DType = tf.float64) -> tf.Tensor:
    """Return uninitialised memory; on a CPU NumPy's, whose huge pages are far quicker to touch."""
    size = math.prod(shape)
    if size == 0 or not device.current().endswith("CPU:0"):
        return tf.raw_ops.Empty(shape=shape, dtype=dtype)
    memory = np.empty(size + _ALIGNMENT // dtype.size, f"float{8 * dtype.size}")  # DLPack has no bfloat16 in NumPy.
    start = -memory.ctypes.data % _ALIGNMENT // dtype.size
    return tf.bitcast(
        tf.experimental.dlpack.from_dlpack(memory[start : start + size].reshape(shape).__dlpack__()), dtype
    )


def write(memory: tf.Tensor, start: int, rows: tf.Tensor) -> None:
    """Overwrite rows of what ``allocate`` returned. Concatenating chunks instead would hold them twice."""
    tf.raw_ops.InplaceUpdate(x=memory, i=tf.cast(tf.range(start, start + len(rows), dtype=tf.int64), tf.int32), v=rows)


def pieces(points: tf.Tensor, outputs: int) -> Iterator[tf.Tensor]:
    """Cut a list of points into pieces whose features stay in the processor's cache."""
    step = max(_CHUNK_ROWS // outputs, 1)
    if len(points) <= step:
        return iter([points])
    return (points[start : start + step] for start in range(0, len(points), step))


def project(features: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
    """Return all products with ``vectors`` ``[k, R]``, as ``[points, outputs, k]``."""
    rows = tf.reshape(features, [-1, tf.shape(vectors)[1]])
    products = tf.matmul(rows, vectors, transpose_b=True)
    return tf.reshape(products, [-1, features.shape[1], tf.shape(vectors)[0]])


def inner(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Return left rightᵀ for each point, ``[points, outputs, outputs]``, from ``[points, outputs, any]``."""
    if left.shape[1] == 1:  # A batch of such small products is several times slower.
        return tf.reduce_sum(left * right, 2, keepdims=True)
    return tf.matmul(left, right, transpose_b=True)


def outer(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Return ``inner`` for a last axis of length one, where no sum is needed."""
    return left * (right if right.shape[1] == 1 else tf.linalg.matrix_transpose(right))


@graph_per_outputs
def covariances(features: tf.Tensor, root: tf.Tensor) -> tf.Tensor:
    """Return each point's covariance block after multiplying its features by ``root``."""
    projected = project(features, root)
    return inner(projected, projected)
