"""Columns of numbers and of categories as a model's inputs. The commands and the default models share this."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfal._internal.checks import check_feature_shape, refuse_sparse
from tfal._internal.rows import column_names

Array = NDArray[np.float64]

MAX_CATEGORIES = 200
"""The most levels of a text column that get an input of their own. The rarer ones share a row of zeros."""
_FARTHEST = 1e6


class Declared(NamedTuple):
    """What a user has said of a column of numbers. Such a column is never tamed."""

    log: bool = False


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, standardised, with gaps at the median.

    A value becomes z = (value - middle) / spread, and then the input (z - shift) / scale. In a tamed column the spread
    comes from the middle 90% of the values, and a z beyond ±3 is drawn in towards ±3, so that a few far-out rows rule
    neither the picks nor the predictions.

    Attributes:
        logarithm: whether the values are first replaced by their logarithms.
        drawn_in: whether any of the rows that the column was measured on lies beyond ±3.
        low, high: the range of those rows' inputs.
    """

    middle: float = 0.0
    spread: float = 1.0
    tame: bool = False
    logarithm: bool = False
    drawn_in: bool = False
    shift: float = 0.0
    scale: float = 1.0
    low: float = 0.0
    high: float = 1.0

    width = 1

    @classmethod
    def of(cls, values: Array, *, tame: bool) -> Self:
        known = values[~np.isnan(values)]
        if not known.size:
            return cls(tame=tame)
        low, middle, high = np.quantile(known, [0.05, 0.5, 0.95])
        # A series such as 0.01, 0.1, 1, 10 is spread evenly by its logarithm, and crowded at one end without.
        logarithm = bool(tame and known.min() > 0 and high >= 100 * low and middle - low < (high - low) / 5)
        if logarithm:
            known = np.log(known)
            low, middle, high = np.quantile(known, [0.05, 0.5, 0.95])
        extreme = np.abs(known - middle).max()
        # The middle 90% of a normal distribution are 3.3 standard deviations wide.
        spread = (high - low) / 3.3 if tame else 0.0
        if not spread:  # All values then lie within ±3. A constant column is measured by its size.
            spread = extreme / 3 or abs(middle) or 1.0
        drawn_in = bool(extreme > (3 + 1e-9) * spread and len(np.unique(known)) > 2)
        column = cls(float(middle), float(spread), tame, logarithm, drawn_in)
        z = np.sort(column.apply(values)[:, 0])  # Sorted, so that the rows' order does not even change the rounding.
        shift, scale = z.mean(), z.std() or 1.0
        return replace(column, shift=shift, scale=scale, low=(z.min() - shift) / scale, high=(z.max() - shift) / scale)

    def apply(self, values: Array) -> Array:
        """``[rows, 1]``"""
        with np.errstate(all="ignore"):
            z = ((np.log(np.maximum(values, 0)) if self.logarithm else values) - self.middle) / self.spread
        z = np.nan_to_num(z, posinf=1e300, neginf=-1e300)
        if self.tame:
            z = np.clip(z, -3, 3) + np.sign(z) * np.log1p(np.log1p(np.maximum(np.abs(z) - 3, 0)))
        return (np.clip(z, -_FARTHEST, _FARTHEST)[:, None] - self.shift) / self.scale


@dataclass(frozen=True)
class Categories:
    """A column with an input for each level. A gap, and any other value, is none of the levels."""

    levels: Sequence[str]

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """A pandas ``category`` keeps all its levels. A text column with another value in every row gets none."""
        if isinstance(column.dtype, pd.CategoricalDtype) and len(column.cat.categories) <= MAX_CATEGORIES:
            return cls(list(dict.fromkeys(map(level_name, column.cat.categories))))
        counts = column.astype(object).dropna().map(level_name).value_counts().drop("", errors="ignore").sort_index()
        if len(counts) == counts.sum() > 2:
            return cls([])
        return cls(sorted(counts.nlargest(MAX_CATEGORIES).index, key=str.casefold))

    @property
    def width(self) -> int:
        return len(self.levels)

    def apply(self, column: pd.Series) -> Array:
        """``[rows, levels]``"""
        codes, distinct = pd.factorize(column)
        places = pd.Index(self.levels, dtype=object).get_indexer(pd.Index(map(level_name, distinct), dtype=object))
        levels = np.r_[places, -1][codes]  # A gap has the code -1, and so gets the last entry, which is no level.
        return (levels[:, None] == np.arange(self.width)).astype(float)


@dataclass(frozen=True)
class Encoding:
    """How each column of a table becomes inputs. ``names`` is empty for an array, whose columns go by position."""

    names: Sequence[str]
    columns: Sequence[Numbers | Categories]

    @classmethod
    def of(cls, x: Any, name: str = "x", *, tame: bool = True, declared: Mapping[str, Declared] | None = None) -> Self:
        """Measure the rows of a DataFrame or an array."""
        table, columns = _table(x, name), list[Numbers | Categories]()
        for title, column in table.items():
            if _holds_categories(column):
                columns.append(Categories.of(column))
            else:
                columns.append(Numbers.of(_numbers(column, name), tame=tame and str(title) not in (declared or {})))
        if not any(column.width for column in columns):
            raise ValueError(f"{name} has no column to predict from: each holds another text in every row")
        return cls(column_names(x), columns)

    def apply(self, x: Any, name: str = "x") -> Array:
        """``[rows, inputs]``. A DataFrame's columns are found by name, and further ones are passed over."""
        table, names = _table(x, name), column_names(x)
        if self.names and names and names != self.names:
            if absent := [title for title in self.names if names.count(title) != 1]:
                raise ValueError(f"{name} needs one column {absent[0]!r}, and has the columns {names}")
            table = table.iloc[:, [names.index(title) for title in self.names]]
        if table.shape[1] != len(self.columns):
            raise ValueError(f"{name} has {table.shape[1]} features, but the model has {len(self.columns)}")
        return np.hstack(
            [
                column.apply(_numbers(cells, name)) if isinstance(column, Numbers) else column.apply(cells)
                for column, (_, cells) in zip(self.columns, table.items(), strict=True)
            ]
        )

    @property
    def groups(self) -> NDArray[np.intp]:
        """For each input, the number of its column among those that have inputs."""
        widths = [column.width for column in self.columns if column.width]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def numeric(self) -> NDArray[np.bool_]:
        """For each input, whether it is a number and not a level."""
        return np.array([isinstance(column, Numbers) for column in self.columns for _ in range(column.width)])

    def in_unit_cube(self, inputs: Array) -> Array:
        """The inputs with each range of numbers from 0 to 1, and with any two levels a distance of 1 apart."""
        ranges = [
            (column.low, column.high - column.low or 1.0) if isinstance(column, Numbers) else (0.0, np.sqrt(2))
            for column in self.columns
            for _ in range(column.width)
        ]
        low, length = np.transpose(ranges)
        return (inputs - low) / length

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    @functools.lru_cache(maxsize=8)
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(stored["names"], [(Categories if "levels" in c else Numbers)(**c) for c in stored["columns"]])


def level_name(value: object) -> str:
    """A level's name. pandas turns whole numbers into floats when a column has a gap, so 1.0 is the level 1."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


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
