"""The Gaussian process's posterior given the labelled points (equation 5.10), with no pool x pool matrix."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import positive, whole_number
from tfal._internal.tensorflow import tf
from tfal.samplers import kernel
from tfal.samplers.checks import checked_draws, checked_labelled, checked_pool
from tfal.samplers.placement import Values, joined


class LargeNoiseWarning(UserWarning):
    """λ is so far above the draws' variances that a pick hardly lowers the score of similar points."""


def checked_arguments(
    pool: ArrayLike, n: int, labelled: ArrayLike | None, noise_variance: float, batch_size: int = 1
) -> tuple[Values, Values, float]:
    """Return the pool's draws, the labelled points' and λ, with a warning if λ is over twice the largest variance v.

    A pick leaves its twin the share λ / (v + λ) of its variance, which is then more than two thirds.
    """
    draws = checked_pool(pool, n)
    known = checked_labelled(labelled, draws)
    noise, largest = positive("noise_variance", noise_variance), 0.0
    whole_number("batch_size", batch_size, 1)
    for chunk in kernel.chunks(draws):
        largest = max(largest, float(tf.reduce_max(tf.reduce_sum(tf.square(kernel.features(draws[:, chunk])), 0))))
        if noise <= 2 * largest:
            return draws, known, noise
    if largest:
        message = (
            f"noise_variance is {noise:.3g}, but the draws' largest variance is only {largest:.3g}. Conditioning on a "
            f"pick then does little, and a batch may hold near-duplicates: try a noise_variance of {largest / 10:.1g}"
        )
        warnings.warn(message, LargeNoiseWarning, stacklevel=4)
    return draws, known, noise


def variance(pool: ArrayLike, *, labelled: ArrayLike | None = None, noise_variance: float) -> np.ndarray:
    """Return the posterior variance k(x, x) - k(x)ᵀ (K + λI)⁻¹ k(x) of equation 5.10, ``[points]``.

    With the labelled points' features Φ it equals λ φ(x)ᵀ (ΦΦᵀ + λI)⁻¹ φ(x). That form costs O(S²) a point
    and the first O(labelled · (S + labelled)); the cheaper one is used. Several outputs give the
    ``equivalent_variance`` of each point's posterior block.
    """
    draws = checked_draws(pool, "pool")
    known = checked_labelled(labelled, draws)
    noise = positive("noise_variance", noise_variance)
    outputs = draws.shape[2]
    basis = kernel.features(known)
    rank, count = basis.shape
    in_kernel_space = count * (2 * rank + count) < rank**2
    gram = tf.matmul(basis, basis, transpose_a=in_kernel_space, transpose_b=not in_kernel_space)
    factor = noisy_cholesky(gram, noise)

    parts = []
    for chunk in kernel.chunks(draws):
        phi = kernel.features(draws[:, chunk])
        if in_kernel_space:
            explained = tf.linalg.triangular_solve(factor, tf.matmul(basis, phi, transpose_a=True))
            block = kernel.blocks(phi, phi, outputs) - kernel.blocks(explained, explained, outputs)
        else:
            left = tf.linalg.triangular_solve(factor, phi)
            block = noise * kernel.blocks(left, left, outputs)
        parts.append(equivalent_variance(block, noise))
    return joined(parts).numpy()


def root(labelled: Values, noise_variance: float) -> tf.Tensor:
    """Return W, ``[R, R]``, such that the posterior covariance is (Wφ(x)) · (Wφ(x')).

    W = √λ L⁻¹ for the Cholesky factor L of ΦΦᵀ + λI.
    """
    rank = len(labelled) - 1
    gram = tf.zeros([rank, rank], tf.float64)
    for chunk in kernel.chunks(labelled):
        phi = kernel.features(labelled[:, chunk])
        gram += tf.matmul(phi, phi, transpose_b=True)
    factor = noisy_cholesky(gram, noise_variance)
    return tf.linalg.triangular_solve(factor, tf.eye(rank, dtype=tf.float64) * noise_variance**0.5)


def noisy_cholesky(covariance: tf.Tensor, noise_variance: float) -> tf.Tensor:
    """Return the lower Cholesky factor of ``covariance`` + λI. No jitter is added if that fails."""
    diagonal = tf.linalg.diag_part(covariance)
    factor = tf.linalg.cholesky(tf.linalg.set_diag(covariance, diagonal + noise_variance))
    if not tf.reduce_all(tf.math.is_finite(tf.linalg.diag_part(factor))):
        raise ValueError(
            f"noise_variance = {noise_variance:g} is lost in rounding beside covariances of up to "
            f"{np.max(diagonal):.3g}; raise it (it has the squared unit of the draws)"
        )
    return factor


def log_determinant(block: tf.Tensor, noise_variance: float | tf.Tensor) -> tf.Tensor:
    """Return log det(I + K/λ), ``[points]``, for covariance blocks K, ``[points, outputs, outputs]``.

    The outputs are eliminated one by one, which keeps the result's relative accuracy where K ≪ λ.
    """
    terms = []
    for _ in range(block.shape[-1]):
        pivot = tf.nn.relu(block[:, :1, :1])
        terms.append(tf.math.log1p(pivot[:, 0, 0] / noise_variance))
        block = block[:, 1:, 1:] - block[:, 1:, :1] * (block[:, :1, 1:] / (pivot + noise_variance))
    return tf.add_n(terms)


def equivalent_variance(block: tf.Tensor, noise_variance: float | tf.Tensor) -> tf.Tensor:
    """Return GPA's score det(K + λI)^(1/outputs) - λ for each block K of ``[points, outputs, outputs]``.

    It ranks points as the log-determinant does, and is the variance itself for one output.
    """
    outputs = block.shape[-1]
    if outputs == 1:
        return tf.nn.relu(tf.reshape(block, [-1]))
    return noise_variance * tf.math.expm1(log_determinant(block, noise_variance) / outputs)


def condition(root: tf.Tensor, feature: tf.Tensor, noise_variance: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Condition on one more observation, whose ``feature`` z is ``[1, R]``, in O(R²).

    Returns the new root and the direction d, ``[1, R]``, for which the covariance of any two points falls by
    (d · z)(d · z'), as in equation 5.12. Updating the root W instead of WᵀW keeps the covariance positive
    semi-definite however small λ is.
    """
    whitened = tf.matmul(feature, root, transpose_b=True)
    deviation = tf.sqrt(tf.reduce_sum(tf.square(whitened)) + noise_variance)
    direction = tf.matmul(whitened / deviation, root)
    step = whitened / (deviation + tf.sqrt(noise_variance))
    return root - tf.matmul(step, direction, transpose_a=True), direction
