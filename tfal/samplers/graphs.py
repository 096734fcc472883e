"""Compile a function of tensors with all sizes left open, so that a new pool or number of draws compiles nothing."""

import functools
from collections.abc import Callable
from typing import Any

from tfal._internal.tensorflow import tf


def graph(function: Callable[..., Any], *, per_outputs: bool = False) -> Callable[..., Any]:
    """Trace ``function`` once for each combination of its arguments' types and ranks.

    Arguments that are not tensors become float64 or int64 scalars.
    """

    @functools.cache
    def traced(*kinds: tuple[tf.DType, tuple[int | None, ...]]) -> Callable[..., Any]:
        specs = [tf.TensorSpec(shape, dtype) for dtype, shape in kinds]
        return tf.function(function, autograph=False).get_concrete_function(*specs)

    def open_shape(place: int, tensor: tf.Tensor) -> tuple[int | None, ...]:
        sizes = tuple(tensor.shape)
        if per_outputs and len(sizes) == 3:
            return (None, sizes[1], None) if place == 0 else (None, sizes[1], sizes[2])
        return (None,) * len(sizes)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        tensors = [_as_tensor(argument) for argument in arguments]
        return traced(*((each.dtype, open_shape(place, each)) for place, each in enumerate(tensors)))(*tensors)

    return call


def graph_per_outputs(function: Callable[..., Any]) -> Callable[..., Any]:
    """``graph``, with a trace for each number of outputs.

    The first argument is ``[points, outputs, R]``, and any other of rank 3 is ``[points, outputs, outputs]``.
    """
    return graph(function, per_outputs=True)


def _as_tensor(argument: Any) -> tf.Tensor:
    if tf.is_tensor(argument):
        return argument
    return tf.constant(argument, tf.int64 if isinstance(argument, int) else tf.float64)
