"""Margin sampling, which needs only class probabilities and no spread between draws."""

from numpy.typing import ArrayLike

from tfal._internal.tensorflow import tf
from tfal.samplers import probabilities
from tfal.samplers.checks import check_picks, checked_draws
from tfal.samplers.placement import Values, beside_the_pool, joined
from tfal.samplers.selection import Selection, top


@beside_the_pool
def margin(pool: ArrayLike, n: int) -> Selection:
    """Pick the ``n`` points whose two likeliest classes are closest (Scheffer et al., 2001).

    ``pool`` holds probabilities ``[S, points, classes]``, and S = 1 is enough. With p₁ ≥ p₂ the two highest of a
    point's mean probabilities, the score is 1 - (p₁ - p₂). The cost is O(points · S · classes).
    """
    draws = probabilities.checked(checked_draws(pool, "pool", single=True), "pool")
    check_picks(n, draws.shape[1])
    return top(closeness(draws), n)


def closeness(draws: Values, points: tf.Tensor | None = None) -> tf.Tensor:
    """1 - (p₁ - p₂) for these points, or for all."""
    likeliest = (tf.math.top_k(tf.reduce_mean(chunk, 0), 2).values for _, chunk in probabilities.chunks(draws, points))
    return joined([1 - (pair[:, 0] - pair[:, 1]) for pair in likeliest])
