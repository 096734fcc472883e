"""The device that TensorFlow computes on: which it is, how it rounds, and how much memory it has left."""

import functools
import os
import warnings
from pathlib import Path

from tfal._internal import memory
from tfal._internal.tensorflow import tf

_DEVICE_FILES = Path("/dev")


def current() -> str:
    """The full name of the device of the innermost ``tf.device`` block, or else of TensorFlow's first choice."""
    _warn_of_unusable_gpu()
    with tf.init_scope():
        return tf.identity(0.0).device


def on_cpu() -> bool:
    return "CPU" in current()


def uses_tf32() -> bool:
    """Whether products of float32 matrices may be rounded to TF32, because the user has turned that on again."""
    return tf.config.experimental.tensor_float_32_execution_enabled() and not on_cpu()


def free_bytes() -> int:
    """The memory that tensors can still take on the current device."""
    if on_cpu():
        return memory.free_bytes()
    name = current()
    return _memory_limit(name) - tf.config.experimental.get_memory_info(name)["current"]


@functools.cache
def _memory_limit(name: str) -> int:
    from tensorflow.python.client import device_lib

    return next(each.memory_limit for each in device_lib.list_local_devices() if name.endswith(each.name))


@functools.cache
def _warn_of_unusable_gpu() -> None:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not hidden and any(_DEVICE_FILES.glob("nvidia[0-9]*")) and not tf.config.list_physical_devices("GPU"):
        warnings.warn(
            "this machine has an NVIDIA GPU that TensorFlow cannot use, so tfal computes on the CPU. Install "
            "tfal[gpu] for the CUDA libraries. Set TF_CPP_MIN_LOG_LEVEL=0 to see TensorFlow's reason, or "
            "CUDA_VISIBLE_DEVICES=-1 to choose the CPU",
            stacklevel=2,
        )
