"""The variance sampler. It judges each point alone, so a batch may hold near-duplicates."""

from numpy.typing import ArrayLike

from tfal._internal.tensorflow import tf
from tfal.samplers import kernel
from tfal.samplers.checks import checked_pool
from tfal.samplers.placement import Values, beside_the_pool, joined
from tfal.samplers.selection import Selection, top


@beside_the_pool
def variance(pool: ArrayLike, n: int) -> Selection:
    """Pick the ``n`` points whose draws vary most (algorithm 2), in O(points · S).

    The score is the sample variance of equation 4.17, with divisor S - 1. With several outputs it is the
    trace of the point's covariance block over the number of outputs, the limit of GPA's score for large λ.

    Args:
        pool: joint draws, ``[S, points]`` or ``[S, points, outputs]``.
        n: the number of picks.
    """
    return top(mean_variances(checked_pool(pool, n)), n)


def mean_variances(draws: Values) -> tf.Tensor:
    """``[points]``: the mean over the outputs of each point's variance."""
    each_output = joined(
        [tf.reduce_sum(tf.square(kernel.features(draws[:, part])), 0) for part in kernel.chunks(draws)]
    )
    return tf.reduce_mean(tf.reshape(each_output, [-1, draws.shape[2]]), 1)
