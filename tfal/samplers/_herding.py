"""Uncertainty herding (Bae, Oliveira and Sutherland, 2025): cover the points that the model is unsure of."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import finite_array
from tfal._internal.tensorflow import tf
from tfal.samplers import probabilities
from tfal.samplers._margin import closeness
from tfal.samplers.checks import check_picks, checked_draws
from tfal.samplers.graphs import graph
from tfal.samplers.placement import as_tensor, beside_the_pool, joined
from tfal.samplers.selection import TIE, Picks, Progress, Selection, first_best, positions, replaced, top, without

WITNESSES = 2000
"""The objective sums over this many points of a larger pool, or over four for each pick if that is more."""
_LEAST_UNCERTAINTY = 1e-6
_CHUNK_NUMBERS = 2**18
_REFRESHED = 32


@beside_the_pool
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
    picks = Picks(progress)
    if n == 0:
        return picks.selection()
    rows = _witnesses(points, max(WITNESSES, 4 * n))
    weights, witnesses = tf.maximum(closeness(draws, rows), _LEAST_UNCERTAINTY) / len(rows), tf.gather(points, rows)
    centres = labelled if len(labelled) else tf.zeros_like(points[:1])
    nearest = _in_chunks(lambda z: tf.reduce_min(_squares(z, centres), axis=1), witnesses, len(centres))
    apart = nearest[nearest > TIE * tf.reduce_mean(tf.reduce_sum(tf.square(witnesses), 1))].numpy()
    width = np.median(np.sqrt(apart)) if len(apart) else 1.0
    points, witnesses = points / width, witnesses / width
    covered = tf.exp(-nearest / width**2) if len(labelled) else tf.zeros_like(nearest)

    def gains(some: tf.Tensor) -> tf.Tensor:
        return _in_chunks(lambda x: _gains(x, witnesses, covered, weights), some, len(rows))

    bounds = gains(points)
    for count in range(n):
        size, stale = _REFRESHED, (bounds > 0) & (count > 0)
        while len(due := _due(bounds, stale, size)):
            bounds = replaced(bounds, due, gains(tf.gather(points, due)))
            size, stale = 2 * size, replaced(stale, due, False)
        best = top(bounds, 1)
        bounds = without(bounds, best.indices)
        covered = tf.maximum(covered, tf.exp(-_squares(tf.gather(points, best.indices), witnesses))[0])
        picks.add(best.indices, best.scores)
    return picks.selection()


@graph
def _due(bounds: tf.Tensor, stale: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """The positions of the stale ones among the ``size`` highest bounds, or none if the very highest is up to date."""
    highest = tf.math.top_k(bounds, tf.minimum(tf.cast(size, tf.int32), tf.size(bounds))).values
    return positions(stale & (bounds >= highest[-1] * (1 - TIE)) & tf.gather(stale, first_best(bounds)))


def _checked_features(features: ArrayLike, labelled: ArrayLike | None, count: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Both sets of points minus the pool's mean. Distances come from inner products, which lose digits to an offset."""
    points = _finite("features", features)
    if points.ndim != 2 or len(points) != count:
        raise ValueError(f"features must have the shape [{count} points, features], not {list(points.shape)}")
    known = points[:0] if labelled is None or 0 in np.shape(labelled) else _finite("labelled_features", labelled)
    if known.shape[1:] != points.shape[1:]:
        raise ValueError(f"labelled_features has the shape {list(known.shape)}, but features has {list(points.shape)}")
    centre = tf.reduce_mean(points, 0)
    return points - centre, known - centre


def _finite(name: str, values: ArrayLike) -> tf.Tensor:
    if tf.is_tensor(values) and tf.reduce_all(tf.math.is_finite(tensor := as_tensor(values))):
        return tensor
    return as_tensor(finite_array(name, values))


def _witnesses(points: tf.Tensor, count: int) -> tf.Tensor:
    """Evenly spaced ranks along one fixed direction: a sample that does not depend on the order of the points."""
    if len(points) <= count:
        return tf.range(len(points), dtype=tf.int64)
    along = tf.linalg.matvec(points, np.random.default_rng(0).standard_normal(points.shape[1]))
    order = tf.cast(tf.math.top_k(-along, len(points)).indices, tf.int64)
    return tf.gather(order, ((np.arange(count) + 0.5) * len(points) / count).astype(np.int64))


def _in_chunks(function: Callable[[tf.Tensor], tf.Tensor], points: tf.Tensor, width: int) -> tf.Tensor:
    step = max(_CHUNK_NUMBERS // width, 1)
    return joined([function(points[start : start + step]) for start in range(0, len(points), step)])


def _squares(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Squared distances ``[a, b]``."""
    norms = tf.reduce_sum(tf.square(a), 1, keepdims=True) + tf.reduce_sum(tf.square(b), 1)
    return tf.nn.relu(norms - 2 * tf.matmul(a, b, transpose_b=True))


@graph
def _gains(points: tf.Tensor, witnesses: tf.Tensor, covered: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Each point's rise in coverage. A witness's rise by less than the share ``TIE`` is rounding, and counts as 0."""
    return tf.linalg.matvec(tf.nn.relu(tf.exp(-_squares(points, witnesses)) - covered * (1 + TIE)), weights)
