"""A stand-in for the toy problem of the thesis's chapter 1, whose function is not published."""

import numpy as np

from tfal.datasets.split import Array, Split

NOISE_STD = 0.15


def function(x: Array) -> Array:
    """0.1 x, plus 2 sin(πx) where |x| ≤ 1: the slight slope and central oscillation that the thesis describes."""
    return 0.1 * x + 2 * np.sin(np.pi * x) * (np.abs(x) <= 1)


def load(points: int = 1010, *, seed: int = 0) -> Split:
    """``points`` noisy training rows and as many for validation, with x uniform on [-5, 5]."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-5, 5, (2, points))
    y = function(x) + rng.normal(0, NOISE_STD, x.shape)
    return Split(x[0, :, None], y[0], x[1, :, None], y[1])
