"""BALanCe (Zhang, Khan, Grossman and Chen): pick the points that best tell far-apart networks apart."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import share
from tfal._internal.tensorflow import tf
from tfal.samplers import probabilities, selection
from tfal.samplers.checks import checked_draws, checked_pool
from tfal.samplers.graphs import graph
from tfal.samplers.placement import Values, as_tensor, beside_the_pool, joined, select
from tfal.samplers.selection import Picks, Progress, Selection

_UNDERFLOW = 1e-20


class NoFarPairWarning(UserWarning):
    """No pair of draws differed by more than ``tau``, so all pairs were used."""


@beside_the_pool
def balance(
    pool: ArrayLike, n: int, *, reference: ArrayLike, tau: float, progress: Progress | None = None
) -> Selection:
    """BALanCe, and for ``n`` > 1 Batch-BALanCe, in closed form.

    Draw k is paired with draw k' = k + S/2. A pair is far if its most likely classes differ on more than the
    share ``tau`` of the ``reference`` points. With λ_j(c) = p_j(c) / max p_j and G_x[j, k] = Σ_c p_j(c|x)
    λ_k(c|x) λ_k'(c|x), a batch leaves the edge weight (2/S²) Σ_{far k} Σ_j Π_x G_x[j, k]. Each pick minimises
    it, and its logarithm is the score. A pick costs O(points · S² · classes) at any batch size.

    If no pair is far, the source's scores all vanish. We warn, and count every pair as far. Draws that are
    certain, such as a forest's, can leave no weight at all. The scores are then -inf, and the picks go on as
    for a new batch.

    Args:
        pool: probabilities ``[S, points, classes]``, for an even number of draws S.
        reference: the same draws on unlabelled inputs, ``[S, reference points, classes]``.
    """
    edges, picks = _Edges(pool, n, reference, tau), Picks(progress)
    for _ in range(n):
        best = edges.best(picks.indices)
        picks.add(best, edges.cut(best))
    return picks.selection()


@beside_the_pool
def power_balance(pool: ArrayLike, n: int, *, reference: ArrayLike, tau: float, seed: int = 0) -> Selection:
    """Sample ``n`` points without replacement, in proportion to the weight that each alone removes, its score.

    ``pool`` and ``reference`` hold probabilities ``[S, points, classes]``, as for ``balance``.
    """
    edges = _Edges(pool, n, reference, tau)
    return probabilities.in_proportion(math.exp(edges.log_weight) * (1 - edges.left()), n, seed)


class _Edges:
    """The weight Π_x G_x[j, k] of each draw and far pair. It shrinks with every pick, so it is kept with sum one."""

    def __init__(self, pool: ArrayLike, n: int, reference: ArrayLike, tau: float) -> None:
        self._pool = probabilities.checked(checked_pool(pool, n), "pool")
        count = len(self._pool)
        far = _far_pairs(probabilities.checked(checked_draws(reference, "reference"), "reference"), self._pool, tau)
        self._pairs = tf.constant(np.stack([far, far + count // 2]), tf.int64)
        peaks = [_peaks(chunk, self._pairs) for _, chunk in probabilities.chunks(self._pool)]
        self._peaks = tf.concat([tf.zeros([len(far), 0], tf.float64), *peaks], 1)
        self._weights = self._even = tf.fill((len(far), count), np.float64(1 / (len(far) * count)))
        self.log_weight = math.log(2 * len(far) / count)

    def left(
        self, points: tf.Tensor | None = None, dtype: tf.DType = tf.float64, weights: tf.Tensor | None = None
    ) -> tf.Tensor:
        """The share of the weight, by default the present one, that each of the points would leave."""
        weights = tf.cast(self._weights if weights is None else weights, dtype)
        chunks = probabilities.chunks(self._pool, points, dtype)
        return joined([_left(chunk, select(self._peaks, part), weights, self._pairs) for part, chunk in chunks])

    def best(self, taken: list[int]) -> int:
        """The point that leaves the least. Among equals, the one that would leave the least in a new batch."""
        relative = selection.rounding(sum(self._weights.shape) + self._pool.shape[2])

        def score(points: tf.Tensor | None, dtype: tf.DType) -> tf.Tensor:
            return -self.left(points, dtype)

        def alone(points: tf.Tensor) -> tf.Tensor:
            return -self.left(points, weights=self._even)

        return probabilities.best(score, taken, _UNDERFLOW, relative, ties=alone)[0]

    def cut(self, point: int) -> float:
        """Add a point to the batch, and return the logarithm of the weight left."""
        p = as_tensor(self._pool[:, point])
        ratios = tf.reduce_prod(tf.gather(p / tf.reduce_max(p, axis=1, keepdims=True), self._pairs), axis=0)
        weights = self._weights * tf.matmul(ratios, p, transpose_b=True)
        left = tf.reduce_sum(weights)
        self._weights = weights / left if left > 0 else self._even
        self.log_weight += float(tf.math.log(left))
        return self.log_weight


def _far_pairs(reference: Values, pool: Values, tau: float) -> np.ndarray:
    count, points, classes = reference.shape
    if (count, classes) != tuple(pool.shape[::2]) or not points:
        raise ValueError(f"reference has the shape {reference.shape}, which does not match the pool's {pool.shape}")
    if count % 2:
        raise ValueError(f"balance pairs the draws, so it needs an even number of them, not {count}")
    tau = share("tau", tau)
    likeliest = (tf.argmax(chunk, 2) for _, chunk in probabilities.chunks(reference))
    differing = sum(tf.reduce_sum(tf.cast(c[: count // 2] != c[count // 2 :], tf.float64), 1) for c in likeliest)
    far = np.flatnonzero(np.asarray(differing) / points > tau)
    if not far.size:
        message = f"no pair of draws is farther apart than tau = {tau:.3g}: using all pairs"
        warnings.warn(message, NoFarPairWarning, stacklevel=5)
    return far if far.size else np.arange(count // 2)


def _peaks(p: tf.Tensor, pairs: tf.Tensor) -> tf.Tensor:
    """max p_k · max p_k', ``[far, points]``."""
    return tf.reduce_prod(tf.gather(tf.reduce_max(p, axis=2), pairs), axis=0)


@graph
def _left(p: tf.Tensor, peaks: tf.Tensor, weights: tf.Tensor, pairs: tf.Tensor) -> tf.Tensor:
    rows = tf.reshape(p, [tf.shape(p)[0], -1])  # [S, points · classes]
    terms = (weights @ rows) * tf.gather(rows, pairs[0]) * tf.gather(rows, pairs[1])
    by_pair = tf.reduce_sum(tf.reshape(terms, [tf.shape(weights)[0], -1, tf.shape(p)[2]]), axis=2)
    return tf.reduce_sum(by_pair / tf.cast(peaks, p.dtype), axis=0)
