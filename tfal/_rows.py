"""Counting and selecting rows, which is all that the learner needs of its inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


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
