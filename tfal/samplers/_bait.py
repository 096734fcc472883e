"""BAIT: pick the point whose label removes the most variance from the pool as a whole.

A pass over the pool costs little more for many picks than for one. So the next picks are guessed on a shortlist,
and one pass then checks them in turn against all points. The guesses decide only the running time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.tensorflow import tf
from tfal.samplers import posterior, store
from tfal.samplers.graphs import graph_per_outputs
from tfal.samplers.placement import beside_the_pool
from tfal.samplers.selection import Picks, Progress, Selection, first_best, positions, replaced, without
from tfal.samplers.store import CANCELLATION

_SHORTLIST = 2048
_FEWEST_GUESSES, _MOST_GUESSES = 4, 16


@beside_the_pool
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
        progress: called with each number of picks so far.
    """
    draws, known, noise = posterior.checked_arguments(pool, n, labelled, noise_variance)
    picks = Picks(progress)
    root, count = posterior.root(known, noise), _FEWEST_GUESSES
    while len(picks) < n:
        features, blocks = store.fill(draws, root)
        gram = _gram(features) + _gram(store.fill(known, root)[0])
        pieces = store.pieces(tf.range(len(features), dtype=tf.int64), draws.shape[2])
        overlaps = tf.concat([_overlaps(features, piece, gram) for piece in pieces], 0)
        points = _Points(blocks, overlaps, without(tf.zeros(len(features), tf.float64), picks.indices))
        since = tf.eye(len(root), dtype=tf.float64)  # The root for the picks made since ``features`` was filled.
        trusted = CANCELLATION * float(tf.reduce_max(overlaps))
        while len(picks) < n and tf.reduce_max(points.overlaps) >= trusted:
            count = min(count, int(n) - len(picks))
            guesses, vectors, roots = _guess(features, *points, noise, gram, since, count, _SHORTLIST)
            vectors = tf.reshape(vectors, [-1, len(root)])
            confirmed, points = _confirm(features, *points, noise, guesses, vectors, trusted)
            since = roots[len(confirmed) - 1]
            count = min(max(count // 2 + len(confirmed), _FEWEST_GUESSES), _MOST_GUESSES)
            for point, score in zip(guesses.numpy(), confirmed.numpy(), strict=False):
                picks.add(point, score)
        # If picks remain, the subtractions have cost too many digits: start again from the draws.
        root = since @ root
        del features  # Freed before the next copy is made.
    return picks.selection()


class _Points(NamedTuple):
    """What the scores of some points follow from."""

    blocks: tf.Tensor  # [points, outputs, outputs], K = k(x, x)
    overlaps: tf.Tensor  # [points, outputs, outputs], Q = Σ_z k(x, z) k(z, x)
    barred: tf.Tensor  # [points], -inf for a point that is already picked and zero for the others

    def gains(self, noise_variance: tf.Tensor) -> tf.Tensor:
        """Return tr((K + λI)⁻¹ Q) for each point, by eliminating one output after another."""
        blocks, overlaps, terms = self.blocks, self.overlaps, []
        for _ in range(blocks.shape[1] - 1):
            total = tf.nn.relu(blocks[:, :1, :1]) + noise_variance
            terms.append(overlaps[:, :1, :1] / total)
            weights = blocks[:, 1:, :1] / total
            cross = weights * (overlaps[:, :1, 1:] - overlaps[:, :1, :1] * blocks[:, :1, 1:] / (2 * total))
            overlaps = overlaps[:, 1:, 1:] - cross - tf.linalg.matrix_transpose(cross)
            blocks = blocks[:, 1:, 1:] - weights * blocks[:, :1, 1:]
        terms.append(overlaps / (tf.nn.relu(blocks) + noise_variance))
        return tf.nn.relu(tf.reshape(tf.add_n(terms), [-1])) + self.barred

    def after(self, pick: tf.Tensor, products: tf.Tensor) -> "_Points":
        """``products`` ``[2 * outputs, points * outputs]`` are those of the features with the pick's ``_vectors``."""
        blocks, overlaps, outputs = self.blocks, self.overlaps, self.blocks.shape[1]
        rows = [tf.reshape(row, [-1, outputs, 1]) for row in tf.unstack(products, 2 * outputs)]
        for along, across in zip(rows[::2], rows[1::2], strict=True):
            blocks -= store.outer(along, along)
            overlaps -= store.outer(along, across) + store.outer(across, along)
        return _Points(blocks, overlaps, without(self.barred, pick[None]))


def _gram(features: tf.Tensor) -> tf.Tensor:
    """Return G = Σ_z φ(z) φ(z)ᵀ, ``[R, R]``."""
    rows = tf.reshape(features, [-1, features.shape[2]])
    return tf.matmul(rows, rows, transpose_a=True)


@graph_per_outputs
def _overlaps(features: tf.Tensor, points: tf.Tensor, gram: tf.Tensor) -> tf.Tensor:
    """Return Σ_z k(x, z) k(z, x) = φ(x)ᵀ G φ(x) for some points x."""
    chosen = tf.gather(features, points)
    return store.inner(store.project(chosen, gram), chosen)


def _vectors(feature: tf.Tensor, gram: tf.Tensor, root: tf.Tensor, noise_variance: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Condition on a point's ``[1, outputs, R]``: as A = WᵀW loses ddᵀ, AGA loses dhᵀ + hdᵀ with h = (A - ddᵀ/2) G d.

    Returns d and h for each output, ``[2 * outputs, R]``, and the new root.
    """
    vectors = []
    for one_output in tf.unstack(feature, axis=1):
        before = root
        root, direction = posterior.condition(root, one_output, noise_variance)
        spread = direction @ gram
        partner = tf.matmul(spread, before, transpose_b=True) @ before
        vectors += [direction, partner - tf.reduce_sum(spread * direction) / 2 * direction]
    return tf.concat(vectors, 0), root


def _products(vectors: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
    return tf.matmul(vectors, tf.reshape(features, [-1, tf.shape(vectors)[1]]), transpose_b=True)


@graph_per_outputs
def _guess(
    features: tf.Tensor,
    blocks: tf.Tensor,
    overlaps: tf.Tensor,
    barred: tf.Tensor,
    noise_variance: tf.Tensor,
    gram: tf.Tensor,
    root: tf.Tensor,
    count: tf.Tensor,
    size: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The next ``count`` picks among the ``size`` best points, with their ``_vectors`` and the root after each."""
    pool = _Points(blocks, overlaps, barred)
    gains = pool.gains(noise_variance)
    size = tf.minimum(tf.cast(size, tf.int32), tf.size(gains))
    best = tf.math.top_k(replaced(gains, first_best(gains)[None], np.inf), size).indices
    shortlist = positions(replaced(tf.zeros_like(gains, tf.bool), tf.cast(best, tf.int64), True))
    features = tf.gather(features, shortlist)

    def step(done: tf.Tensor, points: _Points, root: tf.Tensor, found: list[tf.TensorArray]) -> tuple:
        pick = first_best(points.gains(noise_variance))
        vectors, root = _vectors(tf.gather(features, pick[None]), gram, root, noise_variance)
        found = [each.write(done, value) for each, value in zip(found, (pick, vectors, root), strict=True)]
        return done + 1, points.after(pick, _products(vectors, features)), root, found

    count = tf.cast(count, tf.int32)
    start = [tf.TensorArray(dtype, count) for dtype in (tf.int64, tf.float64, tf.float64)]
    listed = _Points(*(tf.gather(each, shortlist) for each in pool))
    *_, (picks, vectors, roots) = tf.while_loop(
        lambda done, *_: done < count, step, (0, listed, root, start), parallel_iterations=1
    )
    return tf.gather(shortlist, picks.stack()), vectors.stack(), roots.stack()


@graph_per_outputs
def _confirm(
    features: tf.Tensor,
    blocks: tf.Tensor,
    overlaps: tf.Tensor,
    barred: tf.Tensor,
    noise_variance: tf.Tensor,
    guesses: tf.Tensor,
    vectors: tf.Tensor,
    trusted: tf.Tensor,
) -> tuple[tf.Tensor, _Points]:
    """Take the first guess, and the others for as long as each is the best of the pool. Returns their scores."""
    count = tf.size(guesses)
    products = tf.reshape(_products(vectors, features), [count, 2 * features.shape[1], -1])

    def is_next(scores: tf.Tensor, points: _Points, gains: tf.Tensor) -> tf.Tensor:
        done = tf.size(scores)
        right = tf.equal(first_best(gains), guesses[tf.minimum(done, count - 1)])
        return tf.equal(done, 0) | ((done < count) & right & (tf.reduce_max(points.overlaps) >= trusted))

    def step(scores: tf.Tensor, points: _Points, gains: tf.Tensor) -> tuple:
        pick = guesses[tf.size(scores)]
        points = points.after(pick, products[tf.size(scores)])
        return tf.concat([scores, tf.gather(gains, pick[None])], 0), points, points.gains(noise_variance)

    pool, vector = _Points(blocks, overlaps, barred), tf.TensorShape([None])
    start = tf.zeros([0], tf.float64), pool, pool.gains(noise_variance)
    shapes = vector, _Points(blocks.shape, overlaps.shape, vector), vector
    return tf.while_loop(is_next, step, start, shapes, parallel_iterations=1)[:2]
