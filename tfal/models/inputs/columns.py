"""How one column becomes inputs. The labelled rows say what is normal, and the pool only how far a column reaches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]

MAX_CATEGORIES = 200
"""The most levels of a column of text that get an input of their own, and the most that do so without a label."""
_FARTHEST = 1e6
_GROSS = 3
"""A declared range is tamed only for a label that lies this many times as far out as its ends and the other labels."""
_LEAST_SHARE = 0.25
"""A column's scale is at least this share of its reach, so that labels that hardly vary do not magnify their noise."""


class Declared(NamedTuple):
    """What a user has said of a column of numbers. With ``log=None``, labels outside the range decide that."""

    log: bool | None = False
    low: float | None = None
    high: float | None = None

    def takes_logarithm(self, values: Array) -> bool:
        """A range that has been narrowed keeps the scale on which the labelled values were chosen."""
        if self.log is not None:
            return self.log
        return bool(np.mean(values != np.clip(values, self.low, self.high)) > 0.1) and spans_decades(values)


def spans_decades(values: Array) -> bool:
    """Whether values are crowded at their low end, as 0.01, 0.1, 1 and 10 are. A few may be zero."""
    positive = values[values > 0]
    if not positive.size or values.min() < 0 or len(positive) < 0.8 * len(values):
        return False
    low, middle, high = np.quantile(positive, [0.05, 0.5, 0.95])
    return bool(high >= 100 * low and middle - low < (high - low) / 5)


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, standardised, with gaps at the median.

    A value becomes z = (value - middle) / spread, and then the input (z - shift) / scale. In a tamed column the spread
    comes from the middle 90% of the values, and a z beyond ±3 is drawn in towards ±3, so that a few far-out rows rule
    neither the picks nor the predictions.

    Attributes:
        logarithm: whether the values are first replaced by their logarithms. Zero then counts as ``floor``.
        drawn_in: whether any of the rows that the column was measured on lies beyond ±3.
        low, high: the range of those rows' inputs.
        least, most: the range of their z, before it is drawn in.
        gaps: whether any of them has a gap. A second input then marks the gaps, to keep them apart from the median.
        idle: whether the column gives no input, because it is constant.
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
    floor: float = 0.0
    least: float = -3.0
    most: float = 3.0
    gaps: bool = False
    idle: bool = False

    @classmethod
    def of(cls, values: Array, declared: Declared | None, pool: Self | None = None) -> Self:
        known, tame = np.sort(values[~np.isnan(values)]), declared is None  # Sorted, to fix even the rounding.
        gaps = len(known) < len(values)
        if not known.size:
            return replace(pool or cls(tame=tame), gaps=True, least=0.0, most=0.0)
        logarithm = (
            declared.takes_logarithm(known) if declared else spans_decades(known) or bool(pool and pool.logarithm)
        )
        ends = np.array([end for end in (declared or Declared())[1:] if end is not None], float)
        positive = np.r_[known[known > 0], ends[ends > 0]]
        floor = (positive.min() / 10 if positive.size else pool.floor if pool else 1.0) if logarithm else 0.0
        column = cls(tame=tame, logarithm=logarithm, floor=floor, gaps=gaps)
        points = column._z(known)
        reach = pool.reach if pool and pool.logarithm == logarithm else 0.0
        if ends.size:
            reach = float(np.ptp(column._z(ends)))

        low, middle, high = np.quantile(points, [0.05, 0.5, 0.95])
        extreme, shortest = np.abs(points - middle).max(), _LEAST_SHARE * reach
        # The middle 90% of a normal distribution are 3.3 standard deviations wide. Otherwise all values lie within ±3.
        usual = (high - low) / 3.3
        spread = usual if tame and usual else extreme / 3
        normal = max(3 * usual, np.abs(column._z(ends) - middle).max(initial=0))
        if ends.size and usual and extreme > _GROSS * normal:
            tame, spread = True, normal / 3
        spread = max(spread, shortest / 3.3) or abs(middle) or 1.0
        column = replace(column, tame=tame, middle=float(middle), spread=float(spread))
        z = column._z(known)
        inputs = column._tamed(z)
        shift, scale = inputs.mean(), max(inputs.std(), shortest / spread / math.sqrt(12)) or 1.0
        margin = max(shortest / spread - np.ptp(inputs), 0) / 2
        return replace(
            column,
            drawn_in=bool(tame and extreme > (3 + 1e-9) * spread and len(np.unique(known)) > 2),
            shift=shift,
            scale=scale,
            low=(inputs[0] - margin - shift) / scale,
            high=(inputs[-1] + margin - shift) / scale,
            least=z[0],
            most=z[-1],
            idle=not (extreme or reach or gaps),
        )

    @property
    def width(self) -> int:
        return 0 if self.idle else 1 + self.gaps

    @property
    def reach(self) -> float:
        """The length of the rows' range, with their outliers drawn in."""
        return (self.high - self.low) * self.scale * self.spread

    def apply(self, values: Array) -> Array:
        """``[rows, width]``"""
        inputs = (self._tamed(self._z(values)) - self.shift) / self.scale
        return np.column_stack([inputs, np.isnan(values)])[:, : self.width]

    def unknown(self, values: Array) -> Array:
        """How much about each value the inputs cannot tell a model, in standard deviations of the column.

        That is one for a first gap, for another value than the only one that has labels, and for a value without a
        logarithm unless it is a zero that has labels. Beyond the labelled range, it is the distance by which the value
        is drawn in.
        """
        z = self._z(values)
        if self.least == self.most:
            return np.where(np.isnan(values), not self.gaps, np.abs(z) > 1e-9).astype(float)
        nearest = np.clip(z, self.least, self.most)
        hidden = np.abs(z - nearest) - np.abs(self._tamed(z) - self._tamed(nearest))
        if self.logarithm:
            hidden = np.where(values <= 0, (values < 0) | (z < self.least), hidden)
        return np.where(np.isnan(values), float(not self.gaps), np.clip(hidden, 0, _FARTHEST))

    def _z(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            points = np.log(np.where(values <= 0, self.floor, values)) if self.logarithm else values
            return np.nan_to_num((points - self.middle) / self.spread, posinf=1e300, neginf=-1e300)

    def _tamed(self, z: Array) -> Array:
        if self.tame:
            z = np.clip(z, -3, 3) + np.sign(z) * np.log1p(np.log1p(np.maximum(np.abs(z) - 3, 0)))
        return np.clip(z, -_FARTHEST, _FARTHEST)


@dataclass(frozen=True)
class Categories:
    """A column with an input for each level. A gap is none of the levels.

    Attributes:
        levels: first those that have labels, and then the untried ones. An untried level that is not listed takes
            the input of the first untried one, since a model knows as little of either.
        untried: how many there are.
        gaps: whether any labelled row has a gap.
        idle: whether the column gives no input, because it is constant.
    """

    levels: Sequence[str]
    untried: int = 0
    gaps: bool = False
    idle: bool = False

    @classmethod
    def of(cls, column: pd.Series, pool: Self | None = None, *, most: float = MAX_CATEGORIES) -> Self:
        """The ``most`` commonest levels. A text column with another value in every row of the pool gets none."""
        counts = column.value_counts().rename(level_name).groupby(level=0).sum().drop("", errors="ignore")
        counts, declared = counts[counts > 0], isinstance(column.dtype, pd.CategoricalDtype)
        is_free_text = not declared and len(counts) == counts.sum() > 2
        if not pool.levels if pool else is_free_text:
            return cls([])
        tried = sorted(counts.nlargest(int(min(most, len(counts)))).index, key=lambda level: (level.casefold(), level))
        others = pool.levels if pool else map(level_name, column.cat.categories) if declared else ()
        untried = list(dict.fromkeys(level for level in others if level not in counts))[:MAX_CATEGORIES]
        gaps = bool(counts.sum() < len(column))
        return cls([*tried, *untried], len(untried), gaps, idle=len(tried) + len(untried) + gaps == 1)

    @property
    def width(self) -> int:
        return 0 if self.idle else len(self.levels)

    @property
    def tried(self) -> Sequence[str]:
        return self.levels[: len(self.levels) - self.untried]

    def apply(self, column: pd.Series) -> Array:
        """``[rows, width]``"""
        return (self._places(column)[:, None] == np.arange(self.width)).astype(float)

    def unknown(self, column: pd.Series) -> Array:
        """One for a level or a gap that has no label, and otherwise zero."""
        places = self._places(column)
        return np.where(places < 0, not self.gaps, places >= len(self.tried)) * float(bool(self.levels))

    def _places(self, column: pd.Series) -> NDArray[np.intp]:
        """Each cell's position among the levels, or -1 for a gap."""
        codes, distinct = pd.factorize(column)
        known = {level: place for place, level in enumerate(self.levels)} | {"": -1}
        return np.array([*(known.get(level_name(value), len(self.tried)) for value in distinct), -1])[codes]


def level_name(value: object) -> str:
    """A level's name. pandas turns whole numbers into floats when a column has a gap, so 1.0 is the level 1."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
