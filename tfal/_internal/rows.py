"""Counting, selecting and joining the rows of any kind of pool."""

from collections.abc import Mapping, Sequence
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


def _is_named_tuple(x: object) -> bool:
    return isinstance(x, tuple) and hasattr(x, "_fields")


def row_count(x: Any) -> int:
    """``len(x)``, which a sparse matrix refuses to give."""
    return x.shape[0] if is_sparse(x) else len(x)


def column_names(x: object) -> list[str]:
    """A DataFrame's column names as text, and an empty list for anything else."""
    return [str(name) for name in getattr(x, "columns", ())]


def named_rows(name: str, rows: Any, known: Sequence[str], *, one: bool) -> "pd.DataFrame | None":
    """Rows whose cells carry names as a DataFrame, and None for any others.

    Args:
        known: the names that are expected, if any are. Other numbers in a Series's index are no names.
        one: whether ``rows`` is a single row, and not a collection of them.
    """
    import pandas as pd

    def has_names(row: Any) -> bool:
        if is_series(row):
            return all(isinstance(key, str) for key in row.index) or set(map(str, row.index)) == set(known)
        return isinstance(row, Mapping) or _is_named_tuple(row)

    if is_frame(rows):
        return rows
    if column_names(rows):  # Another library's table.
        return pd.DataFrame(np.asarray(rows), columns=column_names(rows))
    if isinstance(rows, np.ndarray | np.void) and rows.dtype.names:
        return pd.DataFrame(np.atleast_1d(rows))
    if one:
        rows = [rows]
    elif isinstance(rows, Mapping):
        columns = {key: list(cells) if np.ndim(cells) else [cells] for key, cells in rows.items()}
        if len({len(cells) for cells in columns.values()}) > 1:
            raise ValueError(f"the entries of {name} differ in length: give each name one value for each row")
        return pd.DataFrame(columns)
    if not isinstance(rows, list | tuple) or not any(map(has_names, rows)):
        return None
    if not all(map(has_names, rows)):
        raise ValueError(f"some rows of {name} have names and others have none")
    records = [row._asdict() if _is_named_tuple(row) else dict(row) for row in rows]
    if other := next((record for record in records if record.keys() != records[0].keys()), None):
        raise ValueError(f"one row of {name} has the names {list(records[0])}, but another has {list(other)}")
    return pd.DataFrame(records)


def in_order(name: str, frame: "pd.DataFrame", names: list[str], owner: str) -> "pd.DataFrame":
    """The frame with its columns in the order of ``names``, of which an error says "``owner`` ``names``"."""
    given = column_names(frame)
    if given == names:
        return frame
    if sorted(given) != sorted(names) or len(set(names)) < len(names):
        raise ValueError(f"{name} has the columns {given}, but {owner} {names}")
    return frame.iloc[:, [given.index(column) for column in names]]


def take(x: Any, rows: NDArray[np.intp]) -> Any:
    """The given rows of an array, a DataFrame, a list or a sparse matrix, by position."""
    if is_frame(x) or is_series(x):
        return x.iloc[rows]
    if isinstance(x, list | tuple):
        return [x[row] for row in rows]
    return x.tocsr()[rows] if is_sparse(x) else x[rows]


def as_rows_of(x: Any, new: Any) -> Any:
    """``new`` as a collection of rows for the pool ``x``, where it is a single row or carries names."""
    if is_frame(x):
        names = column_names(x)
        if is_series(new) and len(names) == 1 and set(map(str, new.index)) != set(names):
            return new.to_frame(names[0] if new.name is None else new.name)
        one = is_series(new) or _is_named_tuple(new)
        table = named_rows("x_new", new, names, one=one)
        return table if table is not None else [list(new)] if one else new
    if isinstance(x, list | tuple) and isinstance(x[0], Mapping):
        if is_frame(new):
            return new.to_dict("records")
        return [dict(new)] if is_series(new) or isinstance(new, Mapping) else new
    if is_series(new) and not is_sparse(x) and not is_series(x) and np.ndim(take(x, np.arange(1))[0]):
        new = new.to_frame().T.infer_objects()
    return new.to_numpy() if is_frame(new) else new


def joined(x: Any, new: Any) -> Any:
    """The rows of ``x`` and then those of ``new``, in a container of the first one's kind."""
    if is_frame(x):
        return _joined_frames(x, new)
    if is_series(x):
        return _joined_frames(x.to_frame(0), np.asarray(new, object))[0].rename(x.name)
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

    if not is_frame(new):
        shape = np.asarray(new, object).shape
        if (shape[1:] or (1,)) != x.shape[1:]:
            raise ValueError(f"x_new has the shape {list(shape)}, but each row of the pool has {x.shape[1]} columns")
        new = pd.DataFrame(new, columns=x.columns).infer_objects()
    rows = in_order("x_new", new, column_names(x), "the pool has").set_axis(x.columns, axis=1)
    # A column of None would turn the pool's numbers into objects.
    rows = rows.astype({name: float for name in x.select_dtypes("number") if rows[name].isna().to_numpy().all()})
    frame = pd.concat([x, rows])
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
