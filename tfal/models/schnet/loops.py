"""The loops of ``convolution.ByLoops``, compiled by Numba.

``table`` holds a filter at the nodes. A pair's filter is the sum of four rows of it, from ``rows[pair]`` on, times
``weights[:, pair]``.
"""

import numba
import numpy as np

from tfal.models.base import Floats
from tfal.models.schnet.molecules import Integers


@numba.njit(fastmath={"contract"})
def convolve(
    table: Floats, features: Floats, first: Integers, second: Integers, rows: Integers, weights: Floats
) -> Floats:
    """Σ_j features_j ⊙ W(r_ij) for each atom i."""
    sums = np.zeros_like(features)
    for pair in range(len(rows)):
        # Unsigned positions spare Numba's check for negative ones.
        i, j, row = np.uint32(first[pair]), np.uint32(second[pair]), np.uint32(rows[pair])
        a, b, c, d = weights[0, pair], weights[1, pair], weights[2, pair], weights[3, pair]
        for f in range(features.shape[1]):
            w = a * table[row, f] + b * table[row + 1, f] + c * table[row + 2, f] + d * table[row + 3, f]
            to_i, to_j = w * features[j, f], w * features[i, f]
            sums[i, f] += to_i
            sums[j, f] += to_j
    return sums


@numba.njit(fastmath={"contract"})
def gradients(
    table: Floats,
    features: Floats,
    upstream: Floats,
    first: Integers,
    second: Integers,
    rows: Integers,
    weights: Floats,
) -> tuple[Floats, Floats]:
    """The gradients in the table and in the features. In the features the convolution is its own adjoint."""
    in_table, in_filter, width = np.zeros_like(table), np.empty_like(table[0]), features.shape[1]
    for pair in range(len(rows)):
        i, j, row = np.uint32(first[pair]), np.uint32(second[pair]), np.uint32(rows[pair])
        for f in range(width):
            in_filter[f] = upstream[i, f] * features[j, f] + upstream[j, f] * features[i, f]
        for k in range(4):  # One loop that wrote all four rows would not be vectorised.
            weight = weights[k, pair]
            for f in range(width):
                in_table[row + k, f] += weight * in_filter[f]
    return in_table, convolve(table, upstream, first, second, rows, weights)
