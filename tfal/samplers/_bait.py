"""BAIT: pick the point whose label removes the most variance from the pool as a whole."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._tensorflow import tf
from tfal.samplers import posterior, store
from tfal.samplers.checks import checked_labelled, checked_pool
from tfal.samplers.selection import Progress, Selection, highest
from tfal.samplers.store import CANCELLATION, COUNT, MATRIX, SCALAR


def bait(
    pool: ArrayLike,
    n: int,
    *,
    labelled: ArrayLike | None = None,
    noise_variance: float = 0.1,
    progress: Progress | None = None,
) -> Selection:
    """Greedily minimise the total posterior variance over the pool and the labelled points (forward BAIT).

    The score is the fall in that total, Σ_z k(z, x)² / (k(x, x) + λ), where k is the covariance given the
    labelled points and the earlier picks. Several outputs give tr((k(x, x) + λI)⁻¹ Σ_z k(x, z) k(z, x)).
    Costs O(points · S²) once and O(points · S) a pick. The picks are those of bmdal_reg's ``bait``, except
    that no constant is added to the denominator.

    Args:
        pool: joint draws, ``[S, points]`` or ``[S, points, outputs]``.
        n: the number of picks.
        labelled: the same draws at the labelled points, if there are any.
        noise_variance: λ, in the squared unit of the draws.
        progress: called after every pick with the number of picks so far.
    """
    draws = checked_pool(pool, n)
    known = checked_labelled(labelled, draws)
    noise = posterior.checked_noise(noise_variance, draws)
    tensor_noise = tf.constant(noise, tf.float64)
    picks: list[int] = []
    scores: list[float] = []
    root = posterior.root(known, noise)
    while len(picks) < n:
        features, blocks = store.fill(draws, root)
        gram = _gram(features) + _gram(store.fill(known, root)[0])
        pieces = store.pieces(np.arange(len(features)), draws.shape[2])
        overlaps = tf.concat([_overlaps(features, piece, gram) for piece in pieces], 0)
        since = tf.eye(len(root), dtype=tf.float64)
        trusted = CANCELLATION * tf.reduce_max(overlaps)
        while True:
            gains = np.array(_gains(blocks, overlaps, tensor_noise))
            gains[picks] = -np.inf
            picks.append(highest(gains, 1)[0])
            scores.append(gains[picks[-1]])
            if progress:
                progress(len(picks))
            point = tf.constant(picks[-1], tf.int32)
            blocks, overlaps, since = _condition(features, blocks, overlaps, gram, since, tensor_noise, point)
            if len(picks) == n or tf.reduce_max(overlaps) < trusted:
                break
        # The subtractions have cost too many digits: start again from the draws.
        root = since @ root
        del features
    return Selection(np.array(picks), np.array(scores))


def _gram(features: tf.Tensor) -> tf.Tensor:
    """Return G = Σ_z φ(z) φ(z)ᵀ, ``[R, R]``."""
    rows = tf.reshape(features, [-1, features.shape[2]])
    return tf.matmul(rows, rows, transpose_a=True)


@store.graph_per_outputs(lambda _: [tf.TensorSpec([None], tf.int32), MATRIX])
def _overlaps(features: tf.Tensor, points: tf.Tensor, gram: tf.Tensor) -> tf.Tensor:
    """Return Σ_z k(x, z) k(z, x) = φ(x)ᵀ G φ(x) for some points x."""
    chosen = tf.gather(features, points)
    return store.inner(store.project(chosen, gram), chosen)


@store.graph_per_outputs(lambda outputs: [store.block_spec(outputs), SCALAR])
def _gains(blocks: tf.Tensor, overlaps: tf.Tensor, noise_variance: tf.Tensor) -> tf.Tensor:
    """Return tr((K + λI)⁻¹ Q) for each point, by eliminating one output after another."""
    terms = []
    for _ in range(blocks.shape[1]):
        total = tf.nn.relu(blocks[:, :1, :1]) + noise_variance
        terms.append(tf.reshape(overlaps[:, :1, :1] / total, [-1]))
        weights = blocks[:, 1:, :1] / total
        cross = weights * (overlaps[:, :1, 1:] - overlaps[:, :1, :1] * blocks[:, :1, 1:] / (2 * total))
        overlaps = overlaps[:, 1:, 1:] - cross - tf.linalg.matrix_transpose(cross)
        blocks = blocks[:, 1:, 1:] - weights * blocks[:, :1, 1:]
    return tf.nn.relu(tf.add_n(terms))


@store.graph_per_outputs(lambda outputs: [*[store.block_spec(outputs)] * 2, MATRIX, MATRIX, SCALAR, COUNT])
def _condition(
    features: tf.Tensor,
    blocks: tf.Tensor,
    overlaps: tf.Tensor,
    gram: tf.Tensor,
    root: tf.Tensor,
    noise_variance: tf.Tensor,
    point: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Condition on a point: as A = WᵀW loses ddᵀ, AGA loses dhᵀ + hdᵀ with h = (A - ddᵀ/2) G d."""
    for feature in tf.unstack(tf.gather(features, point[None]), axis=1):
        before = root
        root, direction = posterior.condition(root, feature, noise_variance)
        spread = direction @ gram
        partner = tf.matmul(spread, before, transpose_b=True) @ before
        partner -= tf.reduce_sum(spread * direction) / 2 * direction
        both = store.project(features, tf.concat([direction, partner], 0))
        along, across = both[:, :, :1], both[:, :, 1:]
        blocks -= store.outer(along, along)
        overlaps -= store.outer(along, across) + store.outer(across, along)
    return blocks, overlaps, root
