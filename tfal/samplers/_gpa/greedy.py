"""The compiled loop of ``gpa``: algorithms 4 and 5 on a set of candidates, by rank-one updates."""

from typing import NamedTuple

from tfal._internal.tensorflow import tf
from tfal.samplers import posterior, store
from tfal.samplers.graphs import graph_per_outputs
from tfal.samplers.selection import TIE, first_best, without


class Run(NamedTuple):
    """Consecutive picks among some candidates, and the posterior after them."""

    picks: tf.Tensor  # [picks], positions among the candidates
    scores: tf.Tensor  # [picks]
    directions: tf.Tensor  # [picks * outputs, R], see posterior.condition
    root: tf.Tensor  # [R, R]
    blocks: tf.Tensor  # [candidates, outputs, outputs]


@graph_per_outputs
def pick(
    features: tf.Tensor,
    blocks: tf.Tensor,
    barred: tf.Tensor,
    root: tf.Tensor,
    noise_variance: tf.Tensor,
    floor: tf.Tensor,
    limit: tf.Tensor,
    batch_size: tf.Tensor,
) -> Run:
    """Pick batch after batch, while every score in the next batch is clearly above ``floor``.

    Args:
        features: ``[candidates, outputs, R]``, in the pool's order so that ties go to the lowest position.
        blocks: ``[candidates, outputs, outputs]``, the candidates' posterior covariances under ``root``.
        barred: ``[candidates]``, -inf for a point that is already picked and zero for the others.
        root: the present posterior, as in ``posterior.root``.
        noise_variance: λ.
        floor: no point outside the candidates scores higher than this.
        limit: the most picks to make; it may cut the last batch short.
        batch_size: the number of picks made on one set of scores.
    """
    limit, batch_size = tf.cast(limit, tf.int32), tf.cast(batch_size, tf.int32)
    floor *= 1 + 2 * TIE

    def unfinished(count: tf.Tensor, ranking: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        rest_of_batch = tf.minimum(batch_size - count % batch_size, limit - count)
        return (count < limit) & (
            tf.reduce_sum(tf.cast(ranking > floor, tf.float64)) >= tf.cast(rest_of_batch, tf.float64)
        )

    def step(
        count: tf.Tensor,
        ranking: tf.Tensor,
        barred: tf.Tensor,
        blocks: tf.Tensor,
        root: tf.Tensor,
        picks: tf.Tensor,
        scores: tf.Tensor,
        directions: tf.TensorArray,
    ) -> tuple:
        best = first_best(ranking)[None]
        picks, scores = tf.concat([picks, best], 0), tf.concat([scores, tf.gather(ranking, best)], 0)
        barred = without(barred, best)
        for feature in tf.unstack(tf.gather(features, best), axis=1):
            root, direction = posterior.condition(root, feature, noise_variance)
            covariance = store.project(features, direction)
            blocks -= store.outer(covariance, covariance)
            directions = directions.write(directions.size(), direction)
        count += 1
        ranking = tf.where(
            tf.equal(count % batch_size, 0), posterior.equivalent_variance(blocks, noise_variance), ranking
        )
        return count, ranking + barred, barred, blocks, root, picks, scores, directions

    vector, matrix = tf.TensorShape([None]), tf.TensorShape([None, None])
    *_, blocks, root, picks, scores, directions = tf.while_loop(
        unfinished,
        step,
        (
            0,
            posterior.equivalent_variance(blocks, noise_variance) + barred,
            barred,
            blocks,
            root,
            tf.zeros([0], tf.int64),
            tf.zeros([0], tf.float64),
            tf.TensorArray(tf.float64, size=0, dynamic_size=True).write(0, root[:1]),
        ),
        shape_invariants=(
            tf.TensorShape([]),
            vector,
            vector,
            blocks.shape,
            matrix,
            vector,
            vector,
            tf.TensorShape(None),
        ),
        parallel_iterations=1,
    )
    # The first direction is a placeholder: an empty TensorArray has no shape to concatenate.
    return Run(picks, scores, directions.concat()[1:], root, blocks)
