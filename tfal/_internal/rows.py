"""Counting, selecting and joining the rows of any kind of pool."""

from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd


def is_sparse(x: object) -> bool:
    """Whether ``x`` is one of SciPy's sparse matrices or arrays."""
    import scipy.sparse

    return scipy.sparse.issparse(x)


def is_frame(x: object) -> TypeGuard["pd.DataFrame"]:
    import pandas as pd

    return isinstance(x, pd.DataFrame)


def is_series(x: object) -> TypeGuard["pd.Series"]:
    import pandas as pd

    return isinstance(x, pd.Series)


def row_count(x: Any) -> int:
    """``len(x)``, which a sparse matrix refuses to give."""
    return x.shape[0] if is_sparse(x) else len(x)


def column_names(x: object) -> list[str]:
    """A DataFrame's column names as text, and an empty list for anything else."""
    return [str(name) for name in getattr(x, "columns", ())]


def take(x: Any, rows: NDArray[np.intp]) -> Any:
    """The given rows of an array, a DataFrame, a list or a sparse matrix, by position."""
    if is_frame(x) or is_series(x):
        return x.iloc[rows]
    if isinstance(x, list | tuple):
        return [x[row] for row in rows]
    return x.tocsr()[rows] if is_sparse(x) else x[rows]


def joined(x: Any, new: Any) -> Any:
    """The rows of ``x`` and then those of ``new``, in a container of the first one's kind."""
    if is_frame(x):
        return _joined_frames(x, new)
    if isinstance(x, list | tuple):
        added = new.tolist() if isinstance(new, np.ndarray) else take(new, np.arange(row_count(new)))
        return [*x, *added]
    if not is_sparse(x) and not isinstance(x, np.ndarray):
        raise ValueError(
            f"a pool of the type {type(x).__name__} cannot be extended: use an array, a list or a DataFrame"
        )
    if is_sparse(new) and not is_sparse(x):
        new = new.toarray()
    rows = new if is_sparse(new) else np.asarray(new)
    if rows.shape[1:] != x.shape[1:]:
        raise ValueError(f"x_new has the shape {list(rows.shape)}, but each row of the pool has {list(x.shape[1:])}")
    if x.dtype.kind in "biuf" and rows.dtype.kind not in "biuf":
        raise ValueError(f"x_new must hold numbers, as the pool does, not {rows.dtype}")
    if is_sparse(x):
        import scipy.sparse

        return scipy.sparse.vstack([x, type(x)(rows)], "csr")
    return np.concatenate([x, rows])


def _joined_frames(x: Any, new: Any) -> Any:
    import pandas as pd

    if not is_frame(new) and np.shape(new)[1:] not in ((), x.shape[1:]):
        raise ValueError(f"x_new has {np.shape(new)[1]} columns, but the pool has {x.shape[1]}")
    named = is_frame(new) or isinstance(new[0], dict)
    rows = pd.DataFrame(new, columns=None if named else x.columns)
    if set(rows) != set(x):
        raise ValueError(f"x_new has the columns {list(rows)}, but the pool has {list(x)}")
    frame = pd.concat([x, rows[list(x)]])
    for name in x.select_dtypes("category"):  # pandas drops the type where the categories differ.
        known = x[name].cat.categories
        more = pd.Index(rows[name].dropna().unique().tolist()).difference(known, sort=False)
        frame[name] = pd.Categorical(frame[name], known.append(more), x[name].cat.ordered)
    return frame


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
