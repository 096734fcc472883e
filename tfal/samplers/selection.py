"""What a sampler returns, and the rule for ties that all samplers share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tfal._tensorflow import tf

Progress = Callable[[int], None]

TIE = 1e-10
"""Scores within this relative distance are equal, and the lowest position among them wins."""


@dataclass(frozen=True, eq=False)
class Selection:
    """The picks of one call to a sampler.

    Attributes:
        indices: ``[picks]`` distinct positions in the pool, in pick order.
        scores: ``[picks]`` the sampler's criterion for each point at the moment it was picked.
    """

    indices: np.ndarray
    scores: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "indices", np.asarray(self.indices, np.int64))
        object.__setattr__(self, "scores", np.asarray(self.scores, np.float64))

    def __len__(self) -> int:
        return len(self.indices)


def highest(scores: ArrayLike, count: int) -> np.ndarray:
    """Return the positions of the ``count`` highest scores, best first, and ties by position."""
    scores = np.asarray(scores)
    if count == 0:
        return np.zeros(0, np.int64)
    last = scores.max() if count == 1 else np.partition(scores, -count)[-count]
    contenders = np.flatnonzero(scores >= last - TIE * abs(last))
    contenders = contenders[np.argsort(-scores[contenders])]
    ranked = scores[contenders]
    level = np.cumsum(np.r_[False, ranked[1:] < ranked[:-1] - TIE * np.abs(ranked[:-1])])
    return contenders[np.lexsort((contenders, level))][:count]


def first_best(scores: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
    """Return the lowest of ``positions`` whose score ties with the highest, which must not be negative."""
    tied = scores >= tf.reduce_max(scores) * (1 - TIE)
    return tf.reduce_min(tf.where(tied, positions, positions.dtype.max))
