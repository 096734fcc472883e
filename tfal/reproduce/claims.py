"""Claims and their verdicts.

A claim accepts an interval of values. Ours is the mean over seeds, with Student's 90% confidence interval (a
one-sided 5% test at each end). The claim is ``reproduced`` if that lies inside the accepted interval,
``differs`` if it lies outside, and is ``inconclusive`` if it lies across an end.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from tfal._internal.hints import DataFrame, Series
from tfal.reproduce.text import with_spread

_ROUNDING = 1e-12
"""A difference that is only rounding error must not decide a claim."""


@dataclass(frozen=True)
class Claim:
    text: str
    published: str
    values: tuple[float, ...]
    """Our measurement, one for each seed."""
    low: float
    high: float
    fitted: bool = False
    """Whether a value of the protocol was chosen to fit this claim. Agreement is then ``inconclusive``."""

    @property
    def mean(self) -> float:
        return sum(self.values) / len(self.values) if self.values else math.nan

    @property
    def spread(self) -> float:
        """The standard deviation over seeds."""
        count = len(self.values)
        return math.sqrt(sum((v - self.mean) ** 2 for v in self.values) / (count - 1)) if count > 1 else math.nan

    @property
    def summary(self) -> str:
        """The mean and the standard deviation."""
        return with_spread(self.mean, self.spread)

    @property
    def tolerance(self) -> str:
        if math.isinf(self.low) or math.isinf(self.high):
            return f"above {self.low:.3g}" if math.isinf(self.high) else f"below {self.high:.3g}"
        return f"{self.low:.3g} to {self.high:.3g}"

    @property
    def verdict(self) -> str:
        from scipy.special import stdtrit

        count = len(self.values)
        if not count:
            return "not run"
        margin = stdtrit(count - 1, 0.95) * self.spread / math.sqrt(count) if count > 1 else 0.0
        margin = max(margin, _ROUNDING)
        if self.low < self.mean - margin and self.mean + margin < self.high:
            return "inconclusive" if self.fitted else "reproduced"
        if self.mean + margin <= self.low or self.mean - margin >= self.high:
            return "differs"
        return "inconclusive"


def between(text: str, published: str, values: Iterable[float], low: float, high: float) -> Claim:
    """Values that are all missing mean that the measurement was not run."""
    values = tuple(map(float, values))
    return Claim(text, published, () if all(map(math.isnan, values)) else values, low, high)


def near(text: str, published: float, values: Iterable[float], tolerance: float) -> Claim:
    return between(text, f"{published:g}", values, published - tolerance, published + tolerance)


def above(text: str, values: Iterable[float], bound: float = 0.0, published: str = "stated") -> Claim:
    return between(text, published, values, bound, math.inf)


def below(text: str, values: Iterable[float], bound: float = 0.0, published: str = "stated") -> Claim:
    return between(text, published, values, -math.inf, bound)


def agreement(text: str, pairs: DataFrame, tolerance: float) -> Claim:
    """A whole table as one claim: the mean absolute gap between its cells and our means over the seeds.

    ``pairs`` has the columns ``cell``, ``seed``, ``published`` and ``ours``. Each seed's gaps count in the direction
    of their cell's mean gap, so the seeds' values average to the mean absolute gap and their spread is its own.
    """
    gaps = pairs["ours"] - pairs["published"]
    too_high = gaps.groupby(pairs["cell"]).transform("mean") >= 0
    return below(text, gaps.where(too_high, -gaps).groupby(pairs["seed"]).mean(), tolerance, "0")


def where(table: DataFrame, /, **wanted: object) -> DataFrame:
    """The rows of a tidy table that have these values."""
    for column, value in wanted.items():
        table = table[table[column] == value]
    return table


def by_seed(table: DataFrame, column: str, **wanted: object) -> Series:
    """Each seed's mean of ``column`` over the matching rows. Arithmetic on two of these pairs the seeds."""
    return where(table, **wanted).groupby("seed")[column].mean()
