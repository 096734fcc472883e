"""Labels that the other labels contradict, as after a slip of the decimal mark."""

from typing import Any

import numpy as np

from tfal.models.inputs.encoding import Encoding
from tfal.models.process.posterior import Prior, Process, Settings
from tfal.models.scaling import Array

_FEWEST_ROWS, _MOST_ROWS, _MOST_SUSPECTS = 10, 200, 3
_SMALL_ERROR = 0.2
"""To contradict a label within their range, the others need a left-out error below this share of their deviation."""
_LARGE_MISS, _IMPOSSIBLE_MISS = 2, 10
"""A contradicted label is this many deviations of the labels off, and this many of its own prediction."""


def contradicted(encoding: Encoding, x: Any, y: Array) -> dict[int, float]:
    """The positions of such labels, each with the value that the others give it.

    A long tail is no contradiction, so positive labels must be as far off on a logarithmic scale.
    """
    if len(y) < _FEWEST_ROWS:
        return {}
    u = encoding.in_unit_cube(encoding.apply(x))
    prior = Prior(encoding.groups, encoding.numeric, warp=True, trend=True)
    order = np.random.default_rng(0).permutation(np.lexsort(np.c_[u, y].T))
    low, high = np.quantile(y, [0.1, 0.9])
    far_out = np.maximum(y - high, low - y) > 2 * (high - low)
    suspects = np.flatnonzero(far_out)
    while True:  # A slip within the range of the others shows only as a large left-out error.
        others = order[~np.isin(order, suspects)][:_MOST_ROWS]
        # A value that is repeated is a code, such as a penalty for a crash, and no slip.
        if len(suspects) > _MOST_SUSPECTS or len(set(y[suspects])) < len(suspects) or not np.ptp(y[others]):
            return {}
        process, spread = _process(prior, u[others], y[others]), y[others].std()
        misses = np.abs(process.left_out()[0] - y[others])
        if len(suspects) == _MOST_SUSPECTS or misses.max() < max(spread, 4 * np.median(misses)):
            break
        suspects = np.r_[suspects, others[misses.argmax()]]
    if not suspects.size:
        return {}

    error = np.sqrt(np.mean(misses**2))
    expected = process.mean(u[suspects])
    # Against a far-out label, the others need only predict each other better than their mean does, beyond chance.
    largest_error = np.where(far_out[suspects], 1 - 2 / np.sqrt(len(others)), _SMALL_ERROR) * spread
    found = (error < largest_error) & (np.abs(y[suspects] - expected) > _LARGE_MISS * spread)
    found &= _impossible(process, u[suspects], y[suspects], error)
    if not found.any():
        return {}
    if y.min() > 0:
        logarithms = _process(prior, u[others], np.log(y[others]))
        log_error = np.sqrt(np.mean((logarithms.left_out()[0] - np.log(y[others])) ** 2))
        if log_error / np.log(y[others]).std() < error / spread:
            found &= _impossible(logarithms, u[suspects], np.log(y[suspects]), log_error)
    return dict(zip(suspects[found].tolist(), expected[found].tolist(), strict=True))


def _process(prior: Prior, u: Array, y: Array) -> Process:
    data = Settings.of(u, y, np.arange(len(y)))
    return Process(prior, prior.most_probable(data), data)


def _impossible(process: Process, u: Array, y: Array, error: float) -> Any:
    std = np.maximum(np.sqrt(process.variance(u) + process.noise_variance), error)
    return np.abs(y - process.mean(u)) > _IMPOSSIBLE_MISS * std
