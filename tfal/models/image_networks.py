"""The Keras networks behind ``ImageClassifier``.

Dropout scales whole channels by a factor that is not negative, so it commutes with max-pooling and ReLU. It is
applied after both, and everything before the first mask is computed once for all draws.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfal._tensorflow import tf
from tfal.models._keras import keras
from tfal.models.state import Floats, flat, glorot_uniform

Block = tuple[int, int, bool]
"""A convolution's channels and kernel size, and whether 2 × 2 max-pooling follows it."""

VGG = ("vgg16", "vgg16-random")


def _stage(channels: int, kernel: int, pooled: bool) -> Any:
    layers = [keras.layers.Conv2D(channels, kernel), *[keras.layers.MaxPool2D()] * pooled, keras.layers.ReLU()]
    return keras.Sequential(layers)


class ImageNetwork(keras.Model):
    """Convolutional stages, a dense layer and the logits, with a mask after each but the last."""

    def __init__(self, image: tuple[int, ...], classes: int, blocks: tuple[Block, ...] | str, dense: int) -> None:
        super().__init__()
        self._image, self._pretrained = image, None
        try:
            if isinstance(blocks, str):
                weights = "imagenet" if blocks == "vgg16" else None
                self.stages = [keras.applications.VGG16(include_top=False, weights=weights, input_shape=image)]
                self._pretrained = flat(self.stages[0].get_weights()) if weights else None
            else:
                self.stages = [_stage(*block) for block in blocks]
            self.hidden, self.head = keras.layers.Dense(dense, "relu"), keras.layers.Dense(classes)
            shape: Any = (None, *image)
            self.widths = tuple((shape := stage.compute_output_shape(shape))[-1] for stage in self.stages) + (dense,)
            self(tf.zeros((1, *image)))
        except (ValueError, tf.errors.InvalidArgumentError):
            raise ValueError(f"images of shape {list(image)} do not fit the network {blocks}") from None
        images = tf.TensorSpec([None, *image])
        kept = [tf.TensorSpec([None], tf.int32)] * len(self.widths)
        shared = tf.TensorSpec(self.stages[0].compute_output_shape(images.shape))
        self.predicted = tf.function(lambda x: tf.nn.softmax(self(x)), autograph=False, input_signature=[images])
        self.first_stage = tf.function(self.stages[0], autograph=False, input_signature=[images])
        self.thinned = tf.function(self._thinned, autograph=False, input_signature=[shared, tf.TensorSpec([]), *kept])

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

    def _thinned(self, x: tf.Tensor, factor: tf.Tensor, *kept: tf.Tensor) -> tf.Tensor:
        """One draw's probabilities from the first stage's output. Dropped channels are not computed at all."""

        def reduced(layer: Any, kernel: tf.Tensor, i: int) -> tuple[tf.Tensor, tf.Tensor]:
            if i:
                kernel = tf.gather(kernel, kept[i], axis=-2)
            else:  # Gathering the shared input's channels would cost more than it saves.
                kernel = kernel * tf.reduce_sum(tf.one_hot(kept[0], self.widths[0]), axis=0)[:, None]
            return factor * tf.gather(kernel, kept[i + 1], axis=-1), tf.gather(layer.bias, kept[i + 1])

        for i, stage in enumerate(self.stages[1:]):
            kernel, bias = reduced(stage.layers[0], stage.layers[0].kernel, i)
            x = tf.nn.conv2d(x, kernel, 1, "VALID")
            x = tf.nn.relu(tf.nn.bias_add(tf.nn.max_pool2d(x, 2, 2, "VALID") if len(stage.layers) == 3 else x, bias))
        by_channel = tf.reshape(self.hidden.kernel, [-1, *self.widths[-2:]])
        kernel, bias = reduced(self.hidden, by_channel, len(self.stages) - 1)
        x = tf.nn.relu(tf.reshape(x, [tf.shape(x)[0], -1]) @ tf.reshape(kernel, [-1, tf.size(bias)]) + bias)
        return tf.nn.softmax(x @ (factor * tf.gather(self.head.kernel, kept[-1])) + self.head.bias)
