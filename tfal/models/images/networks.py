"""The Keras networks behind ``ImageClassifier``.

Dropout scales whole channels by a factor that is not negative, so it commutes with max-pooling and ReLU. It is
applied after both, and the draws share the work of the first two convolutions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from tfal._internal.tensorflow import tf
from tfal.datasets.image_files import vgg16_weights
from tfal.models import compiled_loops
from tfal.models._keras import keras
from tfal.models.base import Floats, flat, glorot_uniform
from tfal.models.images import subnetworks

Block = tuple[int, int, bool]
"""A convolution's channels and kernel size, and whether 2 × 2 max-pooling follows it."""

VGG = ("vgg16", "vgg16-random")


class _PooledConvolution(keras.layers.Conv2D):
    """A convolution that max-pooling follows, with a gradient that skips the zeros which pooling leaves."""

    def __init__(self, channels: int, size: int, *, first: bool) -> None:
        super().__init__(channels, size)
        self._first = first  # The images themselves need no gradient.

    def convolution_op(self, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        from tfal.models.images import loops

        @tf.custom_gradient
        def with_gradient(x: tf.Tensor, weights: tf.Tensor) -> Any:
            def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor | None, tf.Tensor]:
                by_output = tf.transpose(weights, [3, 0, 1, 2])
                arguments = [x, by_output, upstream, not self._first]
                in_x, in_weights = compiled_loops.call(loops.gradients, arguments, like=[x, by_output])
                return None if self._first else in_x, tf.transpose(in_weights, [1, 2, 3, 0])

            return tf.nn.conv2d(x, weights, 1, "VALID"), gradient

        return with_gradient(inputs, tf.convert_to_tensor(kernel))


def _stage(channels: int, size: int, pooled: bool, *, first: bool) -> Any:
    if pooled and compiled_loops.available():
        convolution = _PooledConvolution(channels, size, first=first)
    else:
        convolution = keras.layers.Conv2D(channels, size)
    pooling = [keras.layers.MaxPool2D()] if pooled else []
    return keras.Sequential([convolution, *pooling, keras.layers.ReLU()])


class ImageNetwork(keras.Model):
    """Convolutional stages, a dense layer and the logits, with a mask after each but the last."""

    def __init__(self, image: tuple[int, ...], classes: int, blocks: tuple[Block, ...] | str, dense: int) -> None:
        super().__init__()
        self._image, self._pretrained = image, None
        weights = str(vgg16_weights()) if blocks == "vgg16" else None
        try:
            if isinstance(blocks, str):
                self.stages = [keras.applications.VGG16(include_top=False, weights=weights, input_shape=image)]
                self._pretrained = flat(self.stages[0].get_weights()) if weights else None
            else:
                self.stages = [_stage(*block, first=i == 0) for i, block in enumerate(blocks)]
            self.hidden, self.head = keras.layers.Dense(dense, "relu"), keras.layers.Dense(classes)
            shape: Any = (None, *image)
            self.widths = tuple((shape := stage.compute_output_shape(shape))[-1] for stage in self.stages) + (dense,)
            self(tf.zeros((1, *image)))
        except (ValueError, tf.errors.InvalidArgumentError):
            raise ValueError(f"images of shape {list(image)} do not fit the network {blocks}") from None
        images = tf.TensorSpec([None, *image])
        masks = [tf.TensorSpec([None, width]) for width in self.widths]
        self.predicted = tf.function(lambda x: tf.nn.softmax(self(x)), autograph=False, input_signature=[images])
        self.drawn = tf.function(self._drawn, autograph=False, input_signature=[images, *masks])
        self.has_subnetworks = not isinstance(blocks, str) and len(blocks) == 2 and blocks[1][2]

    def initial_weights(self, rng: np.random.Generator) -> Floats:
        weights = flat([glorot_uniform(tuple(variable.shape), rng) for variable in self.weights])
        if self._pretrained is not None:
            weights[: len(self._pretrained)] = self._pretrained
        return weights

    def call(self, x: tf.Tensor, masks: Sequence[tf.Tensor] | None = None) -> tf.Tensor:
        for i, stage in enumerate(self.stages):
            x = stage(x) if masks is None else stage(x) * masks[i][:, None, None]
        x = self.hidden(tf.reshape(x, [-1, x.shape[1:].num_elements()]))
        return self.head(x if masks is None else x * masks[-1])

    def batch_specs(self) -> list[tf.TensorSpec]:
        masks = [tf.TensorSpec([None, width]) for width in self.widths]
        return [tf.TensorSpec([None, *self._image]), tf.TensorSpec([None], tf.int32), tf.TensorSpec([None]), *masks]

    def batch_loss(self, x: tf.Tensor, y: tf.Tensor, shares: tf.Tensor, *masks: tf.Tensor) -> tf.Tensor:
        logarithms = tf.nn.log_softmax(self(x, masks))
        return -tf.reduce_sum(shares[:, None] * tf.one_hot(y, logarithms.shape[1]) * logarithms)

    def drawn_by_subnetworks(self, x: Floats, *masks: Floats) -> Floats:
        """What ``drawn`` gives, in less time on a CPU. The network must be one that ``has_subnetworks``."""
        kernel, bias, dense, dense_bias, head, head_bias = self.get_weights()[2:]
        sums = subnetworks.hidden_sums(self.stages[0](x).numpy(), [kernel, bias, dense], masks[:2])
        sums += dense_bias
        return softmax(np.maximum(sums, 0, out=sums) @ (masks[2][..., None] * head) + head_bias, axis=2)

    def _drawn(self, x: tf.Tensor, *masks: tf.Tensor) -> tf.Tensor:
        """Probabilities ``[draws, images, classes]``, for masks ``[draws, width]``."""

        def masked(x: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
            by_draw = tf.reshape(x, [tf.shape(mask)[0], -1, mask.shape[1]]) * mask[:, None]
            return tf.reshape(by_draw, [-1, *x.shape[1:]])

        x, count = self.stages[0](x), tf.shape(masks[0])[0]
        if len(self.stages) > 1:
            convolution, *rest = self.stages[1].layers
            x = _convolved_under_each_mask(x, convolution.kernel, masks[0])
            x = masked(tf.nn.relu(tf.nn.bias_add(rest[0](x) if len(rest) > 1 else x, convolution.bias)), masks[1])
        else:
            x = masked(tf.tile(x, [count, 1, 1, 1]), masks[0])
        for stage, mask in zip(self.stages[2:], masks[2:], strict=False):
            x = masked(stage(x), mask)
        x = masked(self.hidden(tf.reshape(x, [-1, x.shape[1:].num_elements()])), masks[-1])
        return tf.reshape(tf.nn.softmax(self.head(x)), [count, -1, self.head.units])


def _convolved_under_each_mask(x: tf.Tensor, kernel: tf.Tensor, masks: tf.Tensor) -> tf.Tensor:
    """``[draws · images, height, width, channels]``, without the bias.

    The result is linear in the mask. So each input channel is convolved once, and a draw only adds up those it keeps.
    """
    size, _, inputs, outputs = kernel.shape
    patches = tf.image.extract_patches(x, [1, size, size, 1], [1] * 4, [1] * 4, "VALID")
    by_channel = tf.transpose(tf.reshape(patches, [-1, size * size, inputs]), [2, 0, 1])
    parts = by_channel @ tf.transpose(tf.reshape(kernel, [size * size, inputs, outputs]), [1, 0, 2])
    return tf.reshape(masks @ tf.reshape(parts, [inputs, -1]), [-1, *patches.shape[1:3], outputs])
