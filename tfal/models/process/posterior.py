"""The mathematics of a Gaussian process with one output (thesis chapter 3), on inputs in the unit cube.

With z = w(u) / ℓ, the kernel is k(u, u') = a² Matérn₅/₂(‖z - z'‖) + b² z·z' + 1. The trend b and the warping w are
optional. Labels are standardised, and everything is float64.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.special
from numpy.typing import NDArray

from tfal._internal.tensorflow import tf
from tfal.models._keras import tfp
from tfal.models.process.draws import FREQUENCIES, Float32Functions, PriorDraws
from tfal.models.scaling import Array, spread_of

FITTED_SETTINGS = 500
"""The hyperparameters are fitted to at most this many settings, so that their cost is bounded."""
_TRIAL_SETTINGS = 64
_CHUNK_NUMBERS = 2**19
_JITTER = 1e-10


@cache
def _kernel(name: str, length_scale: float) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """The matrix of one of TFP's kernels, traced once for any sizes."""
    kernel = getattr(tfp.math.psd_kernels, name)(length_scale=np.float64(length_scale))
    points = tf.TensorSpec([None, None], tf.float64)
    return tf.function(lambda a, b: kernel.matrix(a, b), autograph=False).get_concrete_function(points, points)


def _matern(a: Array, b: Array) -> Array:
    return np.asarray(_kernel("MaternFiveHalves", 1.0)(tf.constant(a), tf.constant(b)))


def _slope(z: Array) -> Array:
    """The Matérn 5/2 kernel's slope by r², which is -5/6 (1 + √5 r) exp(-√5 r) and so a Matérn 3/2 kernel."""
    return -5 / 6 * np.asarray(_kernel("MaternThreeHalves", math.sqrt(3 / 5))(tf.constant(z), tf.constant(z)))


class Settings(NamedTuple):
    """Distinct input rows, each with the mean of its labels, their number, and their squared deviations summed."""

    u: Array
    y: Array
    counts: NDArray[np.intp]
    scatter: Array

    @classmethod
    def of(cls, u: Array, y: Array, setting: NDArray[np.intp]) -> Self:
        """``setting`` gives each label's row of ``u``."""
        counts = np.bincount(setting)
        means = np.bincount(setting, y) / counts
        return cls(u, means, counts, np.bincount(setting, (y - means[setting]) ** 2).astype(float))

    def first(self, count: int) -> Self:
        return self._replace(
            u=self.u[:count], y=self.y[:count], counts=self.counts[:count], scatter=self.scatter[:count]
        )


class Parameters(NamedTuple):
    """The hyperparameters. All but ``bends`` are logarithms; ``noise`` is that of a variance."""

    lengths: Array
    bends: Array
    amplitude: float
    trend: float
    noise: float

    @classmethod
    def of(cls, vector: Array) -> Self:
        lengths, bends = np.split(vector[:-3], 2)
        return cls(lengths, bends, *vector[-3:])


@dataclass(frozen=True, eq=False)
class Prior:
    """The kernel's form, and normal priors on its ``Parameters``.

    Attributes:
        groups: for each input, its column. A category's levels share one length scale.
        numeric: for each input, whether it is a number.
        length_spread: the standard deviation of the logarithms of the length scales.
        warp: whether each number is bent by w(u) = (exp(cu) - 1) / (exp(c) - 1), with its own c.
        noise: the mean and standard deviation of the logarithm of the noise variance.
    """

    groups: NDArray[np.intp]
    numeric: NDArray[np.bool_]
    length_spread: float = 1.0
    warp: bool = False
    trend: bool = False
    noise: tuple[float, float] = (-4.0, 2.5)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The means and standard deviations of the parameter vector. Length scales grow as √columns."""
        columns = self.groups.max() + 1
        means = np.r_[np.full(columns, (math.log(columns) - 1) / 2), np.zeros(columns), 0, -1, self.noise[0]]
        return means, np.r_[np.full(columns, self.length_spread), np.ones(columns), 1.5, 1, self.noise[1]]

    def coordinates(self, u: Array, p: Parameters) -> Array:
        """z = w(u) / ℓ, with numbers centred on zero. Beyond the cube the warping goes on as a straight line."""
        if self.warp:
            bends, inside = p.bends[self.groups] * self.numeric, np.clip(u, 0, 1)
            bent = inside * scipy.special.exprel(bends * inside) + (u - inside) * np.exp(bends * inside)
            u = bent / scipy.special.exprel(bends)
        return (u - np.where(self.numeric, 0.5, 0.0)) * np.exp(-p.lengths)[self.groups]

    def variances(self, p: Parameters) -> tuple[float, float, float]:
        """a², b², and the noise variance."""
        trend = math.exp(2 * p.trend) if self.trend else 0.0
        return math.exp(2 * p.amplitude), trend, math.exp(p.noise)

    def loss(self, vector: Array, data: Settings) -> tuple[float, Array]:
        """-log p(labels | parameters) - log p(parameters) without constants, and its gradient.

        With W = (K⁻¹ - ααᵀ) / 2 and α = K⁻¹y, the first term changes by Σᵢⱼ Wᵢⱼ dKᵢⱼ.
        """
        p = Parameters.of(vector)
        (signal, trend, noise), z = self.variances(p), self.coordinates(data.u, p)
        matern = _matern(z, z)
        covariance = signal * matern + trend * z @ z.T + 1
        covariance[np.diag_indices(len(z))] += noise / data.counts + _JITTER * signal
        factor = scipy.linalg.cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        inverse = _inverse(factor)
        alpha = inverse @ data.y
        w = (inverse - np.outer(alpha, alpha)) / 2

        pull, along_trend = signal * w * _slope(z), 2 * trend * w @ z
        by_z = 4 * (pull.sum(axis=1)[:, None] * z - pull @ z) + along_trend
        # A column's z depends on its own bend alone, so one central difference gives all their derivatives.
        above, below = (self.coordinates(data.u, p._replace(bends=p.bends + step)) for step in (1e-5, -1e-5))
        replicates, scatter = (data.counts - 1).sum(), data.scatter.sum() / noise
        gradient = np.r_[
            -np.bincount(self.groups, (by_z * z).sum(axis=0)),
            np.bincount(self.groups, (by_z * (above - below) / 2e-5).sum(axis=0)),
            2 * signal * (np.vdot(w, matern) + _JITTER * w.trace()),
            np.vdot(along_trend, z),
            noise * w.diagonal() @ (1 / data.counts) + (replicates - scatter) / 2,
        ]
        value = (data.y @ alpha + replicates * p.noise + scatter) / 2 + np.log(factor.diagonal()).sum()
        means, deviations = self.moments
        offsets = (vector - means) / deviations
        return value + offsets @ offsets / 2, gradient + offsets / deviations

    def most_probable(self, data: Settings) -> Array:
        """The parameter vector at the posterior's mode, within four standard deviations of the prior's mean."""
        (means, deviations), some = self.moments, _standardised(data)[0].first(FITTED_SETTINGS)
        bounds = scipy.optimize.Bounds(means - 4 * deviations, means + 4 * deviations)
        start, options = np.r_[means[:-1], -2.5], {"maxiter": 100, "ftol": 1e-5}
        found = scipy.optimize.minimize(self.loss, start, (some,), "L-BFGS-B", jac=True, bounds=bounds, options=options)
        return found.x


class Process:
    """The posterior for given hyperparameters. Its results are in the labels' units."""

    def __init__(self, prior: Prior, vector: Array, data: Settings) -> None:
        self._prior, self._parameters = prior, Parameters.of(vector)
        self._data, self._shift, self._scale = _standardised(data)
        self._signal, self._trend, noise = prior.variances(self._parameters)
        self.noise_variance = noise * self._scale**2
        self._z = prior.coordinates(data.u, self._parameters)
        self._noises = noise / data.counts + _JITTER * self._signal
        self._factor = scipy.linalg.cholesky(self._to_labelled(self._z) + np.diag(self._noises), lower=True)
        self._alpha = scipy.linalg.cho_solve((self._factor, True), self._data.y)

    def mean(self, u: Array) -> Array:
        """``[points]``, as k(u, U) (K + λI)⁻¹ y."""
        return self._shift + self._scale * np.concatenate([self._to_labelled(z) @ self._alpha for z in self._chunks(u)])

    def variance(self, u: Array) -> Array:
        """``[points]``: of the function, without the noise."""
        parts = []
        for z in self._chunks(u):
            explained = scipy.linalg.solve_triangular(self._factor, self._to_labelled(z).T, lower=True)
            parts.append(self._signal + self._trend * (z**2).sum(axis=1) + 1 - (explained**2).sum(axis=0))
        return self._scale**2 * np.maximum(np.concatenate(parts), 0)

    def left_out(self) -> tuple[Array, Array]:
        """The mean and variance of each setting's mean label, as predicted from all other settings."""
        precision = _inverse(self._factor).diagonal()
        return self._shift + self._scale * (self._data.y - self._alpha / precision), self._scale**2 / precision

    def functions(self, count: int, rng: np.random.Generator, tolerance: float = 0) -> Callable[[Array], Array]:
        """A function that gives ``[1 + count, points]``: the mean, and then ``count`` deviations from it.

        Each deviation is g(u) - k(u, U) (K + λI)⁻¹ (g(U) + ε), for a function g from the prior and noise ε at the
        labels (Wilson et al., 2020). The arithmetic is float32 if that errs by less than ``tolerance`` times the
        posterior's standard deviation. This is tried at some of the labels, so the choice is the same for any points.
        """
        prior = PriorDraws.of(self._z.shape[1], count, self._signal, self._trend, rng)
        noise = np.sqrt(self._noises)[:, None] * rng.standard_normal((len(self._z), count))
        update = scipy.linalg.cho_solve((self._factor, True), prior.at(self._z) + noise)
        weights = np.c_[self._alpha, -update]

        def in_float64(z: Array) -> Array:
            return self._to_labelled(z) @ weights + np.pad(prior.at(z), [(0, 0), (1, 0)])

        evaluate: Callable[[Array], Array] = in_float64
        if tolerance:
            in_float32 = Float32Functions(self._z, self._signal, self._trend, weights, prior)
            spread = np.sqrt(np.median(self.variance(self._data.u[:_TRIAL_SETTINGS]))) / self._scale
            trial = self._z[:_TRIAL_SETTINGS]
            if np.abs(in_float32(trial) - in_float64(trial)).max() < tolerance * spread:
                evaluate = in_float32

        def in_units(u: Array) -> Array:
            values = np.concatenate([evaluate(z).T for z in self._chunks(u)], axis=1, dtype=np.float64)
            values *= self._scale
            values[0] += self._shift
            return values

        return in_units

    def _to_labelled(self, z: Array) -> Array:
        """The kernel between ``z`` and the labelled settings, ``[points, settings]``."""
        return self._signal * _matern(z, self._z) + (self._trend * z) @ self._z.T + 1

    def _chunks(self, u: Array) -> Iterator[Array]:
        step = max(_CHUNK_NUMBERS // max(len(self._z), FREQUENCIES), 64)
        z = self._prior.coordinates(u, self._parameters)
        return (z[start : start + step] for start in range(0, max(len(z), 1), step))


def _standardised(data: Settings) -> tuple[Settings, float, float]:
    shift, scale = float(data.y.mean()), float(spread_of(data.y))
    return data._replace(y=(data.y - shift) / scale, scatter=data.scatter / scale**2), shift, scale


def _inverse(factor: Array) -> Array:
    """K⁻¹ from the lower Cholesky factor of K."""
    lower = scipy.linalg.lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T
