"""The loops of ``schnet_convolution.ByLoops``, compiled by Numba.

``table`` holds a filter at the nodes -1, 0, 1, ..., and ``position`` each pair's distance in units of their spacing.
A pair with a negative position only pads the batch.
"""

import numba
import numpy as np

from tfal.models.base import Floats
from tfal.models.molecules import Integers

_compiled = numba.njit(fastmath={"contract"})


@_compiled
def _stencil(position: float) -> tuple[int, tuple[np.float32, ...]]:
    """The first of the four rows of the table around a position, and Lagrange's weight for each of them."""
    row = int(position)
    t, sixth = position - row, 1 / 6
    return row, (
        np.float32(-t * (t - 1) * (t - 2) * sixth),
        np.float32((t + 1) * (t - 1) * (t - 2) / 2),
        np.float32(-(t + 1) * t * (t - 2) / 2),
        np.float32((t + 1) * t * (t - 1) * sixth),
    )


@_compiled
def convolve(table: Floats, features: Floats, first: Integers, second: Integers, position: Floats) -> Floats:
    """Σ_j features_j ⊙ W(r_ij) for each atom i."""
    sums, width = np.zeros_like(features), features.shape[1]
    for pair in np.flatnonzero(position >= 0):
        i, j = first[pair], second[pair]
        row, (a, b, c, d) = _stencil(position[pair])
        for f in range(width):
            w = a * table[row, f] + b * table[row + 1, f] + c * table[row + 2, f] + d * table[row + 3, f]
            to_i, to_j = w * features[j, f], w * features[i, f]
            sums[i, f] += to_i
            sums[j, f] += to_j
    return sums


@_compiled
def gradients(
    table: Floats, features: Floats, upstream: Floats, first: Integers, second: Integers, position: Floats
) -> tuple[Floats, Floats]:
    """The gradients in the table and in the features. In the features the convolution is its own adjoint."""
    # A loop that wrote all four rows of the table at once would not be vectorised.
    in_table, in_filter, width = np.zeros_like(table), np.empty_like(table[0]), features.shape[1]
    for pair in np.flatnonzero(position >= 0):
        i, j = first[pair], second[pair]
        row, weights = _stencil(position[pair])
        for f in range(width):
            in_filter[f] = upstream[i, f] * features[j, f] + upstream[j, f] * features[i, f]
        for k, weight in enumerate(weights):
            for f in range(width):
                in_table[row + k, f] += weight * in_filter[f]
    return in_table, convolve(table, upstream, first, second, position)
