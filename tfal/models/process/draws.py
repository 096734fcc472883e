"""Whole functions from a Gaussian process: sums of random waves, and their quick evaluation in float32."""

import math
from typing import NamedTuple, Self

import numpy as np
import scipy.special
import scipy.stats
from numpy.typing import NDArray

from tfal.models.scaling import Array

FREQUENCIES = 512
_CACHED_ROWS = 64


class PriorDraws(NamedTuple):
    """Functions with the covariance a² Matérn₅/₂ + b² z·z' + 1. The last axis of the weights runs over them."""

    frequencies: Array
    wave_weights: Array
    slopes: Array
    levels: Array

    @classmethod
    def of(cls, inputs: int, count: int, signal: float, trend: float, rng: np.random.Generator) -> Self:
        """``signal`` is a², and ``trend`` is b²."""
        frequencies, amplitudes = _spectrum(inputs, rng)
        waves = np.tile(amplitudes, 2)[:, None] * rng.standard_normal((2 * FREQUENCIES, count))
        slopes, levels = rng.standard_normal((inputs, count)), rng.standard_normal(count)
        return cls(frequencies, math.sqrt(signal) * waves, math.sqrt(trend) * slopes, levels)

    def at(self, z: Array) -> Array:
        """``[points, functions]``"""
        if not len(self.levels):
            return np.empty((len(z), 0))
        phases = z @ self.frequencies
        return np.hstack([np.cos(phases), np.sin(phases)]) @ self.wave_weights + z @ self.slopes + self.levels


class Float32Functions:
    """k(z, Z) · weights, with the prior's draws added to all columns but the first, as one float32 product."""

    def __init__(self, labelled: Array, signal: float, trend: float, weights: Array, prior: PriorDraws) -> None:
        def shifted(values: Array) -> Array:
            """With a first column of zeros, since the mean has no share of the prior's draws."""
            return np.pad(np.atleast_2d(values), [(0, 0), (1, 0)])

        self._slopes = trend * labelled.T @ weights + shifted(prior.slopes)
        self._levels = weights.sum(axis=0) + shifted(prior.levels)
        self._frequencies = prior.frequencies.T[: FREQUENCIES if len(prior.levels) else 0].astype(np.float32)
        waves = shifted(prior.wave_weights)[: 2 * len(self._frequencies)]
        self._weights = np.vstack([signal * weights, waves], dtype=np.float32).T.copy()
        # The product of this with (z, 1, ‖z‖²) is 5 r².
        self._squares = 5 * np.c_[-2 * labelled, (labelled**2).sum(axis=1), np.ones(len(labelled))].astype(np.float32)

    def __call__(self, z: Array) -> Array:
        """``[points, functions]``. The kernel is computed in place, in parts that fit in the processor's cache."""
        single = np.vstack([z.T, np.ones(len(z)), (z**2).sum(axis=1)], dtype=np.float32)
        terms = np.empty((self._weights.shape[1], len(z)), np.float32)
        matern, cosines, sines = np.split(terms, np.cumsum([len(self._squares), len(self._frequencies)]))
        np.matmul(self._squares, single, out=matern)
        for start in range(0, len(matern), _CACHED_ROWS):
            _matern_in_place(matern[start : start + _CACHED_ROWS])
        np.matmul(self._frequencies, single[:-2], out=sines)
        np.cos(sines, out=cosines)
        np.sin(sines, out=sines)
        return (self._weights @ terms).T + (z @ self._slopes + self._levels)


def _matern_in_place(squares: NDArray[np.float32]) -> None:
    """Turn s² = 5 r² into (1 + s + s²/3) exp(-s)."""
    s = np.sqrt(np.abs(squares, out=squares))
    squares *= 1 / 3
    squares += s
    squares += 1
    squares *= np.exp(np.negative(s, out=s), out=s)


def _spectrum(inputs: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Frequencies ``[inputs, count]`` and amplitudes of waves whose random sum has the Matérn 5/2 covariance.

    A frequency is a normal vector over √g, with g ~ Gamma(5/2, rate 5/2). Between nearly noiseless labels, all the
    variance that is left comes from the rare fast waves. So g is taken from Gamma(1/4, rate 1/4), which has far more
    of those, and each wave is weighted by the ratio of the two densities. Sobol points spread the frequencies evenly.
    """
    uniform = scipy.stats.qmc.Sobol(inputs + 1, seed=rng).random(FREQUENCIES).T.clip(1e-6, 1 - 1e-6)
    g = scipy.special.gammaincinv(0.25, uniform[0]) / 0.25
    weights = (g * np.exp(-g)) ** (2.5 - 0.25)
    return scipy.special.ndtri(uniform[1:]) / np.sqrt(g), np.sqrt(weights / weights.sum())
