"""LCMD: largest cluster, maximum distance (Holzmüller et al., 2023)."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._tensorflow import tf
from tfal.samplers import store
from tfal.samplers.checks import checked_labelled, checked_pool
from tfal.samplers.selection import TIE, Progress, Selection, highest
from tfal.samplers.store import MATRIX

_ROUNDING = 1e-13  # a squared distance below this share of the point's squared norm is zero
_GUESSES = 16
_GROUP = 32
_CHUNK_DISTANCES = 2**20


def lcmd(pool: ArrayLike, n: int, *, labelled: ArrayLike | None = None, progress: Progress | None = None) -> Selection:
    """Pick the farthest member of the heaviest cluster, make it a centre, and repeat.

    The centres are the labelled points and the earlier picks. Each pool point belongs to its nearest centre
    by d²(x, x') = k(x, x) + k(x', x') - 2 k(x, x'), summed over outputs, and a cluster weighs the sum of its
    members' d². The score is the pick's d²; with no centre yet, the pick is the highest k(x, x), which is
    then its score. Costs O(points · (labelled + n) · S). The picks are those of bmdal_reg's ``lcmd``.

    Args:
        pool: joint draws, ``[S, points]`` or ``[S, points, outputs]``.
        n: the number of picks.
        labelled: the same draws at the labelled points, if there are any.
        progress: called after every pick with the number of picks so far.
    """
    draws = checked_pool(pool, n)
    known = checked_labelled(labelled, draws)
    if n == 0:
        return Selection(np.zeros(0), np.zeros(0))
    features, norms = _flat_features(draws)
    nearest, cluster = _attach(features, norms, known)
    picks, scores = np.zeros(n, np.int64), np.zeros(n)
    ready: dict[int, np.ndarray] = {}
    heaviest, weight_before = 0, np.inf
    for count in range(n):
        weights = np.bincount(cluster, nearest, minlength=heaviest + 1)
        kept = weights[heaviest] / weight_before if 0 < weight_before < np.inf else 0.0
        if count or known.size:
            heaviest = highest(weights, 1)[0]
            weight_before = weights[heaviest]
            candidates = nearest * (weights >= weight_before * (1 - TIE))[cluster]
        else:
            candidates = norms.copy()
        candidates[picks[:count]] = -np.inf
        pick = picks[count] = highest(candidates, 1)[0]
        scores[count] = candidates[pick]

        if pick not in ready:
            # A pass over the features costs little more for many centres than for one.
            guesses = _likely_picks(nearest, cluster, weights, kept) if kept else []
            wanted = [pick, *(guess for guess in guesses if guess != pick and guess not in ready)]
            wanted = wanted[: min(_GUESSES, n - count)]
            ready = dict(list(ready.items())[-_GUESSES:])
            centres = tf.gather(features, wanted)[:, 0]
            ready.update(zip(wanted, np.asarray(_offsets(features, centres)), strict=True))
        distances = norms + ready.pop(pick)
        distances[distances < _ROUNDING * norms] = distances[pick] = 0
        closer = np.flatnonzero(distances < nearest * (1 - TIE))
        nearest[closer], cluster[closer] = distances[closer], known.shape[1] + count
        if progress:
            progress(count + 1)
    return Selection(picks, scores)


def _flat_features(draws: np.ndarray) -> tuple[tf.Tensor, np.ndarray]:
    """Return all outputs' features side by side, ``[points, 1, outputs * R]``, and their squared norms."""
    features, blocks = store.fill(draws)
    return tf.reshape(features, [len(features), 1, -1]), np.asarray(tf.linalg.trace(blocks))


def _attach(features: tf.Tensor, norms: np.ndarray, labelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's squared distance to its nearest labelled point, and which one that is."""
    if not labelled.size:
        return np.full(len(norms), np.inf), np.zeros(len(norms), np.int64)
    centres, squares = _flat_features(labelled)
    terms = np.c_[-2 * centres[:, 0], squares]
    padding = np.zeros((-len(terms) % _GROUP, terms.shape[1]))
    padding[:, -1] = np.finfo(np.float64).max
    weights = tf.constant(np.r_[terms, padding])
    step = max(_CHUNK_DISTANCES // len(weights), 64)
    found = [_nearest(features[start : start + step], weights) for start in range(0, len(norms), step)]
    offsets, cluster = (np.concatenate(column) for column in zip(*found, strict=True))
    distances = norms + offsets
    return np.where(distances < _ROUNDING * norms, 0.0, distances), cluster


def _likely_picks(nearest: np.ndarray, cluster: np.ndarray, weights: np.ndarray, kept: float) -> list[int]:
    """Guess the next picks, supposing that each leaves its cluster the share ``kept`` of its weight."""
    points, priorities = [], []
    for index in highest(weights, min(_GUESSES, len(weights))):
        members = np.flatnonzero(cluster == index)
        farthest = members[highest(nearest[members], min(_GUESSES, len(members)))]
        points.append(farthest)
        priorities.append(weights[index] * kept ** np.arange(len(farthest)))
    return np.concatenate(points)[np.argsort(-np.concatenate(priorities))[: 2 * _GUESSES]].tolist()


@store.graph_per_outputs(lambda _: [MATRIX])
def _offsets(features: tf.Tensor, centres: tf.Tensor) -> tf.Tensor:
    """Return ‖c‖² - 2 c · φ, the squared distance less ‖φ‖², as ``[centres, points]``."""
    products = tf.matmul(-2 * centres, tf.squeeze(features, 1), transpose_b=True)
    return products + tf.reduce_sum(tf.square(centres), 1, keepdims=True)


@store.graph_per_outputs(lambda _: [MATRIX])
def _nearest(features: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return each point's least offset and its centre, for ``weights`` whose rows are (-2c, ‖c‖²).

    A minimum is vectorised and an argmin is not, so the argmin looks only at the best group of centres.
    """
    rows = tf.squeeze(features, 1)
    offsets = tf.matmul(tf.concat([rows, tf.ones_like(rows[:, :1])], 1), weights, transpose_b=True)
    groups = tf.reshape(offsets, [tf.shape(rows)[0], -1, _GROUP])
    group = tf.argmin(tf.reduce_min(groups, 2), 1)
    members = tf.gather(groups, group, batch_dims=1)
    return tf.reduce_min(members, 1), group * _GROUP + tf.argmin(members, 1)
