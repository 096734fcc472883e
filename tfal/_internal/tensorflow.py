"""The one place that imports TensorFlow, without its start-up log.

Set ``TF_CPP_MIN_LOG_LEVEL`` yourself to see that log.
"""

import contextlib
import os
import sys
from collections.abc import Iterator

from tfal._internal import memory

__all__ = ["quiet", "tf", "uses_onednn"]

_SILENT = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3"
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
memory.spare_address_space()


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Hide what native code writes to standard error before TensorFlow's log level applies."""
    if not _SILENT or sys.stderr is None:
        yield
        return
    sys.stderr.flush()
    saved = os.dup(2)
    with open(os.devnull, "w") as sink:  # noqa: PTH123
        os.dup2(sink.fileno(), 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)


with quiet():
    import tensorflow as tf
    from tensorflow.python.util import _pywrap_util_port

# TF32 keeps 10 bits of a product's mantissa, which would blur the small differences between draws.
tf.config.experimental.enable_tensor_float_32_execution(False)


def uses_onednn() -> bool:
    """Say whether the CPU kernels are oneDNN's. That depends on the processor and on ``TF_ENABLE_ONEDNN_OPTS``."""
    return _pywrap_util_port.IsMklEnabled()
