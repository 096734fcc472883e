"""The sample covariance of equation 5.6 as an inner product of features, k(x, x') = φ(x) · φ(x').

S draws have a covariance of rank R = S - 1 at most, so R features per point and output carry all of it.
They are the centred draws divided by √(S - 1), in an orthonormal basis of the vectors that sum to zero.
"""

from collections.abc import Iterator

import numpy as np

from tfal._internal.tensorflow import tf
from tfal.samplers.placement import Values

_CHUNK_VALUES = 2**19
_LEAST_CHUNK_ROWS = 1024


def chunks(draws: Values) -> Iterator[slice]:
    """Cut the points of ``[S, points, outputs]`` draws into runs of about four megabytes."""
    count, points, outputs = draws.shape
    step = max(max(_CHUNK_VALUES // count, _LEAST_CHUNK_ROWS) // outputs, 1)
    return (slice(start, min(start + step, points)) for start in range(0, points, step))


def differences(draws: Values, dtype: tf.DType = tf.float64) -> tf.Tensor:
    """Return each later draw minus the first, ``[R, points * outputs]``, computed in float64.

    This removes the mean's magnitude before any product, and is exactly zero where all draws agree.
    """
    shape = (len(draws) - 1, draws.shape[1] * draws.shape[2])
    if tf.is_tensor(draws):
        draws = tf.cast(draws, tf.float64)
        return tf.reshape(tf.cast(draws[1:] - draws[0], dtype), shape)
    rows = np.empty((shape[0], *draws.shape[1:]), dtype.as_numpy_dtype)
    with np.errstate(over="ignore"):
        return tf.constant(np.subtract(draws[1:], draws[0], out=rows, dtype=np.float64).reshape(shape))


def centre(rows: tf.Tensor, factor: float | tf.Tensor = 1.0) -> tf.Tensor:
    """Apply the symmetric matrix that turns ``differences`` into features, the root of (I - 11ᵀ/S) / R."""
    # In a graph, the static number of rows is None.
    rank = rows.shape[0] or tf.cast(tf.shape(rows)[0], tf.float64)
    share = (1 - (rank + 1) ** -0.5) / rank
    return (rows - share * tf.reduce_sum(rows, 0)) * (factor * rank**-0.5)


def features(draws: Values) -> tf.Tensor:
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
