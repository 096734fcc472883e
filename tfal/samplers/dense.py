"""The thesis's algorithms 3, 4 and 5 as written, on dense covariance matrices.

They are the reference for ``gpa``, which makes the same picks without these matrices. All three apply
(K + λI)⁻¹ through a Cholesky factor, mask a picked point instead of deleting its row, and shorten the last
batch so as to return exactly ``n`` points. A matrix has one row for each point and output.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal import device
from tfal._internal.checks import positive
from tfal._internal.tensorflow import tf
from tfal.samplers import kernel
from tfal.samplers.checks import checked_draws, checked_labelled
from tfal.samplers.graphs import graph
from tfal.samplers.placement import Values, beside_the_pool
from tfal.samplers.posterior import checked_arguments, equivalent_variance, noisy_cholesky
from tfal.samplers.selection import Picks, Progress, Selection, top, without

_MATRICES_HELD = 3


@beside_the_pool
def batch_gpa(
    pool: ArrayLike,
    n: int,
    *,
    labelled: ArrayLike | None = None,
    noise_variance: float = 0.1,
    batch_size: int = 1,
    progress: Progress | None = None,
) -> Selection:
    """Algorithm 3: take the ``batch_size`` highest posterior variances, then solve equation 5.10 afresh.

    With m labelled and picked points an iteration costs O(m³ + m² · points). The arguments are those of
    ``gpa``; ``progress`` is called after every iteration.
    """
    draws, known, noise = checked_arguments(pool, n, labelled, noise_variance, batch_size)
    _, points, outputs = draws.shape
    check_memory((points + known.shape[1]) * outputs)

    phi = tf.concat([kernel.features(draws), kernel.features(known)], 1)
    covariance = tf.matmul(phi, phi, transpose_a=True)  # lines 8-10
    prior = _diagonal_blocks(covariance, outputs)[:points]

    def variances(picks: list[int]) -> tf.Tensor:  # lines 13-15
        given = kernel.rows_of(np.array([*range(points, points + known.shape[1]), *picks], np.int64), outputs)
        rows = tf.gather(covariance, given)
        factor = noisy_cholesky(tf.gather(rows, given, axis=1), noise)
        explained = tf.linalg.triangular_solve(factor, rows[:, : points * outputs])
        return equivalent_variance(prior - kernel.blocks(explained, explained, outputs), noise)

    picks = Picks(progress)
    while len(picks) < n:
        batch = _next_batch(variances(picks.indices), picks, min(batch_size, n - len(picks)))
        picks.add(batch.indices, batch.scores)
    return picks.selection()


@beside_the_pool
def fast_gpa(
    pool: ArrayLike,
    n: int,
    *,
    labelled: ArrayLike | None = None,
    noise_variance: float = 0.1,
    progress: Progress | None = None,
) -> Selection:
    """Algorithm 4: take the highest posterior variance, then update the covariance by equation 5.12.

    A pick costs O(points²). The arguments are those of ``gpa``; ``progress`` is called after every update.
    """
    return _select_and_update(*checked_arguments(pool, n, labelled, noise_variance), n, 1, progress, _condition_in_turn)


@beside_the_pool
def fast_batch_gpa(
    pool: ArrayLike,
    n: int,
    *,
    labelled: ArrayLike | None = None,
    noise_variance: float = 0.1,
    batch_size: int = 1,
    progress: Progress | None = None,
) -> Selection:
    """Algorithm 5: take the ``batch_size`` highest variances, then update the covariance by equation 5.18.

    A batch of M costs O(M³ + M · points²). The arguments are those of ``gpa``; ``progress`` is called after
    every update.
    """
    draws, known, noise = checked_arguments(pool, n, labelled, noise_variance, batch_size)
    return _select_and_update(draws, known, noise, n, batch_size, progress, _condition_at_once)


def posterior_covariance(pool: ArrayLike, labelled: ArrayLike | None, noise_variance: float) -> tf.Tensor:
    """Return K(pool, pool) - K(pool, X) (K(X, X) + λI)⁻¹ K(X, pool), line 7 of algorithms 4 and 5."""
    draws = checked_draws(pool, "pool")
    known = checked_labelled(labelled, draws)
    noise = positive("noise_variance", noise_variance)
    check_memory((draws.shape[1] + known.shape[1]) * draws.shape[2])
    phi, basis = kernel.features(draws), kernel.features(known)
    factor = noisy_cholesky(tf.matmul(basis, basis, transpose_a=True), noise)
    explained = tf.linalg.triangular_solve(factor, tf.matmul(basis, phi, transpose_a=True))
    return _minus_product(tf.matmul(phi, phi, transpose_a=True), explained, explained)


def condition_on_point(covariance: tf.Tensor, index: int, noise_variance: float) -> tf.Tensor:
    """Return K - K[:, x] K[x, :] / (K[x, x] + λ), line 13 of algorithm 4. λ is unchecked and may be zero."""
    row = tf.gather(covariance, np.array([index], np.int64))
    return _minus_product(covariance, row, row / (tf.gather(row, np.array([index], np.int64), axis=1) + noise_variance))


def _condition_in_turn(covariance: tf.Tensor, rows: np.ndarray, noise: float) -> tf.Tensor:
    for row in rows:
        covariance = condition_on_point(covariance, row, noise)
    return covariance


def _condition_at_once(covariance: tf.Tensor, rows: np.ndarray, noise: float) -> tf.Tensor:
    cross = tf.gather(covariance, rows)
    explained = tf.linalg.triangular_solve(noisy_cholesky(tf.gather(cross, rows, axis=1), noise), cross)
    return _minus_product(covariance, explained, explained)


def _select_and_update(
    draws: Values,
    known: Values,
    noise: float,
    n: int,
    batch_size: int,
    progress: Progress | None,
    condition: Callable[[tf.Tensor, np.ndarray, float], tf.Tensor],
) -> Selection:
    """Lines 7-15, which algorithms 4 and 5 share apart from the update."""
    outputs = draws.shape[2]
    covariance, picks = posterior_covariance(draws, known, noise), Picks(progress)
    while len(picks) < n:
        variances = equivalent_variance(_diagonal_blocks(covariance, outputs), noise)
        batch = _next_batch(variances, picks, min(batch_size, n - len(picks)))
        covariance = condition(covariance, kernel.rows_of(batch.indices, outputs), noise)
        picks.add(batch.indices, batch.scores)
    return picks.selection()


def _next_batch(variances: tf.Tensor, picks: Picks, count: int) -> Selection:
    """The ``count`` highest variances that are not yet picked."""
    if not tf.reduce_all(tf.math.is_finite(variances)):
        raise ValueError("noise_variance is lost in rounding beside the covariances; raise it or use `gpa`")
    return top(without(variances, np.array(picks.indices, np.int64)), count)


@graph
def _minus_product(matrix: tf.Tensor, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """In a graph the difference reuses the product's memory, which saves a matrix."""
    return matrix - tf.matmul(left, right, transpose_a=True)


def _diagonal_blocks(covariance: tf.Tensor, outputs: int) -> tf.Tensor:
    side = len(covariance)
    rows = tf.reshape(tf.range(side, dtype=tf.int64), [-1, outputs])
    return tf.gather(tf.reshape(covariance, [-1]), side * tf.expand_dims(rows, 2) + tf.expand_dims(rows, 1))


def check_memory(side: int) -> None:
    """Refuse a covariance matrix with ``side`` rows if it would not fit on the current device."""
    needed, available = _MATRICES_HELD * 8 * side**2, device.free_bytes()
    if needed > available:
        raise ValueError(
            f"the dense {side:,} x {side:,} covariance matrix needs {needed / 1e9:,.1f} GB of memory "
            f"to update, and {available / 1e9:,.1f} GB are free; `gpa` makes the same picks without it"
        )
