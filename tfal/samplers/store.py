"""A whole pool's features on the device, ``[points, outputs, R]``, and the products taken with them.

This is the only copy of the draws that a sampler keeps. Every intermediate is a chunk or has few columns.
"""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from tfal._tensorflow import on_cpu, tf
from tfal.samplers import kernel

MATRIX = tf.TensorSpec([None, None], tf.float64)
SCALAR = tf.TensorSpec([], tf.float64)
COUNT = tf.TensorSpec([], tf.int32)

CANCELLATION = 1e-4
"""Values kept by subtraction are recomputed once the highest has fallen to this share of its first value."""

_CHUNK_ROWS = 8192
_ALIGNMENT = 64  # bytes, as TensorFlow's kernels require


def graph_per_outputs(signature: Callable[[int], list[tf.TensorSpec]]) -> Callable:
    """Compile a function whose first argument is ``[points, outputs, R]``, once per number of outputs.

    All other sizes stay open in the graph, so a new pool, labelled set or number of draws compiles nothing.
    """

    def decorate(function: Callable) -> Callable:
        @functools.cache
        def compiled(outputs: int) -> Callable:
            specs = [tf.TensorSpec([None, outputs, None], tf.float64), *signature(outputs)]
            return tf.function(function, autograph=False).get_concrete_function(*specs)

        @functools.wraps(function)
        def call(features: tf.Tensor, *arguments: tf.Tensor) -> tf.Tensor:
            return compiled(features.shape[1])(features, *arguments)

        return call

    return decorate


def block_spec(outputs: int) -> tf.TensorSpec:
    """Describe one ``[outputs, outputs]`` block per point."""
    return tf.TensorSpec([None, outputs, outputs], tf.float64)


def fill(draws: np.ndarray, root: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    """Return Wφ for every point (φ without a ``root`` W), and each point's covariance block."""
    count, points, outputs = draws.shape
    features = _allocate(points, outputs, count - 1)
    blocks = [tf.zeros([0, outputs, outputs], tf.float64)]
    weights = None if root is None else kernel.centre(tf.transpose(root))
    for chunk in kernel.chunks(draws):
        if weights is None:
            rows = tf.transpose(kernel.features(draws[:, chunk]))
        else:
            rows = tf.matmul(kernel.differences(draws[:, chunk]), weights, transpose_a=True)
        rows = tf.reshape(rows, [-1, outputs, count - 1])
        blocks.append(inner(rows, rows))
        # Concatenating the chunks instead would hold the features twice.
        tf.raw_ops.InplaceUpdate(x=features, i=np.arange(chunk.start, chunk.stop, dtype=np.int32), v=rows)
    return features, tf.concat(blocks, 0)


def _allocate(*shape: int) -> tf.Tensor:
    """Return uninitialised float64 memory; on a CPU NumPy's, whose huge pages are far quicker to touch."""
    size = math.prod(shape)
    if size == 0 or not on_cpu():
        return tf.raw_ops.Empty(shape=shape, dtype=tf.float64)
    memory = np.empty(size + _ALIGNMENT // 8)
    start = -memory.ctypes.data % _ALIGNMENT // 8
    return tf.experimental.dlpack.from_dlpack(memory[start : start + size].reshape(shape).__dlpack__())


def pieces(points: np.ndarray, outputs: int) -> Iterator[tf.Tensor]:
    """Cut a list of points into pieces whose features stay in the processor's cache."""
    step = max(_CHUNK_ROWS // outputs, 1)
    return (tf.constant(points[start : start + step], tf.int32) for start in range(0, len(points), step))


def project(features: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
    """Return all products with ``vectors`` ``[k, R]``, as ``[points, outputs, k]``."""
    rows = tf.reshape(features, [-1, tf.shape(vectors)[1]])
    products = tf.matmul(rows, vectors, transpose_b=True)
    return tf.reshape(products, [-1, features.shape[1], tf.shape(vectors)[0]])


def inner(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Return left rightᵀ for each point, ``[points, outputs, outputs]``, from ``[points, outputs, any]``."""
    return tf.matmul(left, right, transpose_b=True)


def outer(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Return ``inner`` for a last axis of length one, where no sum is needed."""
    return left * (right if right.shape[1] == 1 else tf.linalg.matrix_transpose(right))


@graph_per_outputs(lambda _: [tf.TensorSpec([None], tf.int32), MATRIX])
def blocks_at(features: tf.Tensor, points: tf.Tensor, root: tf.Tensor) -> tf.Tensor:
    """Return the covariance blocks of some points after multiplying their features by ``root``."""
    projected = project(tf.gather(features, points), root)
    return inner(projected, projected)
