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

    def unfinished(ranking: tf.Tensor, barred: tf.Tensor, run: Run) -> tf.Tensor:
        count = tf.size(run.picks)
        rest_of_batch = tf.cast(tf.minimum(batch_size - count % batch_size, limit - count), tf.float64)
        return (count < limit) & (tf.reduce_sum(tf.cast(ranking > floor, tf.float64)) >= rest_of_batch)

    def step(ranking: tf.Tensor, barred: tf.Tensor, run: Run) -> tuple[tf.Tensor, tf.Tensor, Run]:
        picks, scores, directions, root, blocks = run
        best = first_best(ranking)[None]
        picks, scores = tf.concat([picks, best], 0), tf.concat([scores, tf.gather(ranking, best)], 0)
        barred = without(barred, best)
        for feature in tf.unstack(tf.gather(features, best), axis=1):
            root, direction = posterior.condition(root, feature, noise_variance)
            covariance = store.project(features, direction)
            blocks -= store.outer(covariance, covariance)
            directions = directions.write(directions.size(), direction)
        batch_is_full = tf.equal(tf.size(picks) % batch_size, 0)
        ranking = tf.where(batch_is_full, posterior.equivalent_variance(blocks, noise_variance), ranking)
        return ranking + barred, barred, Run(picks, scores, directions, root, blocks)

    # The first direction is a placeholder: an empty TensorArray has no shape to concatenate.
    directions = tf.TensorArray(tf.float64, size=0, dynamic_size=True).write(0, root[:1])
    start = Run(tf.zeros([0], tf.int64), tf.zeros([0], tf.float64), directions, root, blocks)
    ranking, vector = posterior.equivalent_variance(blocks, noise_variance) + barred, tf.TensorShape([None])
    shapes = vector, vector, Run(vector, vector, tf.TensorShape(None), root.shape, blocks.shape)
    *_, run = tf.while_loop(unfinished, step, (ranking, barred, start), shapes, parallel_iterations=1)
    return run._replace(directions=run.directions.concat()[1:])
