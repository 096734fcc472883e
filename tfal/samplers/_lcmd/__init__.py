"""LCMD: largest cluster, maximum distance (Holzmüller et al., 2023).

A pass over the pool costs little more for many new centres than for one. So each pass guesses the next picks and
finds the few points that those could take over. The exact rule then runs on these points alone, until it wants a
point that was not guessed. The guesses decide only the running time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.tensorflow import tf
from tfal.samplers._lcmd import guessing
from tfal.samplers._lcmd.distances import Distances
from tfal.samplers._variance import mean_variances
from tfal.samplers.checks import checked_labelled, checked_pool_and_extremes
from tfal.samplers.graphs import graph
from tfal.samplers.placement import beside_the_pool, select
from tfal.samplers.selection import TIE, Picks, Progress, Selection, first_best, highest, positions, replaced, without

_FEWEST_GUESSES, _MOST_GUESSES = 16, 128


@beside_the_pool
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
        progress: called with each number of picks so far.
    """
    draws, pool_extremes = checked_pool_and_extremes(pool, n)
    known = checked_labelled(labelled, draws)
    picks = Picks(progress)
    if n == 0:
        return picks.selection()
    if not known.shape[1]:
        variances = mean_variances(draws)
        first = int(highest(variances, 1)[0])
        picks.add(first, float(variances[first]) * draws.shape[2])
        known = select(draws, picks.indices)
    distances = Distances(draws, pool_extremes, known)
    centres, nearest, cluster = distances.first_clusters
    weights = tf.math.unsorted_segment_sum(nearest, cluster, known.shape[1])
    barred = without(tf.zeros_like(nearest), picks.indices)
    kept, count = 0.5, _FEWEST_GUESSES
    while len(picks) < n:
        count = min(count, int(n) - len(picks), len(weights) // 8 + 2)  # With few centres, each guess reaches far.
        guesses, new = guessing.next_picks(distances, weights, nearest, cluster, barred, kept, count)
        near = positions(replaced(distances.within_reach(new, nearest, cluster, centres), guesses, True))
        run = _pick(nearest, cluster, weights, guesses, near, distances.exact(new, near))
        nearest, cluster, weights, kept = run.nearest, run.cluster, run.weights, float(run.kept)
        chosen = tf.gather(guesses, run.order)
        centres, barred = tf.concat([centres, tf.gather(new, run.order, axis=1)], 1), without(barred, chosen)
        for point, score in zip(chosen.numpy(), run.scores.numpy(), strict=True):
            picks.add(point, score * distances.unit**2)
        count = min(max(count // 2 + 3 * len(chosen) // 2, _FEWEST_GUESSES), _MOST_GUESSES)
    return picks.selection()


class _Run(NamedTuple):
    """Consecutive picks, and the clusters after them."""

    order: tf.Tensor  # [picks], positions among the guesses
    scores: tf.Tensor  # [picks]
    nearest: tf.Tensor  # [points], the squared distance to the point's centre
    cluster: tf.Tensor  # [points], the number of that centre
    weights: tf.Tensor  # [centres]
    kept: tf.Tensor  # the mean share of its weight that a pick left to its cluster


@graph
def _pick(
    nearest: tf.Tensor,
    cluster: tf.Tensor,
    weights: tf.Tensor,
    guesses: tf.Tensor,
    near: tf.Tensor,
    distances: tf.Tensor,
) -> _Run:
    """Pick the first guess, and go on for as long as the rule's choice is one of the guesses.

    Only the points ``near`` can change their cluster. ``distances`` is ``[guesses, near]``.
    """
    centres = tf.size(weights, tf.int64)
    total, others = centres + tf.size(guesses, tf.int64), replaced(nearest, near, 0.0)
    weight_of_others = tf.math.unsorted_segment_sum(others, cluster, total)
    farthest_other = tf.nn.relu(tf.math.unsorted_segment_max(others, cluster, total))
    places = tf.searchsorted(near, guesses, out_type=tf.int64)

    def step(guess: tf.Tensor, run: _Run) -> tuple[tf.Tensor, _Run]:
        place = tf.gather(places, guess)
        row, own = replaced(tf.gather(distances, guess[0]), place, 0.0), tf.gather(run.cluster, place)
        closer = row < run.nearest * (1 - TIE)
        nearest = tf.where(closer, row, run.nearest)
        cluster = tf.where(closer, centres + tf.size(run.order, tf.int64), run.cluster)
        weights = weight_of_others + tf.math.unsorted_segment_sum(nearest, cluster, total)
        kept = tf.math.divide_no_nan(tf.gather(weights, own), tf.gather(run.weights, own))[0]
        order, scores = tf.concat([run.order, guess], 0), tf.concat([run.scores, tf.gather(run.nearest, place)], 0)

        heaviest = guessing.heaviest(weights)
        candidates = nearest * tf.gather(heaviest, cluster)
        clear = tf.reduce_max(candidates) * (1 - 2 * TIE) > tf.reduce_max(farthest_other * heaviest)
        following = positions(tf.equal(places, first_best(candidates)) & clear)
        return following, _Run(order, scores, nearest, cluster, weights, run.kept + kept)

    nothing, vector = tf.zeros([0], tf.float64), tf.TensorShape([None])
    start = _Run(
        tf.zeros([0], tf.int64), nothing, tf.gather(nearest, near), tf.gather(cluster, near), weights, np.float64(0)
    )
    _, run = tf.while_loop(
        lambda guess, _: tf.size(guess) > 0,
        step,
        (tf.zeros([1], tf.int64), start),
        (vector, _Run(vector, vector, vector, vector, vector, tf.TensorShape([]))),
        parallel_iterations=1,
    )
    count = tf.size(run.order, tf.int64)
    return run._replace(
        nearest=replaced(nearest, near, run.nearest),
        cluster=replaced(cluster, near, run.cluster),
        weights=run.weights[: centres + count],
        kept=run.kept / tf.cast(count, tf.float64),
    )
