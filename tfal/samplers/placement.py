"""Where a sampler's draws lie.

A tensor stays on its device, and the sampler runs there. An array is sent to a GPU once. For the CPU it stays an
array and is read in chunks, since making a tensor of it would copy it.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from tfal._internal import device
from tfal._internal.tensorflow import tf

Values: TypeAlias = Any
"""An array or a tensor whose second axis runs over the points."""
Points: TypeAlias = Any
"""A slice, or positions in a list, an array or a tensor."""
Sampler = TypeVar("Sampler", bound=Callable[..., Any])


def beside_the_pool(sampler: Sampler) -> Sampler:
    """Make a sampler run on the device of its pool, if that is a tensor."""

    @functools.wraps(sampler)
    def placed_sampler(pool: Any, *arguments: Any, **options: Any) -> Any:
        with tf.device(pool.device) if tf.is_tensor(pool) else contextlib.nullcontext():
            return sampler(pool, *arguments, **options)

    return cast(Sampler, placed_sampler)


def placed(values: Values) -> Values:
    """Real numbers on the current device. A tensor is then float32 or float64."""
    if not tf.is_tensor(values) and device.on_cpu():
        return values
    tensor = tf.convert_to_tensor(values)
    tensor = tensor if tensor.device == device.current() else tf.identity(tensor)
    return tensor if tensor.dtype in (tf.float32, tf.float64) else tf.cast(tensor, tf.float64)


def select(values: Values, points: Points) -> Values:
    """``values[:, points]``, as an array or a tensor like ``values``."""
    if isinstance(points, slice):
        return values[:, points]
    if tf.is_tensor(values):
        return tf.gather(values, tf.convert_to_tensor(points, tf.int64), axis=1)
    return values[:, np.asarray(points, np.intp)]


def as_tensor(values: Values, dtype: tf.DType = tf.float64) -> tf.Tensor:
    if tf.is_tensor(values):
        return tf.cast(values, dtype)
    return tf.constant(np.ascontiguousarray(values, dtype.as_numpy_dtype))


def extremes(values: Values) -> tuple[float, float]:
    """The least and the greatest value, which are NaN if any value is."""
    if tf.is_tensor(values):
        return float(tf.reduce_min(values)), float(tf.reduce_max(values))
    return float(values.min()), float(values.max())


def joined(parts: Sequence[tf.Tensor]) -> tf.Tensor:
    """Concatenate the chunks' vectors. An empty pool has no chunks, and gives an empty vector."""
    return tf.concat(parts, 0) if parts else tf.zeros([0], tf.float64)
