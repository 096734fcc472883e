"""Margin sampling, which needs only class probabilities and no spread between draws."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._tensorflow import tf
from tfal.samplers import probabilities
from tfal.samplers.checks import check_picks, checked_draws
from tfal.samplers.selection import Selection, highest


def margin(pool: ArrayLike, n: int) -> Selection:
    """Pick the ``n`` points whose two likeliest classes are closest (Scheffer et al., 2001).

    ``pool`` holds probabilities ``[S, points, classes]``, and S = 1 is enough. With p₁ ≥ p₂ the two highest of a
    point's mean probabilities, the score is 1 - (p₁ - p₂). The cost is O(points · S · classes).
    """
    draws = probabilities.checked(checked_draws(pool, "pool", single=True), "pool")
    check_picks(n, draws.shape[1])
    scores = closeness(draws)
    best = highest(scores, n)
    return Selection(best, scores[best])


def closeness(draws: np.ndarray) -> np.ndarray:
    """1 - (p₁ - p₂) for each point."""
    scores = np.empty(draws.shape[1])
    for part, chunk in probabilities.chunks(draws):
        likeliest = tf.math.top_k(tf.reduce_mean(chunk, 0), 2).values
        scores[part] = 1 - (likeliest[:, 0] - likeliest[:, 1])
    return scores
