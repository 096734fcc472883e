"""Counting, selecting and chunking rows, which is all that the learner needs of its inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_ROWS, _ROW_STEP = 32, 256


def is_sparse(x: object) -> bool:
    """Whether ``x`` is one of SciPy's sparse matrices or arrays."""
    return hasattr(x, "tocsr")


def row_count(x: Any) -> int:
    """``len(x)``, which a sparse matrix refuses to give."""
    return x.shape[0] if is_sparse(x) else len(x)


def take(x: Any, rows: NDArray[np.intp]) -> Any:
    """The given rows of an array, a DataFrame, a list or a sparse matrix, by position."""
    if hasattr(x, "iloc"):
        return x.iloc[rows]
    if isinstance(x, list | tuple):
        return [x[row] for row in rows]
    return x.tocsr()[rows] if is_sparse(x) else x[rows]


def padded_size(count: int, limit: int) -> int:
    """The least of a few fixed sizes that holds ``count`` rows, or ``limit`` if that is smaller.

    TensorFlow's oneDNN kernels keep most of a megabyte for each shape of float32 product that they have seen. The
    pool shrinks and the labelled set grows with every round, so their own sizes would make memory grow.
    """
    step = min(1 << max(count - 1, _FEWEST_ROWS - 1).bit_length(), _ROW_STEP)
    return min(-(-max(count, 1) // step) * step, limit)


def padded_chunks(rows: NDArray[Any], limit: int) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Cut rows into chunks of a ``padded_size``, each with its place. Copies of the last row fill the last one."""
    for start in range(0, len(rows), limit):
        stop = min(start + limit, len(rows))
        padded = np.arange(start, start + padded_size(stop - start, limit))
        yield slice(start, stop), rows[np.minimum(padded, stop - 1)]


def positions(name: str, rows: Any, size: int) -> NDArray[np.intp]:
    """``rows`` as distinct positions in a pool of ``size`` rows."""
    array = np.atleast_1d(np.asarray(sorted(rows) if isinstance(rows, set | frozenset) else rows))
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        hint = "; for a mask use np.flatnonzero" if array.dtype == bool else ""
        raise ValueError(f"{name} must be a list of whole-number positions in the pool{hint}")
    outside = array[(array < 0) | (array >= size)]
    if outside.size:
        raise ValueError(f"{name} has position {outside[0]}, but the pool's positions are 0 to {size - 1}")
    values, counts = np.unique(array, return_counts=True)
    if (counts > 1).any():
        raise ValueError(f"{name} has position {values[counts > 1][0]} more than once")
    return array.astype(np.intp)
