"""What a sampler returns, the rule for ties that all samplers share, and choosing on the device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal import device
from tfal._internal.tensorflow import tf
from tfal.samplers.graphs import graph
from tfal.samplers.placement import Points, as_tensor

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


class Picks:
    """A selection as it grows. ``progress`` is told the number of picks after each addition."""

    def __init__(self, progress: Progress | None) -> None:
        self.indices: list[int] = []
        self.scores: list[float] = []
        self._progress = progress

    def __len__(self) -> int:
        return len(self.indices)

    def add(self, indices: ArrayLike, scores: ArrayLike) -> None:
        """Append one pick, or several."""
        self.indices += np.ravel(indices).tolist()
        self.scores += np.ravel(scores).tolist()
        if self._progress:
            self._progress(len(self))

    def selection(self) -> Selection:
        return Selection(np.array(self.indices), np.array(self.scores))


def top(scores: tf.Tensor, count: int) -> Selection:
    """The ``count`` highest scores, in the order of ``highest``."""
    picks = highest(scores, count)
    return Selection(picks, tf.gather(scores, picks))


def highest(scores: ArrayLike, count: int) -> np.ndarray:
    """Return the positions of the ``count`` highest scores, best first, and ties by position."""
    if count == 0:
        return np.zeros(0, np.int64)
    if count == 1:
        return _first_best(as_tensor(scores)).numpy()[None]
    contenders, values = (part.numpy() for part in _contenders(as_tensor(scores), int(count)))
    order = np.argsort(-values)
    contenders, ranked = contenders[order], values[order]
    level = np.cumsum(np.r_[False, ranked[1:] < ranked[:-1] - TIE * np.abs(ranked[:-1])])
    return contenders[np.lexsort((contenders, level))][:count]


@graph
def _contenders(scores: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The positions and values of the scores above the ``count``-th, and of the first ``count`` that tie with it."""
    last = tf.math.top_k(scores, tf.cast(count, tf.int32)).values[-1]
    above = scores > tf.where(tf.math.is_finite(last), last + TIE * tf.abs(last), last)
    contenders = tf.concat([positions(above), positions(~above & (scores >= last - TIE * tf.abs(last)))[:count]], 0)
    return contenders, tf.gather(scores, contenders)


def first_best(scores: tf.Tensor) -> tf.Tensor:
    """Return the lowest position whose score ties with the highest."""
    best = tf.reduce_max(scores)
    return positions(scores >= best - TIE * tf.abs(best))[0]


_first_best = graph(first_best)


def positions(flags: tf.Tensor) -> tf.Tensor:
    """Where a vector is true. Positions are int64, since TensorFlow keeps int32 tensors on the host."""
    return tf.reshape(tf.where(flags), [-1])


def replaced(vector: tf.Tensor, points: Points, values: Any) -> tf.Tensor:
    """A copy with other values at some distinct positions: one value for each, or one for all."""
    if vector.dtype == tf.bool:  # A GPU has no kernel that scatters flags.
        numbers = tf.cast(values, tf.float32) if tf.is_tensor(values) else float(values)
        return replaced(tf.cast(vector, tf.float32), points, numbers) > 0
    points = tf.convert_to_tensor(points, tf.int64)
    values = values if tf.is_tensor(values) else tf.fill(tf.shape(points), tf.constant(values, vector.dtype))
    return tf.tensor_scatter_nd_update(vector, tf.expand_dims(points, 1), values)


def without(scores: tf.Tensor, picks: Points) -> tf.Tensor:
    """The scores with -inf for the points that are picked already."""
    return replaced(scores, picks, -np.inf)


def rounding(operations: int) -> float:
    """A bound on the relative error of a float32 result that is built from positive numbers by so many operations."""
    return (operations + 16) * 2.0**-23 + (2.0**-8 if device.uses_tf32() else 0)
