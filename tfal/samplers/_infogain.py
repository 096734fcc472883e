"""Information gain (Hafner et al., 2019). It judges each point alone, so a batch may hold near-duplicates."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import generator, positive
from tfal._internal.tensorflow import tf
from tfal.samplers import kernel
from tfal.samplers.checks import checked_pool
from tfal.samplers.placement import beside_the_pool, joined
from tfal.samplers.posterior import log_determinant
from tfal.samplers.selection import Selection, highest


@beside_the_pool
def infogain(
    pool: ArrayLike, n: int, *, noise_variance: ArrayLike, temperature: float = 0.5, seed: int = 0
) -> Selection:
    """Draw ``n`` points with probability proportional to exp(g / temperature) (equation 6.1).

    The score g = ½ log(1 + v/s²) is the information that a label with noise variance s² gives about a
    prediction of variance v. With several outputs it is ½ log det(I + N⁻¹K), for the point's covariance block
    K and diagonal noise N. Costs O(points · S · outputs²). Unlike the code of Hafner et al., this samples
    without replacement and adds no constant to s².

    Args:
        pool: joint draws, ``[S, points]`` or ``[S, points, outputs]``.
        n: the number of picks.
        noise_variance: s², as ``[points]``, ``[points, outputs]`` or one number for all.
        temperature: near zero the highest gains are taken; large values approach random selection.
        seed: fixes the random choice.
    """
    draws = checked_pool(pool, n)
    _, points, outputs = draws.shape
    deviation = np.sqrt(_checked_noise(noise_variance, points, outputs))
    temperature = positive("temperature", temperature)

    parts = []
    for chunk in kernel.chunks(draws):
        phi = kernel.features(draws[:, chunk]) / deviation[chunk].ravel()
        parts.append(log_determinant(kernel.blocks(phi, phi, outputs), 1.0) / 2)
    gain = joined(parts)
    # The highest logits after Gumbel noise are a sample without replacement from their softmax.
    picks = highest(gain / temperature + generator(seed).gumbel(size=points), n)
    return Selection(picks, tf.gather(gain, picks))


def _checked_noise(noise_variance: ArrayLike, points: int, outputs: int) -> np.ndarray:
    noise = np.asarray(noise_variance)
    if noise.shape not in ((), (points,), (points, 1), (points, outputs)):
        raise ValueError(
            f"noise_variance must have one value per point, of shape ({points},) or ({points}, {outputs}), "
            f"not {noise.shape}"
        )
    if noise.dtype.kind not in "fiu" or not np.all(np.isfinite(noise) & (noise > 0)):
        raise ValueError("noise_variance must be positive and finite at every point")
    return np.broadcast_to(noise[:, None] if noise.ndim == 1 else noise, (points, outputs)).astype(np.float64)
