"""GPA in feature space."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._tensorflow import tf
from tfal.samplers import kernel, posterior
from tfal.samplers.checks import check_integer, checked_labelled, checked_pool, checked_positive
from tfal.samplers.selection import Progress, Selection, highest


def gpa(
    pool: ArrayLike,
    n: int,
    *,
    labelled: ArrayLike | None = None,
    noise_variance: float = 0.1,
    batch_size: int = 1,
    progress: Progress | None = None,
) -> Selection:
    """Pick as algorithms 4 and 5 do, by low-rank updates."""
    draws = checked_pool(pool, n)
    known = checked_labelled(labelled, draws)
    noise = checked_positive(noise_variance, "noise_variance")
    check_integer(batch_size, "batch_size", least=1)
    outputs = draws.shape[2]
    phi, root = kernel.features(draws), posterior.root(known, noise)
    block = kernel.blocks(root @ phi, root @ phi, outputs)
    picks, scores = np.zeros(0, np.int64), np.zeros(0)
    while len(picks) < n:
        variances = np.array(posterior.equivalent_variance(block, noise))
        variances[picks] = -np.inf
        new = highest(variances, min(batch_size, n - len(picks)))
        picks, scores = np.r_[picks, new], np.r_[scores, variances[new]]
        for row in kernel.rows_of(new, outputs):
            u = root @ tf.gather(phi, [row], axis=1)
            total = tf.reduce_sum(u * u) + noise
            direction = tf.matmul(u, root, transpose_a=True)
            root -= u * direction / (total + tf.sqrt(total * noise))
            cross = direction @ phi
            block -= kernel.blocks(cross, cross, outputs) / total
        if progress:
            progress(len(picks))
    return Selection(picks, scores)
