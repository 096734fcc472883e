"""Batch expected improvement from joint draws: seek the best value, and not a better model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import generator
from tfal._internal.tensorflow import tf
from tfal.samplers.checks import checked_labelled, checked_pool
from tfal.samplers.placement import as_tensor, beside_the_pool, select
from tfal.samplers.selection import Picks, Progress, Selection, highest, without

_AUGMENTATION = 0.05
_SMOOTHING = 0.1


@beside_the_pool
def expected_improvement(
    pool: ArrayLike,
    n: int,
    *,
    labelled: ArrayLike | None,
    maximize: bool | Sequence[bool | None] = True,
    seed: int = 0,
    progress: Progress | None = None,
) -> Selection:
    """Greedily pick the points that raise the expected best value most.

    With bₛ the best value of draw s on the labelled points and the earlier picks, the score is
    meanₛ max(fₛ(x) - bₛ, 0). Without any such point, bₛ is the mean of all draws. Where no draw improves at any point,
    the pick is the point that comes closest, by a smooth maximum of fₛ(x) - bₛ over the draws (after Ament et al.,
    2023), and its score is zero. The cost is O(points · S · outputs) a pick.

    With several goals, each is scaled to y from 0 (worst) to 1 (best) by the range of its mean over all points. Each
    pick then has its own random weights w, and f = minⱼ wⱼ (yⱼ - 1) + 0.05 Σⱼ wⱼ (yⱼ - 1) (Knowles, 2006).

    Args:
        pool: joint draws, ``[S, points]`` or ``[S, points, outputs]``.
        labelled: the same draws at the labelled and the pending points.
        maximize: True to seek high values and False for low ones; or one flag for each output, with None for an
            output that is no goal.
        seed: of the weights, for several goals.
        progress: called after every pick with the number of picks so far.
    """
    draws = checked_pool(pool, n)
    known, signs = checked_labelled(labelled, draws), _signs(maximize, draws.shape[2])
    rng, goals = generator(seed), np.flatnonzero(signs)
    picks = Picks(progress)
    if n == 0:
        return picks.selection()
    values = tf.gather(tf.concat([as_tensor(draws), as_tensor(known)], 1), goals, axis=2) * signs[goals]
    if len(goals) > 1:
        means = tf.reduce_mean(values, 0)
        best, span = tf.reduce_max(means, 0), tf.reduce_max(means, 0) - tf.reduce_min(means, 0)
        values = tf.math.divide_no_nan(values - best, tf.where(span > 0, span, tf.math.reduce_std(values, (0, 1))))
    points = draws.shape[1]
    for _ in range(n):
        taken = [*range(points, points + known.shape[1]), *picks.indices]  # The labelled points follow the pool.
        f = values[:, :, 0] if len(goals) == 1 else _scalarised(values, rng.dirichlet(np.ones(len(goals))))
        so_far = tf.reduce_max(select(f, taken), 1, keepdims=True) if taken else tf.reduce_mean(f)
        gaps = f[:, :points] - so_far
        gains = tf.reduce_mean(tf.nn.relu(gaps), 0)
        ranking = gains if tf.reduce_max(gains) > 0 else _closeness(gaps)
        pick = int(highest(without(ranking, picks.indices), 1)[0])
        picks.add(pick, float(gains[pick]))
    return picks.selection()


def _signs(maximize: object, outputs: int) -> np.ndarray:
    """1 for each output to raise, -1 for each to lower, and 0 for the others."""
    flags = np.array(maximize, object)
    valid = all(flag is None or isinstance(flag, bool | np.bool_) for flag in flags.flat)
    if not valid or flags.shape not in ((), (outputs,)) or all(flag is None for flag in flags.flat):
        raise ValueError(
            f"maximize must be True or False, or one such flag for each of {outputs} output(s): {maximize!r}"
        )
    signs = {True: 1.0, False: -1.0, None: 0.0}
    return np.array([signs[flag] for flag in np.broadcast_to(flags, outputs)])


def _scalarised(values: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    weighted = values * weights
    return tf.reduce_min(weighted, 2) + _AUGMENTATION * tf.reduce_sum(weighted, 2)


def _closeness(gaps: tf.Tensor) -> tf.Tensor:
    """log Σₛ exp(gap / τ), with τ a tenth of the draws' typical spread."""
    temperature = _SMOOTHING * tf.reduce_mean(tf.math.reduce_std(gaps, 0))
    return tf.reduce_logsumexp(gaps / temperature if temperature > 0 else gaps, 0)
