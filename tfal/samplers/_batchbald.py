"""BatchBALD: the mutual information between the labels of a whole batch and the network, in nats."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import generator, whole_number
from tfal._internal.tensorflow import tf
from tfal.samplers import probabilities, selection
from tfal.samplers._bald import TINY, entropy, information
from tfal.samplers.checks import checked_pool
from tfal.samplers.graphs import graph
from tfal.samplers.placement import Values, beside_the_pool, joined, select
from tfal.samplers.selection import Picks, Progress, Selection


class Labellings(NamedTuple):
    """M labellings of the points chosen so far.

    Attributes:
        posteriors: the probability of each draw, given each labelling, ``[M, S]``.
        shares: each labelling's weight in an expectation, ``[M]``.
        entropy: the joint entropy of the chosen points' labels.
    """

    posteriors: tf.Tensor
    shares: tf.Tensor
    entropy: float


@beside_the_pool
def batchbald(
    pool: ArrayLike, n: int, *, seed: int = 0, labellings: int = 10_000, progress: Progress | None = None
) -> Selection:
    """Greedily pick the batch whose labels together tell most about the weights (Kirsch et al., 2019).

    The score is H(y_1 … y_b) - Σ_i mean_j H(p_j(· | x_i)) for the batch so far. The joint entropy is exact while
    the earlier picks have at most ``labellings`` labellings. After that, about that many are sampled afresh for
    each pick from the joint distribution: all labels of a labelling come from one draw.
    Among points that add the same, the one with the highest ``bald`` score wins.
    A pick costs O(points · S · classes · labellings). ``pool`` holds probabilities ``[S, points, classes]``.
    """
    rng, most = generator(seed), whole_number("labellings", labellings, 1)
    return greedy(pool, n, functools.partial(_labellings, most=most, rng=rng), progress)


def greedy(
    pool: ArrayLike, n: int, labellings_of: Callable[[np.ndarray], Labellings], progress: Progress | None = None
) -> Selection:
    """``labellings_of`` takes the probabilities ``[S, chosen points, classes]`` before each pick."""
    p = probabilities.checked(checked_pool(pool, n), "pool")
    noise = joined([tf.reduce_mean(entropy(chunk), 0) for _, chunk in probabilities.chunks(p)])
    picks, chosen, own_noise = Picks(progress), np.empty((len(p), 0, p.shape[2])), 0.0
    for _ in range(n):
        posteriors, shares, so_far = labellings_of(chosen)
        error = selection.rounding(len(p) + len(shares) + p.shape[2]) * (1 + np.log(p.shape[2]))
        gains = functools.partial(_gains, p, noise, posteriors, shares)
        best, gain = probabilities.best(gains, picks.indices, error, ties=functools.partial(information, p))
        picks.add(best, so_far - own_noise + gain)
        chosen, own_noise = np.concatenate([chosen, select(p, [best])], axis=1), own_noise + float(noise[best])
    return picks.selection()


def _labellings(chosen: np.ndarray, most: int, rng: np.random.Generator) -> Labellings:
    """All labellings if there are at most ``most``, or else about so many from the joint distribution."""
    count, points, classes = chosen.shape
    if classes**points <= most:
        return enumerated(chosen)
    bounds = chosen.cumsum(axis=2) / chosen.sum(axis=2, keepdims=True)
    uniform = rng.random((max(most // count, 1), count, points, 1))
    return weighed(chosen, (uniform >= bounds[..., :-1]).sum(axis=3).reshape(-1, points).T, sampled=True)


def enumerated(chosen: np.ndarray) -> Labellings:
    """Every labelling of the chosen points."""
    _, points, classes = chosen.shape
    return weighed(chosen, np.indices((classes,) * points).reshape(points, classes**points), sampled=False)


def weighed(chosen: np.ndarray, labels: np.ndarray, *, sampled: bool) -> Labellings:
    """The labellings ``[chosen points, M]``. Sampled ones count equally, and the others by their probability."""
    logarithms = np.zeros((labels.shape[1], len(chosen)))
    for point, label in enumerate(labels):
        logarithms += np.log(chosen[:, point] + TINY).T[label]
    joint = tf.reduce_logsumexp(logarithms, axis=1) - np.log(len(chosen))
    shares = tf.ones_like(joint) / len(joint) if sampled else tf.exp(joint)
    return Labellings(tf.nn.softmax(logarithms), shares, -float(tf.reduce_sum(shares * joint)))


def _gains(
    p: Values,
    noise: tf.Tensor,
    posteriors: tf.Tensor,
    shares: tf.Tensor,
    points: tf.Tensor | None,
    dtype: tf.DType,
) -> tf.Tensor:
    """What each of the points would add to the batch's score."""
    given = tf.cast(posteriors, dtype), tf.cast(shares, dtype)
    chunks = probabilities.chunks(p, points, dtype, len(shares))
    entropies = tf.cast(joined([_next_entropy(chunk, *given) for _, chunk in chunks]), tf.float64)
    return entropies - (noise if points is None else tf.gather(noise, points))


@graph
def _next_entropy(p: tf.Tensor, posteriors: tf.Tensor, shares: tf.Tensor) -> tf.Tensor:
    """H(y | the chosen points' labels) for each point."""
    predictive = posteriors @ tf.reshape(p, [tf.shape(p)[0], -1])  # [M, points · classes]
    terms = shares[None] @ (predictive * tf.math.log(predictive + np.finfo(p.dtype.as_numpy_dtype).tiny))
    return -tf.reduce_sum(tf.reshape(terms, tf.shape(p)[1:]), axis=1)
