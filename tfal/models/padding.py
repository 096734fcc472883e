"""Hands rows to TensorFlow in a few fixed sizes, so that memory stays flat over many rounds.

Its oneDNN kernels keep most of a megabyte for each shape of float32 product that they have seen. The pool shrinks
and the labelled set grows with every round, so their own sizes would add some 4 MB a round.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal._internal.tensorflow import uses_onednn

_FEWEST_ROWS, _ROW_STEP = 32, 256


def padded_chunks(rows: NDArray[Any], limit: int) -> Iterator[tuple[NDArray[Any], int]]:
    """Yield chunks of at most ``limit`` rows, each with its count of real rows. Copies of the last row follow those.

    Without oneDNN nothing is added: the other kernels keep no shapes, and their rounding depends on the size.
    """
    for start in range(0, len(rows), limit):
        chunk = rows[start : start + limit]
        size = min(_fixed_size(len(chunk)), limit) if uses_onednn() else len(chunk)
        yield chunk[np.minimum(np.arange(size), len(chunk) - 1)], len(chunk)


def _fixed_size(count: int) -> int:
    """The least of 32, 64, 128 and the multiples of 256 that holds ``count`` rows."""
    step = min(1 << (max(count, _FEWEST_ROWS) - 1).bit_length(), _ROW_STEP)
    return -(-count // step) * step
