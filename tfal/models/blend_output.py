"""The default regressor's Gaussian processes for one output, and the draws that they make with the other members."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tfal.models.process import Process
from tfal.models.scaling import Array, spread_of

MEMBERS = ("flexible", "even", "logarithmic", "trees", "network")
FLEXIBLE, EVEN, LOGARITHMIC, TREES, NETWORK = range(len(MEMBERS))


@dataclass(frozen=True)
class Logarithm:
    """Evens out a skewed target: the logarithm of the distance from a point one deviation beyond its short end."""

    sign: float
    origin: float
    ceiling: float

    @classmethod
    def of(cls, y: Array) -> "Logarithm":
        scale = spread_of(y)
        sign = 1.0 if np.mean(((y - y.mean()) / scale) ** 3) > -1e-9 else -1.0
        origin = (sign * y).min() - scale
        return cls(sign, origin, math.log((sign * y).max() - origin) + 1)

    def apply(self, y: Array) -> Array:
        return np.log(self.sign * y - self.origin)

    def undo(self, z: Array) -> Array:
        return self.sign * (np.exp(np.minimum(z, self.ceiling)) + self.origin)


@dataclass(frozen=True)
class Output:
    """One output's processes, by their places in ``MEMBERS``."""

    processes: dict[int, Process]
    logarithm: Logarithm

    def left_out(self, member: int) -> Array:
        mean = self.processes[member].left_out()[0]
        return self.logarithm.undo(mean) if member == LOGARITHMIC else mean

    def mean(self, member: int, u: Array) -> Array:
        mean = self.processes[member].mean(u)
        return self.logarithm.undo(mean) if member == LOGARITHMIC else mean

    def uncertain(self, shares: Array) -> list[tuple[float, Process]]:
        """The processes that give the blend its uncertainty, with weights that add up to one."""
        if EVEN not in self.processes or not shares[EVEN]:
            return [(1.0, self.processes[FLEXIBLE])]
        even = shares[EVEN] / shares[:TREES].sum()
        return [(1 - even, self.processes[FLEXIBLE]), (even, self.processes[EVEN])]

    def drawer(
        self, shares: Array, factor: float, count: int, rng: np.random.Generator, tolerance: float
    ) -> Callable[[Array, Array], Array]:
        """A function from rows in the unit cube, and the members' means without the processes', to ``count`` draws."""
        mixes = rng.standard_normal((count, len(MEMBERS))) * np.sqrt(factor * shares)
        mixes += (1 - mixes.sum(axis=1, keepdims=True)) * shares
        drawn = {
            member: (math.sqrt(factor * weight), process.functions(count, rng, tolerance))
            for member, (weight, process) in zip((FLEXIBLE, EVEN), self.uncertain(shares), strict=False)
        }
        others = [member for member in self.processes if shares[member] and member not in drawn]
        means_alone = {
            member: self.processes[member].functions(0, np.random.default_rng(0), tolerance) for member in others
        }

        def draw(u: Array, means: Array) -> Array:
            deviations = np.zeros((count, len(u)))
            for member, (weight, functions) in drawn.items():
                values = functions(u)
                means[member] = values[0]
                deviations += weight * values[1:]
            for member, mean in means_alone.items():
                means[member] = self.logarithm.undo(mean(u)[0]) if member == LOGARITHMIC else mean(u)[0]
            return mixes @ means + deviations

        return draw
