"""The independent parts of a space: a list of levels, a range, a range with a step, and a mixture.

Each gives values for its settings from a number between 0 and 1, so a quasi-random sample needs no grid.
"""

import bisect
import itertools
import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfal._internal.repeats import denoised

Array = NDArray[np.float64]
Columns = dict[str, NDArray[Any]]

_RANGE_VALUES = 1000
_USUAL_LATTICE, _LONGEST_LATTICE = 100_000, 2_000_000


class Factor:
    """One setting, or the settings of one mixture."""

    @property
    def size(self) -> float:
        """The number of distinct values, which is infinite for a range without a step."""
        raise NotImplementedError

    def ranked(self, ranks: Sequence[int]) -> Columns:
        """The values with these numbers, counted from zero."""
        raise NotImplementedError

    def at(self, u: Array, rng: np.random.Generator) -> Columns:
        """Values that are spread as evenly as ``u`` is between 0 and 1."""
        # A mixture can have more values than a float has digits, so random digits follow those of u.
        digits, size = random.Random(int(rng.integers(2**62))), int(self.size)
        return self.ranked([(int(share * 2**30) * size + digits.randrange(size)) >> 30 for share in u])

    def between(self, starts: pd.DataFrame, ends: Columns, shares: Array, rng: np.random.Generator) -> Columns:
        """The valid values nearest to start + share · (end - start). Only ``ends`` must lie inside the space."""
        raise NotImplementedError


@dataclass(frozen=True)
class Levels(Factor):
    name: str
    values: Sequence[Any]

    @property
    def size(self) -> float:
        return len(self.values)

    @property
    def are_categories(self) -> bool:
        return isinstance(self.values[0], str | bool)

    def ranked(self, ranks: Sequence[int]) -> Columns:
        return {self.name: pd.Series(self.values).to_numpy()[list(ranks)]}

    def between(self, starts: pd.DataFrame, ends: Columns, shares: Array, rng: np.random.Generator) -> Columns:
        """A level has no neighbours: it stays, or changes to the end's with the share's size as its probability."""
        ranks = pd.Index(self.values).get_indexer(starts[self.name])
        stays = (ranks >= 0) & (rng.random(len(shares)) >= np.abs(shares))
        return {self.name: np.where(stays, self.ranked(ranks.tolist())[self.name], ends[self.name])}

    def holds(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """A number may be off by 1%, as a thermometer's reading is, but not by a tenth of the way to the next."""
        if self.are_categories:
            return pd.Series(values).isin(self.values).to_numpy()
        levels = np.sort(np.array(self.values, float))
        slack = np.minimum(0.01 * np.abs(levels), 0.1 * np.diff(levels).min(initial=np.inf))
        return (np.abs(denoised(pd.to_numeric(values, errors="coerce"))[:, None] - levels) <= slack).any(axis=1)


@dataclass(frozen=True)
class Range(Factor):
    """Numbers from ``low`` to ``high``. Without a step they are rounded to some three digits, as one would set them."""

    name: str
    low: Decimal
    high: Decimal
    step: Decimal | None = None
    log: bool = False
    fineness: int = _RANGE_VALUES  # roughly the number of round values in the range, or in each of its powers of ten

    @property
    def size(self) -> float:
        return math.floor((self.high - self.low) / self.step) + 1 if self.step else math.inf

    def ranked(self, ranks: Sequence[int]) -> Columns:
        assert self.step
        return {self.name: _as_numbers([self.low + rank * self.step for rank in ranks], [self.low, self.step])}

    def at(self, u: Array, rng: np.random.Generator) -> Columns:
        if self.step:
            return super().at(u, rng)
        low, high = self._on_scale([self.low, self.high])
        return self._nearest(low + u * (high - low))

    def between(self, starts: pd.DataFrame, ends: Columns, shares: Array, rng: np.random.Generator) -> Columns:
        return self._nearest(self.towards(starts, ends, shares))

    def towards(self, starts: pd.DataFrame, ends: Columns, shares: Array) -> Array:
        """The points on the way, on the range's own scale. A start with a gap leads straight to the end."""
        start, end = self._on_scale(starts[self.name]), self._on_scale(ends[self.name])
        return np.where(np.isnan(start), end, start + shares * (end - start))

    def holds(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each value lies in the range, on a step or not."""
        values = denoised(values)
        return (float(self.low) <= values) & (values <= float(self.high))

    def _on_scale(self, values: Any) -> Array:
        inside = np.clip(np.asarray(values, float), float(self.low), float(self.high))
        return np.log10(inside) if self.log else inside

    def _nearest(self, points: Array) -> Columns:
        low, high = float(self.low), float(self.high)
        points = np.clip(points, *self._on_scale([low, high]))
        if self.step:
            return self.ranked([min(round((point - low) / float(self.step)), int(self.size) - 1) for point in points])
        values = 10**points if self.log else points
        spans = np.minimum(values, high - low) if self.log else np.full(len(points), high - low)
        places = -np.round(np.log10(spans / self.fineness)).astype(int)
        return {self.name: np.clip([round(float(v), int(p)) for v, p in zip(values, places, strict=True)], low, high)}


class _Lattice(NamedTuple):
    """A mixture in whole numbers."""

    unit: Decimal
    units: int  # how many there are to share out, beyond the parts' lower ends
    parts: list[tuple[int, int]]  # for each part, the units in one of its steps, and the most steps it can take


class _Counts(NamedTuple):
    """Tables of how many mixtures there are, indexed by a part i and a number of units r."""

    ways: list[list[int]]  # the mixtures of the parts from i on that take exactly r units
    sums: list[list[int]]  # ways[i + 1][r] + ways[i + 1][r - stride] + …, for the units in a step of part i


@dataclass(frozen=True)
class Mixture(Factor):
    """Ranges that add up to ``total``, exactly.

    Each part is its lower end plus a whole number of units. Counting the ways in which the later parts can take
    what the earlier ones leave gives every mixture a rank, so all are equally likely however tight the ranges are.
    """

    parts: Sequence[Range]
    total: Decimal

    @cached_property
    def _lattice(self) -> _Lattice:
        """The unit is the greatest common divisor of all steps and of what is to be shared out."""
        free, steps = self.total - sum(part.low for part in self.parts), [p.step for p in self.parts if p.step]
        sizes = [free, *steps]
        if spans := [min(part.high - part.low, free) for part in self.parts if not part.step]:
            exponent = max((min(spans) / _RANGE_VALUES).adjusted(), (free / _USUAL_LATTICE).adjusted())
            sizes += [Decimal(1).scaleb(exponent), *spans]
        digit = Decimal(1).scaleb(min(int(size.normalize().as_tuple().exponent) for size in sizes))
        unit = digit * (math.gcd(*(int(size / digit) for size in sizes)) or 1)
        if free / unit > _LONGEST_LATTICE:
            raise ValueError(
                f"its total would be shared out in steps of {unit:f}, which is too fine: use rounder numbers"
            )
        own = [part.step or unit for part in self.parts]
        counts = [int((part.high - part.low) / step) for part, step in zip(self.parts, own, strict=True)]
        parts = [(int(step / unit), count) for step, count in zip(own, counts, strict=True)]
        return _Lattice(unit, int(free / unit), parts)

    @cached_property
    def _counts(self) -> _Counts:
        _, units, parts = self._lattice
        ways, sums = [[1] + [0] * units], list[list[int]]()
        for stride, most in reversed(parts):
            running, reach = list(ways[0]), stride * (most + 1)
            for start in range(min(stride, units + 1)):
                running[start::stride] = itertools.accumulate(running[start::stride])
            ways.insert(0, [count - (running[r - reach] if r >= reach else 0) for r, count in enumerate(running)])
            sums.insert(0, running)
        return _Counts(ways, sums)

    @property
    def size(self) -> float:
        return self._counts.ways[0][-1] if self.total >= sum(part.low for part in self.parts) else 0

    def ranked(self, ranks: Sequence[int]) -> Columns:
        return self._values([self._steps_of_rank(rank) for rank in ranks])

    def between(self, starts: pd.DataFrame, ends: Columns, shares: Array, rng: np.random.Generator) -> Columns:
        unit = float(self._lattice.unit)
        wanted = np.transpose([(part.towards(starts, ends, shares) - float(part.low)) / unit for part in self.parts])
        return self._values([self._steps_nearest(units) for units in self._projected(wanted)])

    def _projected(self, wanted: Array) -> Array:
        """The nearest whole units ``[rows, parts]`` that fit the ranges and the total. A part at an end stays there."""
        _, units, parts = self._lattice
        most = np.array([stride * count for stride, count in parts])
        low, high = -wanted.max(axis=1, keepdims=True), (most - wanted).max(axis=1, keepdims=True)
        for _ in range(50):  # Bisection for the one shift of all parts that meets the total.
            shift = (low + high) / 2
            fitted = np.clip(wanted + shift, 0, most)
            short = fitted.sum(axis=1, keepdims=True) < units
            low, high = np.where(short, shift, low), np.where(short, high, shift)
        return np.diff(fitted.cumsum(axis=1).round(), prepend=0)

    def _steps_of_rank(self, rank: int) -> list[int]:
        """How many steps each part takes in the mixture of this rank."""
        left, steps = self._lattice.units, []
        for (stride, most), sums in zip(self._lattice.parts, self._counts.sums, strict=True):
            # sums[left] - sums[left - j · stride] mixtures take fewer than j steps of this part.
            choices = range(left, max(left - stride * most, 0) - 1, -stride)
            steps.append(bisect.bisect_right(choices, rank - sums[left], key=lambda r, sums=sums: -sums[r]) - 1)  # type: ignore[misc]
            rest = choices[steps[-1]]
            rank -= sums[left] - sums[rest]
            left = rest
        return steps

    def _steps_nearest(self, wanted: Array) -> list[int]:
        """Part by part, the steps nearest to the ``wanted`` units that still let the later parts reach the total."""
        left, steps = self._lattice.units, []
        for (stride, most), ways, units in zip(self._lattice.parts, self._counts.ways[1:], wanted, strict=True):
            last = min(most, left // stride)
            first = min(max(round(units / stride), 0), last)
            outwards = (j for gap in range(last + 1) for j in (first + gap, first - gap) if 0 <= j <= last)
            steps.append(next(j for j in outwards if ways[left - j * stride]))
            left -= steps[-1] * stride
        return steps

    def _values(self, steps: list[list[int]]) -> Columns:
        unit, _, parts = self._lattice
        return {
            part.name: _as_numbers([part.low + row[i] * stride * unit for row in steps], [part.low, stride * unit])
            for i, (part, (stride, _)) in enumerate(zip(self.parts, parts, strict=True))
        }


def _as_numbers(values: list[Decimal], made_of: Iterable[Decimal]) -> NDArray[Any]:
    """Integers if they are sums of integers of a moderate size, and otherwise floats."""
    whole = all(number == number.to_integral_value() for number in made_of) and max(map(abs, values), default=0) < 2**53
    return np.array(values, float).astype(int if whole else float)
