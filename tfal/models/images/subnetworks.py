"""Draws of a network with two convolutions, the second of them pooled, in which dropped channels cost nothing.

This is the poster's network for MNIST. The work is many small products of unequal sizes, which suits a CPU only.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfal.models.base import Floats

_CHUNK_NUMBERS = 2**24


def hidden_sums(x: Floats, weights: Sequence[Floats], masks: Sequence[Floats]) -> Floats:
    """The dense layer's sums ``[draws, images, units]``, before its bias and ReLU.

    Args:
        x: the first stage's output ``[images, height, width, channels]``, without dropout.
        weights: the second convolution's kernel and bias, and the dense layer's kernel.
        masks: those that follow the two convolutions, each ``[draws, channels]``.
    """
    (kernel, bias, dense), (first_masks, second_masks) = weights, masks
    size, _, inputs, outputs = kernel.shape
    by_input = np.ascontiguousarray(kernel.reshape(-1, inputs, outputs).transpose(1, 2, 0))
    by_channel = np.ascontiguousarray(dense.reshape(-1, outputs, dense.shape[1]).swapaxes(0, 1))
    draws, places = len(first_masks), by_channel.shape[1]
    step = max(1, _CHUNK_NUMBERS // (outputs * places * (4 * inputs + draws)))
    sums = np.empty((draws, len(x), dense.shape[1]), np.float32)
    for start in range(0, len(x), step):
        images = x[start : start + step]
        # The convolution is linear in the first mask, so each input channel is convolved once for all draws.
        parts = by_input @ _patches(images, size)
        pooled = np.empty((draws, outputs, places * len(images)), np.float32)
        for channel in range(outputs):
            keeping = np.flatnonzero(second_masks[:, channel])
            corners = (first_masks[keeping] @ parts[:, channel]).reshape(len(keeping), 4, pooled.shape[2])
            pooled[keeping, channel] = np.maximum(corners.max(axis=1) + bias[channel], 0)
        for draw, mask in enumerate(second_masks):
            kept = np.flatnonzero(mask)
            features = pooled[draw, kept].reshape(-1, len(images))
            # Dropout gives all channels that it keeps the same factor.
            sums[draw, start : start + step] = mask.max() * (features.T @ by_channel[kept].reshape(-1, dense.shape[1]))
    return sums


def _patches(images: Floats, size: int) -> Floats:
    """``[channels, size², 4 · places · images]``: the patches at the four corners of each place that pooling leaves."""
    windows = sliding_window_view(np.ascontiguousarray(images.transpose(3, 1, 2, 0)), (size, size), (1, 2))
    channels, height, width, count = windows.shape[:4]
    pairs = windows[:, : height // 2 * 2, : width // 2 * 2].reshape(channels, -1, 2, width // 2, 2, count, size, size)
    return pairs.transpose(0, 6, 7, 2, 4, 1, 3, 5).reshape(channels, size * size, -1)
