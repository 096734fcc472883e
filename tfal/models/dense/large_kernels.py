"""Shortcuts that make a training step quick when the hidden kernels are Bayesian too.

Such a step needs a normal number, a softplus and a KL term for every weight, and those would take most of its time.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
import scipy.special
from numpy.typing import NDArray

from tfal._internal.tensorflow import tf
from tfal.models._keras import tfd, tfp
from tfal.models.base import Floats

_LEVELS = 2**16


def random_codes(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.uint16]:
    """Independent uniform 16-bit numbers. Each step along the first axis takes the same share of the stream."""
    size = math.prod(shape[1:])
    words = rng.bit_generator.random_raw((shape[0], math.ceil(size / 4)))
    return words.view(np.uint16)[:, :size].reshape(shape)


def normal_values(codes: tf.Tensor) -> tf.Tensor:
    """Each code stands for one of 65,536 equally likely normal quantiles. Their variance is 0.99998."""
    return tf.gather(_quantiles(), tf.cast(codes, tf.int32))


@functools.cache
def _quantiles() -> Floats:
    return scipy.special.ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS).astype(np.float32)


@tf.custom_gradient
def softplus(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """log(1 + eˣ) to float32's precision, without ``log1p``, which XLA computes one number at a time on a CPU."""
    small = tf.exp(-tf.abs(x))
    z = small / (2 + small)  # log(1 + small) = 2 artanh(z) = 2 (z + z³/3 + z⁵/5 + …), and z ≤ 1/3
    value = tf.nn.relu(x) + z * tf.math.polyval([2 / k for k in range(13, 0, -2)], z * z)
    return value, lambda upstream: upstream * tf.where(x > 0, 1.0, small) / (1 + small)


def posterior(dtype: tf.DType, shape: Sequence[int], *more: object) -> tfd.Independent:
    """TFP's default posterior of a kernel, with the same variables, and with the ``softplus`` above."""
    mean, std = tfp.layers.default_loc_scale_fn()(dtype, shape, *more)
    std = tfp.util.DeferredTensor(std.pretransformed_input, lambda x: np.finfo(np.float32).eps + softplus(x))
    return tfd.Independent(_Weights(mean, std), 2)


class _Weights(tfd.Normal):
    """A normal distribution whose KL divergence has a cheaper gradient than TFP's, which needs a log and an exp."""


@tfd.RegisterKL(_Weights, tfd.Normal)
def _divergence(weights: _Weights, prior: tfd.Normal, name: str | None = None) -> tf.Tensor:
    precision = 1 / prior.scale
    ratio, shift = weights.scale * precision, (weights.loc - prior.loc) * precision
    return (ratio * ratio + shift * shift - 1) / 2 - tf.math.log(ratio)
