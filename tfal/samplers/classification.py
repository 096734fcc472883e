"""Samplers on class probabilities ``[S, points, classes]``."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from tfal._tensorflow import tf
from tfal.samplers.checks import checked_draws, checked_pool
from tfal.samplers.selection import Selection, highest

_CHUNK_NUMBERS = 2**19


def bald(pool: ArrayLike, n: int) -> Selection:
    """Pick the ``n`` points whose label tells most about the weights (Houlsby et al., 2011).

    The score is the mutual information H(mean_j p_j) - mean_j H(p_j), in nats. Cost O(points · S · classes).
    """
    probabilities = _checked_probabilities(checked_pool(pool, n), "pool")

    def entropy(p: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(tf.math.xlogy(p, p), axis=-1)

    chunks = (tf.constant(chunk, tf.float64) for chunk in _chunks(probabilities))
    scores = np.concatenate([entropy(tf.reduce_mean(p, 0)) - tf.reduce_mean(entropy(p), 0) for p in chunks])
    best = highest(scores, n)
    return Selection(best, scores[best])


def balance(pool: ArrayLike, n: int, *, reference: ArrayLike, tau: float) -> Selection:
    """Batch-BALanCe (Zhang et al.) in closed form: pick the points that best tell far-apart networks apart.

    Draw k is paired with draw k' = k + S/2. A pair is far if its most likely classes differ on more than the
    share ``tau`` of the ``reference`` points. With λ_j(c) = p_j(c) / max p_j and G_x[j, k] = Σ_c p_j(c|x)
    λ_k(c|x) λ_k'(c|x), a batch leaves the edge weight (2/S²) Σ_{far k} Σ_j Π_x G_x[j, k]. Each pick minimises
    it, and its logarithm is the score. A pick costs O(points · S² · classes) at any batch size.

    If no pair is far, the source's scores all vanish. We warn, and count every pair as far.
    """
    probabilities = _checked_probabilities(checked_pool(pool, n), "pool")
    far = _far_pairs(_checked_probabilities(checked_draws(reference, "reference"), "reference"), pool, tau)
    count = len(probabilities)
    product = tf.ones((count, len(far)), tf.float64)
    log_scale = math.log(2 / count**2)
    picks: list[int] = []
    scores = []
    for _ in range(n):
        left = np.concatenate([_weight_left(chunk, product, far) for chunk in _chunks(probabilities)])
        left[picks] = np.inf
        picks.append(int(highest(-left, 1)[0]))
        point = tf.constant(probabilities[:, picks[-1]], tf.float64)
        # Rescaled to sum to one, since the weight shrinks by a factor with every pick.
        weight = float(left[picks[-1]])
        product = tf.math.divide_no_nan(product * tf.matmul(point, _ratios(point, far), transpose_b=True), weight)
        log_scale += math.log(weight) if weight else -math.inf
        scores.append(log_scale)
    return Selection(np.array(picks), np.array(scores))


def _far_pairs(reference: np.ndarray, pool: ArrayLike, tau: float) -> np.ndarray:
    count, points, classes = reference.shape
    if (count, classes) != np.shape(pool)[::2] or not points:
        raise ValueError(f"reference has the shape {reference.shape}, which does not match the pool's {np.shape(pool)}")
    if count % 2:
        raise ValueError(f"balance pairs the draws, so it needs an even number of them, not {count}")
    if not 0 <= tau <= 1:
        raise ValueError(f"tau is a share of the reference points, from 0 to 1, not {tau!r}")
    first, second = np.split(reference.argmax(axis=2), 2)
    far = np.flatnonzero((first != second).mean(axis=1) > tau)
    if not far.size:
        warnings.warn(f"no pair of draws is farther apart than tau = {tau:.3g}: using all pairs", stacklevel=3)
    return far if far.size else np.arange(count // 2)


def _ratios(p: tf.Tensor, far: np.ndarray) -> tf.Tensor:
    """λ_k λ_k' for the far pairs, ``[far, ..., classes]``."""
    both = tf.gather(p, np.stack([far, far + len(p) // 2]))
    return tf.reduce_prod(both / tf.reduce_max(both, axis=-1, keepdims=True), axis=0)


def _weight_left(chunk: np.ndarray, product: tf.Tensor, far: np.ndarray) -> tf.Tensor:
    p = tf.constant(chunk, tf.float64)
    return tf.reduce_sum(tf.tensordot(product, p, [0, 0]) * _ratios(p, far), axis=[0, 2])


def _chunks(probabilities: np.ndarray) -> list[np.ndarray]:
    count, points, classes = probabilities.shape
    step = max(1, _CHUNK_NUMBERS // (count * classes))
    return [probabilities[:, start : start + step] for start in range(0, points, step)]


def _checked_probabilities(draws: np.ndarray, name: str) -> np.ndarray:
    if draws.shape[2] < 2:
        raise ValueError(f"{name} must have the shape [S, points, classes], with at least two classes")
    if any(chunk.min() < 0 or np.abs(chunk.sum(axis=2) - 1).max() > 1e-3 for chunk in _chunks(draws)):
        raise ValueError(f"{name} must hold probabilities that sum to one over the classes, not logits")
    return draws
