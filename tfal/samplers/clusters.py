"""LCMD: largest cluster, maximum distance."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._tensorflow import tf
from tfal.samplers import kernel
from tfal.samplers.checks import checked_labelled, checked_pool
from tfal.samplers.selection import Progress, Selection, highest


def lcmd(
    pool: ArrayLike, n: int, *, labelled: ArrayLike | None = None, progress: Progress | None = None
) -> Selection:
    """Pick the farthest member of the cluster with the largest sum of squared distances."""
    draws = checked_pool(pool, n)
    known = checked_labelled(labelled, draws)
    points = draws.shape[1]

    def rows(values: np.ndarray) -> tf.Tensor:
        return tf.reshape(tf.transpose(kernel.features(values)), [-1, (len(values) - 1) * values.shape[2]])

    phi = rows(draws)
    norms = tf.reduce_sum(phi * phi, 1)
    nearest, cluster = np.full(points, np.inf), np.zeros(points, np.int64)

    def attach(centres: tf.Tensor, first: int) -> None:
        distances = (
            norms[:, None] + tf.reduce_sum(centres**2, 1) - 2 * tf.matmul(phi, centres, transpose_b=True)
        )
        least = np.maximum(np.min(distances, 1), 0)
        closer = least < nearest
        nearest[closer], cluster[closer] = least[closer], first + np.argmin(distances, 1)[closer]

    for start in range(0, known.shape[1], 128):
        attach(rows(known[:, start : start + 128]), start)
    picks: list[int] = []
    scores = []
    while len(picks) < n:
        if picks or known.size:
            heaviest = highest(np.bincount(cluster, nearest), 1)[0]
            candidates = np.where(cluster == heaviest, nearest, 0)
        else:
            candidates = np.array(norms)
        candidates[picks] = -np.inf
        pick = highest(candidates, 1)[0]
        attach(tf.gather(phi, [pick]), known.shape[1] + len(picks))
        nearest[pick] = 0
        picks.append(pick)
        scores.append(candidates[pick])
        if progress:
            progress(len(picks))
    return Selection(np.array(picks), np.array(scores))
