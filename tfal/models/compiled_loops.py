"""Loops compiled by Numba, called from a TensorFlow graph. They speed up two networks on a CPU, and are optional."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

from tfal._internal.tensorflow import tf


def available() -> bool:
    """Whether Numba is installed and TensorFlow computes on the CPU. A GPU would have to copy each array out."""
    return bool(importlib.util.find_spec("numba")) and not tf.config.get_visible_devices("GPU")


def call(loop: Callable[..., Any], arguments: Sequence[Any], like: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """The loop's results, which have the shapes and types of ``like``."""
    results = tf.numpy_function(loop, arguments, [each.dtype for each in like], stateful=False)
    return [tf.ensure_shape(result, each.shape) for result, each in zip(tf.nest.flatten(results), like, strict=True)]
