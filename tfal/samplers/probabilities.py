"""What the samplers on class probabilities ``[S, points, classes]`` share."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tfal._internal.checks import generator
from tfal._internal.tensorflow import tf
from tfal.samplers.placement import Points, Values, as_tensor, extremes, select
from tfal.samplers.selection import TIE, Selection, highest, positions, without

_CHUNK_NUMBERS = 2**18
_DOUBLE_ROUNDING = 1e-13
"""A bound on the absolute error of a float64 score that is a difference of entropies."""

Scorer = Callable[[tf.Tensor | None, tf.DType], tf.Tensor]
"""``(points, dtype) -> scores``: the points are positions, or None for all."""


def checked(draws: Values, name: str) -> Values:
    """Return checked draws as they are, if they are probabilities of at least two classes."""
    if draws.shape[2] < 2:
        raise ValueError(f"{name} must have the shape [S, points, classes], with at least two classes")
    if tf.is_tensor(draws):
        sums, largest = tf.reduce_sum(draws, 2), tf.reduce_max
    else:
        ones = np.ones(draws.shape[2], np.float32)
        sums, largest = (draw @ ones for draw in draws), np.max
    if draws.shape[1] and (extremes(draws)[0] < 0 or any(largest(abs(each - 1)) > 1e-3 for each in sums)):
        raise ValueError(f"{name} must hold probabilities that sum to one over the classes, not logits")
    return draws


def chunks(
    probabilities: Values, points: tf.Tensor | None = None, dtype: tf.DType = tf.float64, height: int = 0
) -> Iterator[tuple[Points, tf.Tensor]]:
    """A few points at a time, with their positions, so that ``[S or height, points, classes]`` stays in the cache."""
    count, total, classes = probabilities.shape
    step = max(1, _CHUNK_NUMBERS // (max(count, height) * classes))
    for start in range(0, total if points is None else len(points), step):
        part = slice(start, start + step) if points is None else points[start : start + step]
        yield part, as_tensor(select(probabilities, part), dtype)


def best(
    score: Scorer,
    taken: Sequence[int],
    absolute: float,
    relative: float = 0,
    *,
    ties: Callable[[tf.Tensor], tf.Tensor],
) -> tuple[int, float]:
    """The point with the highest float64 score, and that score.

    All points are scored in float32, which is several times faster. Only those that rounding leaves in doubt are
    scored again; ``absolute`` and ``relative`` together bound its error.

    Draws that are certain, such as a forest's, make many points tie. Taking the lowest position would then favour
    the first rows of a sorted pool, so ``ties`` gives the tied points a second score that decides among them.
    """
    rough = without(tf.cast(score(None, tf.float32), tf.float64), taken)
    most = float(tf.reduce_max(rough))
    contenders = positions(rough >= most - 2 * (absolute + relative * abs(most)))
    exact = score(contenders, tf.float64)
    most = float(tf.reduce_max(exact))
    tied = positions(exact >= most - TIE * abs(most) - min(absolute, _DOUBLE_ROUNDING))
    place = tied[highest(ties(tf.gather(contenders, tied)), 1)[0] if len(tied) > 1 else 0]
    return int(contenders[place]), float(exact[place])


def in_proportion(scores: tf.Tensor, n: int, seed: int) -> Selection:
    """Sample without replacement in proportion to the scores (Kirsch et al., 2023). Scores of zero come last."""
    noise = generator(seed).gumbel(size=len(scores))
    picks = highest(tf.where(scores > 0, tf.math.log(scores), -1e3) + noise, n)
    return Selection(picks, tf.gather(scores, picks))
