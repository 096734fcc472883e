"""The baseline of section 6.3: scikit-learn's Gaussian process, fitted to the true labels."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, WhiteKernel

from tfal.datasets.split import Array


def fit(x: Array, y: Array, kernel: Kernel | None = None) -> GaussianProcessRegressor:
    """An RBF kernel whose size, length scale and noise maximise the marginal likelihood.

    Without the noise term the fit interpolates: its length scale collapses and its variance is constant.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return GaussianProcessRegressor(kernel or ConstantKernel() * RBF() + WhiteKernel(0.3)).fit(x, y)


def fit_with_noise(noise: str, x: Array, y: Array) -> GaussianProcessRegressor:
    """The thesis says only "an RBF kernel". Its ``noise`` is "fitted", "lambda" for the usual λ of 0.1, or "none"."""
    if noise == "fitted":
        return fit(x, y)
    return fit(x, y, unit_kernel(0.1 if noise == "lambda" else 1e-10, fixed=False))


def unit_kernel(noise: float, *, fixed: bool) -> Kernel:
    """An RBF of size 1 and length 1, with this noise. scikit-learn's default kernel keeps size and length ``fixed``."""
    signal = ConstantKernel(1.0, "fixed") * RBF(1.0, "fixed") if fixed else ConstantKernel() * RBF()
    return signal + WhiteKernel(noise, "fixed")


def variance(process: GaussianProcessRegressor, x: Array) -> Array:
    """The function's posterior variance, without observation noise."""
    return process.predict(x, return_std=True)[1] ** 2 - process.kernel_.k2.noise_level


def select(
    x: Array, y: Array, labels: int, n: int, progress: Callable[[int], None] | None = None, *, afresh: bool = False
) -> list[int]:
    """Pick ``n`` of the rows after the first ``labels``. Each refit starts from the last kernel, or ``afresh``."""
    known, kernel = list(range(labels)), None
    for done in range(1, n + 1):
        process = fit(x[known], y[known], kernel)
        scores, kernel = variance(process, x), None if afresh else process.kernel_
        scores[known] = -np.inf
        known.append(int(scores.argmax()))
        if progress:
            progress(done)
    return [row - labels for row in known[labels:]]
