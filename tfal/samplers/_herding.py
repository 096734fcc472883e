"""Uncertainty herding (Bae, Oliveira and Sutherland, 2025): cover the points that the model is unsure of."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from tfal._checks import finite_array
from tfal._tensorflow import tf
from tfal.samplers import probabilities
from tfal.samplers._margin import closeness
from tfal.samplers.checks import check_picks, checked_draws
from tfal.samplers.selection import TIE, Progress, Selection, highest

WITNESSES = 2000
"""The objective sums over this many points of a larger pool, or over four for each pick if that is more."""
_LEAST_UNCERTAINTY = 1e-6
_CHUNK_NUMBERS = 2**18
_REFRESHED = 32


def herding(
    pool: ArrayLike,
    n: int,
    *,
    features: ArrayLike,
    labelled_features: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Selection:
    """Greedily maximise the coverage mean_z U(z) · max k(x, z), with the maximum over labelled and picked points x.

    U = 1 - (p₁ - p₂) is ``margin``'s score, and at least 10⁻⁶, so that a model which is sure of everything still
    gets covering picks. The kernel is k = exp(-‖x - z‖² / σ²). σ is the median distance from a z to its nearest
    labelled point, or to the pool's centre if there is none; distances of zero are left out. The score is the rise
    in coverage. The objective is submodular, so updating only the highest scores gives the exact greedy picks.
    The cost is O(points · witnesses · features).

    Args:
        pool: calibrated probabilities ``[S, points, classes]``; S = 1 is enough.
        features: ``[points, features]``, in which near points tend to share a class.
        labelled_features: the same for the labelled points, if there are any.
        progress: called after every pick with the number of picks so far.
    """
    draws = probabilities.checked(checked_draws(pool, "pool", single=True), "pool")
    check_picks(n, draws.shape[1])
    points, labelled = _checked_features(features, labelled_features, draws.shape[1])
    if n == 0:
        return Selection(np.zeros(0), np.zeros(0))
    rows = _witnesses(points, max(WITNESSES, 4 * n))
    weights = tf.constant(np.maximum(closeness(draws[:, rows]), _LEAST_UNCERTAINTY) / len(rows))
    centres = labelled if len(labelled) else np.zeros((1, points.shape[1]))
    nearest = _in_chunks(lambda z: tf.reduce_min(_squares(z, centres), axis=1), points[rows], len(centres))
    apart = nearest[nearest > TIE * np.square(points[rows]).sum(axis=1).mean()]
    width = np.median(np.sqrt(apart)) if len(apart) else 1.0
    points = points / width
    witnesses, covered = tf.constant(points[rows]), tf.constant(np.exp(-nearest / width**2) * bool(len(labelled)))

    def gains(some: np.ndarray) -> np.ndarray:
        return _in_chunks(lambda x: _gains(x, witnesses, covered, weights), some, len(rows))

    bounds, fresh = gains(points), np.ones(len(points), bool)
    picks, scores = np.zeros(n, np.int64), np.zeros(n)
    for count in range(n):
        size = _REFRESHED
        while not fresh[best := highest(bounds, 1)[0]]:
            stale = highest(bounds, min(size, len(points) - count))
            stale, size = stale[~fresh[stale]], 2 * size
            bounds[stale], fresh[stale] = gains(points[stale]), True
        picks[count], scores[count], bounds[best] = best, bounds[best], -np.inf
        covered, fresh = tf.maximum(covered, tf.exp(-_squares(points[best, None], witnesses))[0]), bounds == 0
        if progress:
            progress(count + 1)
    return Selection(picks, scores)


def _checked_features(features: ArrayLike, labelled: ArrayLike | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of points, about the pool's centre, since distances are computed from products."""
    points = finite_array("features", features)
    if points.ndim != 2 or len(points) != count:
        raise ValueError(f"features must have the shape [{count} points, features], not {list(points.shape)}")
    known = points[:0] if labelled is None or not np.size(labelled) else finite_array("labelled_features", labelled)
    if known.shape[1:] != points.shape[1:]:
        raise ValueError(f"labelled_features has the shape {list(known.shape)}, but features has {list(points.shape)}")
    centre = points.mean(axis=0) if count else 0
    return points - centre, known - centre


def _witnesses(points: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced ranks along one fixed direction: a sample that does not depend on the order of the points."""
    if len(points) <= count:
        return np.arange(len(points))
    order = np.argsort(points @ np.random.default_rng(0).standard_normal(points.shape[1]), kind="stable")
    return order[((np.arange(count) + 0.5) * len(points) / count).astype(int)]


def _in_chunks(function: Callable[[tf.Tensor], tf.Tensor], points: np.ndarray, width: int) -> np.ndarray:
    step = max(_CHUNK_NUMBERS // width, 1)
    return np.concatenate(
        [function(tf.constant(points[start : start + step])) for start in range(0, len(points), step)]
    )


def _squares(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Squared distances ``[a, b]``."""
    norms = tf.reduce_sum(tf.square(a), 1, keepdims=True) + tf.reduce_sum(tf.square(b), 1)
    return tf.nn.relu(norms - 2 * tf.matmul(a, b, transpose_b=True))


@probabilities.in_either_precision(2, 2, 1, 1)
def _gains(points: tf.Tensor, witnesses: tf.Tensor, covered: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Rises of less than a tie's width are rounding errors, and count as none."""
    return tf.linalg.matvec(tf.nn.relu(tf.exp(-_squares(points, witnesses)) - covered * (1 + TIE)), weights)
