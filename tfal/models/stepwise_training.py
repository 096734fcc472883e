"""Adam a step at a time, for networks whose steps are so long that a compiled loop over them gains nothing."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.tensorflow import tf
from tfal.models._keras import keras
from tfal.models.base import Floats, SharedNetwork, flat, refuse_divergence, shaped

Step = tuple[float, Sequence[ArrayLike]]
"""A learning rate, and the arguments of the network's ``batch_loss``."""


class StepwiseTrainer(SharedNetwork):
    """Trains a network that has the methods ``batch_loss`` and ``batch_specs``, which describes its arguments."""

    def __init__(self, network: keras.Model) -> None:
        super().__init__(network)
        # The legacy Adam updates a variable in one kernel.
        self._optimizer = keras.optimizers.legacy.Adam()
        variables = network.trainable_variables
        self._optimizer.apply_gradients([(tf.zeros_like(variable), variable) for variable in variables])
        self._step = tf.function(self._take_step, autograph=False, input_signature=network.batch_specs())

    def train(
        self, weights: Floats, adam: Floats | None, batches: Iterator[Step]
    ) -> tuple[Floats, Floats, list[float]]:
        """Take a step for each learning rate and batch. Return the weights, Adam's state and the losses."""
        with self.loaded(weights):
            slots = self._optimizer.weights
            self._optimizer.set_weights([np.zeros(v.shape) for v in slots] if adam is None else shaped(adam, slots))
            losses = []
            for rate, batch in batches:
                self._optimizer.learning_rate.assign(rate)
                losses.append(float(self._step(*batch)))
            weights = flat(self.network.get_weights())
            refuse_divergence(weights, losses, "lower learning_rate")
            return weights, flat(self._optimizer.get_weights()), losses

    def _take_step(self, *batch: tf.Tensor) -> tf.Tensor:
        variables = self.network.trainable_variables
        with tf.GradientTape() as tape:
            loss = self.network.batch_loss(*batch)
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, variables))
        self._optimizer.apply_gradients(zip(gradients, variables, strict=True))
        return loss
