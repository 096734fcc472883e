"""Guesses at LCMD's next picks. The first is exact, and the others decide only the running time."""

from tfal._internal.tensorflow import tf
from tfal.samplers._lcmd.distances import Distances, all_pairs
from tfal.samplers.graphs import graph
from tfal.samplers.selection import TIE, first_best, positions, replaced

_CANDIDATES_A_GUESS, _MOST_CANDIDATES = 8, 384


def next_picks(
    distances: Distances,
    weights: tf.Tensor,
    nearest: tf.Tensor,
    cluster: tf.Tensor,
    barred: tf.Tensor,
    kept: float,
    count: int,
) -> tuple[tf.Tensor, tf.Tensor]:
    """At most ``count`` points and their features, if a pick leaves its cluster the share ``kept`` of its weight."""
    size = min(_CANDIDATES_A_GUESS * count, _MOST_CANDIDATES)
    candidates = _candidates(weights, nearest, cluster, barred, (1 - kept) / 4, size)
    return _sifted(candidates, distances.features_at(candidates), weights, nearest, cluster, 1 - kept, count)


def heaviest(weights: tf.Tensor) -> tf.Tensor:
    """One for each cluster that ties with the heaviest, and zero for the others."""
    return tf.cast(weights >= tf.reduce_max(weights) * (1 - TIE), tf.float64)


def _highest(values: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.math.top_k(values, tf.minimum(tf.cast(count, tf.int32), tf.size(values))).indices, tf.int64)


@graph
def _candidates(
    weights: tf.Tensor, nearest: tf.Tensor, cluster: tf.Tensor, barred: tf.Tensor, loss: tf.Tensor, size: tf.Tensor
) -> tf.Tensor:
    """The next pick, and then far members of heavy clusters. The r-th of one ranks by weight / (1 + r · ``loss``)."""
    ranks = tf.range(size, dtype=tf.int64)
    best_cases = tf.gather(weights, _highest(weights, size))[:, None] / (1 + loss * tf.cast(ranks, tf.float64))
    best_cases = tf.reshape(best_cases, [-1])
    members = positions(
        tf.gather(weights, cluster) >= tf.reduce_min(tf.gather(best_cases, _highest(best_cases, size))) * (1 - TIE)
    )
    far, own = tf.gather(nearest, members), tf.gather(cluster, members)
    first = first_best(far * tf.gather(heaviest(weights), own) + tf.gather(barred, members))[None]
    others = positions(replaced(far > 0, first, False))

    # Sort by cluster, and within a cluster from the farthest member on.
    keys = tf.cast(tf.gather(own, others), tf.float64)
    order = _highest(tf.gather(far, others) / (2 * tf.reduce_max(far)) - keys, tf.size(others))
    others, keys = tf.gather(others, order), tf.gather(keys, order)
    ranks = tf.range(tf.size(keys, tf.int64)) - tf.searchsorted(keys, keys, out_type=tf.int64)
    priorities = tf.gather(weights, tf.gather(own, others)) / (1 + loss * tf.cast(ranks, tf.float64))
    return tf.gather(members, tf.concat([first, tf.gather(others, _highest(priorities, size - 1))], 0))


@graph
def _sifted(
    candidates: tf.Tensor,
    features: tf.Tensor,
    weights: tf.Tensor,
    nearest: tf.Tensor,
    cluster: tf.Tensor,
    loss: tf.Tensor,
    count: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Drop the candidates that an earlier one would take over, and rank the others again."""
    own, places = tf.gather(cluster, candidates), tf.range(tf.size(candidates, tf.int64))
    earlier = places < places[:, None]
    taken_by = tf.cast(earlier & (all_pairs(features, features) < tf.gather(nearest, candidates)[:, None]), tf.float64)
    left = tf.ones_like(places, tf.float64)
    for _ in range(4):  # A candidate that is dropped takes over no other.
        left = tf.cast(tf.linalg.matvec(taken_by, left) < 1, tf.float64)
    ranks = tf.linalg.matvec(tf.cast(earlier & tf.equal(own, own[:, None]), tf.float64), left)
    priorities = left * tf.gather(weights, own) / (1 + loss * ranks)
    chosen = tf.concat([places[:1], 1 + _highest(priorities[1:], count - 1)], 0)
    return tf.gather(candidates, chosen), tf.gather(features, chosen, axis=1)
