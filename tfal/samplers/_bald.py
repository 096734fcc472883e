"""BALD and PowerBALD: the mutual information between a label and the network, in nats."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.tensorflow import tf
from tfal.samplers import probabilities
from tfal.samplers.checks import checked_pool
from tfal.samplers.placement import Values, beside_the_pool, joined
from tfal.samplers.selection import Selection, top

TINY = np.finfo(np.float64).tiny


@beside_the_pool
def bald(pool: ArrayLike, n: int) -> Selection:
    """Pick the ``n`` points whose label tells most about the weights (Houlsby et al., 2011).

    ``pool`` holds probabilities ``[S, points, classes]``. The score is the mutual information
    H(mean_j p_j) - mean_j H(p_j). The cost is O(points · S · classes).
    """
    return top(information(probabilities.checked(checked_pool(pool, n), "pool")), n)


@beside_the_pool
def power_bald(pool: ArrayLike, n: int, *, seed: int = 0) -> Selection:
    """Sample ``n`` points without replacement, in proportion to BALD's score (Kirsch et al., 2023).

    ``pool`` holds probabilities ``[S, points, classes]``.
    """
    return probabilities.in_proportion(information(probabilities.checked(checked_pool(pool, n), "pool")), n, seed)


def entropy(p: tf.Tensor) -> tf.Tensor:
    """The entropy of the distributions along the last axis."""
    return -tf.reduce_sum(p * tf.math.log(p + TINY), axis=-1)


def information(p: Values, points: tf.Tensor | None = None) -> tf.Tensor:
    """BALD's score of these points, or of all."""
    chunks = probabilities.chunks(p, points)
    return joined([entropy(tf.reduce_mean(chunk, 0)) - tf.reduce_mean(entropy(chunk), 0) for _, chunk in chunks])
