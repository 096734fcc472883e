"""Functions drawn from the posterior of scikit-learn's Gaussian process, whatever its kernel.

Its own ``sample_y`` costs the cube of the number of rows, and gives other functions for other rows.
"""

import zlib
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray
from sklearn.gaussian_process import GaussianProcessRegressor

from tfal._internal.rows import take
from tfal.models.scaling import Array

_CHUNK_ROWS = 256
_LEAST_EIGENVALUE = 1e-9
_FREQUENCY = 100


class Posterior:
    """Draws f(x) = μ(x) + φ(x)·z + √r(x) · √2 cos(w·x + b), with random z, w and b.

    With C the posterior covariance and A the anchors, φ(x) = C(x, A) C(A, A)^(-1/2), so the covariance of any point
    with an anchor is exact. The anchors leave the variance r(x) = C(x, x) - ‖φ(x)‖². A fast wave, which is all but
    independent between distinct rows, adds it, so each point's variance is exact too. This is the FITC
    approximation (Snelson and Ghahramani, 2006) of the posterior. A row costs O((labels + anchors)²).

    Args:
        process: trained on the labels ``y``.
        anchors: rows like those that will be drawn at.
    """

    def __init__(self, process: GaussianProcessRegressor, anchors: ArrayLike, y: Array) -> None:
        self._process, self._kernel = process, process.kernel_
        self._anchors = self._rows(anchors)
        self._anchor_weights = self._explained(self._anchors)
        covariance = self._kernel(self._anchors, self._anchors) - self._anchor_weights.T @ self._anchor_weights
        values, vectors = np.linalg.eigh(covariance)
        # Rounding errors are in proportion to the prior's variance, however small the posterior's is.
        kept = values > _LEAST_EIGENVALUE * self._kernel.diag(self._anchors).max()
        self._inverse_root = vectors[:, kept] / np.sqrt(values[kept])
        spread = self._coordinates(self._anchors).std(axis=0)
        self._frequencies = _FREQUENCY / np.where(spread > 0, spread, 1)
        scale = y.reshape(len(y), -1).std(axis=0)
        self._scale = np.where(process.normalize_y & (scale > 0), scale, 1)

    def draws(self, x: ArrayLike, count: int, rng: np.random.Generator) -> Array:
        """``[count, points]``, or ``[count, points, outputs]`` with independent outputs."""
        rows, functions = self._rows(x), count * len(self._scale)
        z = rng.normal(size=(self._inverse_root.shape[1], functions))
        w = rng.normal(size=(len(self._frequencies), functions)) * self._frequencies[:, None]
        b = rng.uniform(0, 2 * np.pi, functions)
        draws = np.empty((count, len(rows), len(self._scale)))
        for start in range(0, len(rows), _CHUNK_ROWS):
            chunk = rows[start : start + _CHUNK_ROWS]
            weights = self._explained(chunk)
            features = (self._kernel(chunk, self._anchors) - weights.T @ self._anchor_weights) @ self._inverse_root
            rest = self._prior_variance(chunk) - (weights**2).sum(axis=0) - (features**2).sum(axis=1)
            waves = np.sqrt(2 * np.maximum(rest, 0))[:, None] * np.cos(self._coordinates(chunk) @ w + b)
            deviations = (features @ z + waves).reshape(len(chunk), count, -1).swapaxes(0, 1)
            # From x itself, since a process that was trained on a DataFrame expects its column names.
            mean = self._process.predict(take(x, start + np.arange(len(chunk)))).reshape(len(chunk), -1)
            draws[:, start : start + _CHUNK_ROWS] = mean + deviations * self._scale
        return draws if len(self._scale) > 1 else draws[..., 0]

    def noise_variance(self, x: ArrayLike) -> Array:
        """``[points]`` or ``[points, outputs]``."""
        rows = self._rows(x)
        chunks = np.split(rows, range(_CHUNK_ROWS, len(rows), _CHUNK_ROWS))
        white = self._kernel.diag(rows) - np.concatenate([self._prior_variance(chunk) for chunk in chunks])
        variance = np.outer(np.maximum(white, 0) + np.mean(self._process.alpha), self._scale**2)
        return variance if len(self._scale) > 1 else variance[:, 0]

    def _rows(self, x: ArrayLike) -> NDArray[Any]:
        return np.asarray(x, float if self._kernel.requires_vector_input else None)

    def _coordinates(self, rows: NDArray[Any]) -> Array:
        """The rows as vectors. For a kernel on other objects, such as strings, a checksum stands in."""
        if self._kernel.requires_vector_input:
            return rows
        return np.array([[zlib.crc32(str(row).encode())] for row in rows], float)

    def _explained(self, rows: NDArray[Any]) -> Array:
        """V = L⁻¹ k(labelled, rows), so that the posterior covariance is k - VᵀV."""
        return scipy.linalg.solve_triangular(self._process.L_, self._kernel(self._process.X_train_, rows), lower=True)

    def _prior_variance(self, rows: NDArray[Any]) -> Array:
        """Without white noise, which a kernel leaves out when it is given two arguments."""
        return np.diag(self._kernel(rows, rows))
