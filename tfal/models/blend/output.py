"""The default regressor's Gaussian processes for one output, and the draws that they make with the other members."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfal.models.process.posterior import Process
from tfal.models.scaling import Array, spread_of

MEMBERS = ("flexible", "even", "logarithmic", "trees", "network")
FLEXIBLE, EVEN, LOGARITHMIC, TREES, NETWORK = range(len(MEMBERS))


@dataclass(frozen=True)
class Logarithm:
    """Evens out a skewed target by z = log(sign · y - origin).

    The sign turns the long tail upwards, and the origin lies one standard deviation below the least sign · y.
    ``undo`` caps z at ``ceiling``, so that an extrapolation cannot explode.
    """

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
    """One output's processes, by their places in ``MEMBERS``. ``shares`` is always the weight of each member."""

    processes: dict[int, Process]
    logarithm: Logarithm

    def mean(self, member: int, u: Array) -> Array:
        """One process's prediction at rows in the unit cube."""
        return self._in_label_units(member, self.processes[member].mean(u))

    def left_out_mean(self, member: int) -> Array:
        """One process's prediction for each setting, from all other settings."""
        return self._in_label_units(member, self.processes[member].left_out()[0])

    def variance(self, shares: Array, u: Array) -> Array:
        """The processes' variance of a new measurement, which includes the noise."""
        return self._weighted(shares, lambda process: process.variance(u) + process.noise_variance)

    def left_out_variance(self, shares: Array) -> Array:
        """The processes' variance for each setting, given all other settings."""
        return self._weighted(shares, lambda process: process.left_out()[1])

    def noise_variance(self, shares: Array) -> float:
        return self._weighted(shares, lambda process: process.noise_variance)

    def functions(
        self, shares: Array, factor: float, count: int, rng: np.random.Generator, tolerance: float
    ) -> Callable[[Array, Array], Array]:
        """Fix ``count`` draws, and return ``(u, means) -> [count, points]`` to evaluate them.

        ``means`` is ``[members, points]``. The caller fills in the trees and the network, and the function overwrites
        the rows of the processes. ``factor`` multiplies the draws' variance, and ``tolerance`` is that of
        ``Process.functions``.
        """
        mixes = rng.standard_normal((count, len(MEMBERS))) * np.sqrt(factor * shares)
        mixes += (1 - mixes.sum(axis=1, keepdims=True)) * shares
        weights = self._variance_weights(shares)
        drawn = {member: self.processes[member].functions(count, rng, tolerance) for member in weights}
        for member, process in self.processes.items():
            if shares[member] and member not in weights:  # Only its mean counts, which must not advance rng.
                drawn[member] = process.functions(0, np.random.default_rng(0), tolerance)

        def draw(u: Array, means: Array) -> Array:
            deviations = np.zeros((count, len(u)))
            for member, functions in drawn.items():
                values = functions(u)
                means[member] = self._in_label_units(member, values[0])
                if member in weights:
                    deviations += math.sqrt(factor * weights[member]) * values[1:]
            return mixes @ means + deviations

        return draw

    def _in_label_units(self, member: int, mean: Array) -> Array:
        return self.logarithm.undo(mean) if member == LOGARITHMIC else mean

    def _variance_weights(self, shares: Array) -> dict[int, float]:
        """The members that give the blend its uncertainty, with weights that add up to one.

        The logarithmic process's variance is on another scale, so the flexible process stands in for it.
        """
        if EVEN not in self.processes or not shares[EVEN]:
            return {FLEXIBLE: 1.0}
        even = shares[EVEN] / shares[:TREES].sum()
        return {FLEXIBLE: 1 - even, EVEN: even}

    def _weighted(self, shares: Array, variance: Callable[[Process], Any]) -> Any:
        weights = self._variance_weights(shares)
        return sum(weight * variance(self.processes[member]) for member, weight in weights.items())
