"""The sample covariance of equation 5.6 as an inner product of features, k(x, x') = φ(x) · φ(x').

S draws have a covariance of rank R = S - 1 at most, so R features per point and output carry all of it.
They are the centred draws divided by √(S - 1), in an orthonormal basis of the vectors that sum to zero.
"""

import math
from collections.abc import Iterator

import numpy as np

from tfal._tensorflow import tf

_CHUNK_VALUES = 2**19
_LEAST_CHUNK_ROWS = 1024


def chunks(draws: np.ndarray) -> Iterator[slice]:
    """Cut the points of ``[S, points, outputs]`` draws into runs of about four megabytes."""
    count, points, outputs = draws.shape
    step = max(max(_CHUNK_VALUES // count, _LEAST_CHUNK_ROWS) // outputs, 1)
    return (slice(start, min(start + step, points)) for start in range(0, points, step))


def differences(draws: np.ndarray) -> tf.Tensor:
    """Return each later draw minus the first, ``[R, points * outputs]``, in float64.

    This removes the mean's magnitude before any product, and is exactly zero where all draws agree.
    """
    rows = np.subtract(draws[1:], draws[0], dtype=np.float64, order="C")
    return tf.constant(rows.reshape(len(rows), -1))


def centre(rows: tf.Tensor) -> tf.Tensor:
    """Apply the symmetric matrix that turns ``differences`` into features, the root of (I - 11ᵀ/S) / R."""
    rank = rows.shape[0]
    share = (1 - 1 / math.sqrt(rank + 1)) / rank
    return (rows - share * tf.reduce_sum(rows, 0)) * (1 / math.sqrt(rank))


def features(draws: np.ndarray) -> tf.Tensor:
    """Return φ as columns, ``[R, points * outputs]``, for draws ``[S, points, outputs]``."""
    return centre(differences(draws))


def blocks(left: tf.Tensor, right: tf.Tensor, outputs: int) -> tf.Tensor:
    """Return each point's own block of leftᵀ right, ``[points, outputs, outputs]``.

    Both arguments are ``[any, points * outputs]``.
    """
    if outputs == 1:
        return tf.reduce_sum(left * right, 0)[:, None, None]
    shape = [tf.shape(left)[0], tf.shape(left)[1] // outputs, outputs]
    return tf.einsum("rpa,rpb->pab", tf.reshape(left, shape), tf.reshape(right, shape))


def rows_of(points: np.ndarray, outputs: int) -> np.ndarray:
    """Return where the outputs of some points lie on an axis of length ``points * outputs``."""
    return (points[:, None] * outputs + np.arange(outputs)).ravel()
