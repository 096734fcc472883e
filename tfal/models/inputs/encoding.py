"""Columns of numbers and of categories as a model's inputs. The commands and the default models share this."""

import functools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfal._internal.checks import check_feature_shape, refuse_sparse
from tfal._internal.rows import column_names
from tfal.models.inputs.columns import MAX_CATEGORIES, Array, Categories, Declared, Numbers


@dataclass(frozen=True)
class Encoding:
    """How each column of a table becomes inputs. ``names`` is empty for an array, whose columns go by position."""

    names: Sequence[str]
    columns: Sequence[Numbers | Categories]

    @classmethod
    def of(cls, x: Any, name: str = "x", *, declared: Mapping[str, Declared] | None = None) -> Self:
        """Measure the rows of a DataFrame or an array."""
        table, declared = _table(x, name), declared or {}
        columns = [
            Categories.of(cells)
            if _holds_categories(cells)
            else Numbers.of(_numbers(cells, name), declared.get(str(title)))
            for title, cells in table.items()
        ]
        if all(isinstance(column, Categories) and not column.levels for column in columns):
            raise ValueError(f"{name} has no column to predict from: each holds another text in every row")
        return cls(column_names(x), _with_an_input(columns))

    def fitted_to(self, labelled: Any, declared: Mapping[str, Declared]) -> Self:
        """The encoding of a model that is trained on these rows, if this one is that of its pool."""
        columns = list[Numbers | Categories]()
        for title, cells, pool in self._cells(labelled, "x"):
            if isinstance(pool, Numbers):
                columns.append(Numbers.of(cells, declared.get(title), pool))
            else:
                is_declared = isinstance(cells.dtype, pd.CategoricalDtype)
                columns.append(Categories.of(cells, pool, most=math.inf if is_declared else MAX_CATEGORIES))
        return replace(self, columns=_with_an_input(columns))

    def apply(self, x: Any, name: str = "x") -> Array:
        """``[rows, inputs]``. A DataFrame's columns are found by name, and further ones are passed over."""
        return np.hstack([column.apply(cells) for _, cells, column in self._cells(x, name)])

    def unknown(self, x: Any) -> Array:
        """``[rows, columns]``: how far each cell lies from all that has labels, where its inputs do not show that."""
        return np.column_stack([column.unknown(cells) for _, cells, column in self._cells(x, "x")])

    def without_untried_names(self) -> Self:
        """The same inputs, without the names of the levels that have no label."""
        columns = [
            replace(c, levels=[*c.tried, *[""] * c.untried]) if isinstance(c, Categories) else c for c in self.columns
        ]
        return replace(self, columns=columns)

    @property
    def groups(self) -> NDArray[np.intp]:
        """For each input, the number of its column among those that have inputs."""
        widths = [column.width for column in self.columns if column.width]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def numeric(self) -> NDArray[np.bool_]:
        """For each input, whether it is a number, and marks neither a level nor a gap."""
        return np.array([isinstance(column, Numbers) and not i for column, i in self._inputs()])

    @property
    def tried(self) -> NDArray[np.bool_]:
        """For each input, whether labels can have taught a network anything about it."""
        return np.array(
            [c.least < c.most or i > 0 if isinstance(c, Numbers) else i < len(c.tried) for c, i in self._inputs()]
        )

    def in_unit_cube(self, inputs: Array) -> Array:
        """The inputs with each range of numbers from 0 to 1, and with any two levels a distance of 1 apart."""
        ranges = [
            (c.low, c.high - c.low or 1.0) if isinstance(c, Numbers) and not i else (0.0, np.sqrt(2))
            for c, i in self._inputs()
        ]
        low, length = np.transpose(ranges)
        return (inputs - low) / length

    def _inputs(self) -> list[tuple[Numbers | Categories, int]]:
        """Each input's column, and its position among that column's inputs."""
        return [(column, i) for column in self.columns for i in range(column.width)]

    def _cells(self, x: Any, name: str) -> Iterator[tuple[str, Any, Numbers | Categories]]:
        """Each column's name, its cells in ``x``, and its encoding."""
        table, names = _table(x, name), column_names(x)
        if self.names and names and names != self.names:
            if absent := [title for title in self.names if names.count(title) != 1]:
                raise ValueError(f"{name} needs one column {absent[0]!r}, and has the columns {names}")
            table = table.iloc[:, [names.index(title) for title in self.names]]
        if table.shape[1] != len(self.columns):
            raise ValueError(f"{name} has {table.shape[1]} features, but the model has {len(self.columns)}")
        for i, (column, (title, cells)) in enumerate(zip(self.columns, table.items(), strict=True)):
            title = self.names[i] if self.names else str(title)
            yield title, _numbers(cells, name) if isinstance(column, Numbers) else cells, column

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    @functools.lru_cache(maxsize=8)
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(stored["names"], [(Categories if "levels" in c else Numbers)(**c) for c in stored["columns"]])


def titles(x: Any, name: str) -> list[str]:
    """The columns' names, or for an array their positions."""
    return [str(title) for title in _table(x, name)]


def _with_an_input(columns: list[Numbers | Categories]) -> list[Numbers | Categories]:
    """A model needs an input, even while every column is constant."""
    return columns if any(column.width for column in columns) else [replace(column, idle=False) for column in columns]


def _table(x: Any, name: str) -> pd.DataFrame:
    refuse_sparse(name, x)
    if isinstance(x, pd.DataFrame):
        check_feature_shape(name, x.shape)
        return x
    rows = np.asarray(x, object if isinstance(x, list | tuple) else None)
    check_feature_shape(name, rows.shape)
    return pd.DataFrame(rows, columns=column_names(x) or None)


def _filled(column: pd.Series) -> pd.Series:
    return column.notna() & (column.astype(str).str.strip() != "")


def _holds_categories(column: pd.Series) -> bool:
    """Whether the column is a pandas ``category``, or text of which less than half spells numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind in "biufmM":
        return False
    return bool(pd.to_numeric(column[_filled(column)], errors="coerce").isna().mean() > 0.5)


def _numbers(column: pd.Series, name: str) -> Array:
    """The cells as numbers, with NaN for a gap. Dates and durations count in seconds."""
    if column.dtype.kind in "mM":
        since = column - pd.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else column
        return since.dt.total_seconds().to_numpy(float)
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (infinite := np.flatnonzero(np.isinf(values))).size:
        raise ValueError(f"{name} has an infinite value in row {infinite[0]}, column {column.name!r}")
    if column.dtype.kind not in "biuf" and (stray := np.flatnonzero(np.isnan(values) & _filled(column))).size:
        raise ValueError(
            f"{name} has {column.iloc[stray[0]]!r} in row {stray[0]}, column {column.name!r}, which otherwise holds "
            "numbers. Correct it, or mark the column as categories with astype('category')"
        )
    return values
