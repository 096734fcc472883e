"""Adam a step at a time, for networks whose steps are so long that a compiled loop over them gains nothing."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfal._tensorflow import tf
from tfal.models._keras import keras
from tfal.models.state import Floats, flat, shaped


class Stepper:
    """A network that models share, with its optimiser. The network has ``batch_loss`` and its ``batch_specs``."""

    def __init__(self, network: Any) -> None:
        self.network = network
        # The legacy Adam updates a variable in one kernel.
        self._optimizer = keras.optimizers.legacy.Adam()
        variables = network.trainable_variables
        self._optimizer.apply_gradients([(tf.zeros_like(variable), variable) for variable in variables])
        self._lock = threading.RLock()
        self._step = tf.function(self._take_step, autograph=False, input_signature=network.batch_specs())

    @contextlib.contextmanager
    def loaded(self, weights: Floats) -> Iterator[Any]:
        """Yield the network with these weights."""
        with self._lock:
            self.network.set_weights(shaped(weights, self.network.weights))
            yield self.network

    def train(
        self, weights: Floats, adam: Floats | None, batches: Iterator[tuple[float, Any]]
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
            if not np.isfinite(weights).all() or not np.isfinite(losses).all():
                raise ValueError("training diverged: lower learning_rate. The model keeps its earlier weights")
            return weights, flat(self._optimizer.get_weights()), losses

    def _take_step(self, *batch: tf.Tensor) -> tf.Tensor:
        variables = self.network.trainable_variables
        with tf.GradientTape() as tape:
            loss = self.network.batch_loss(*batch)
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, variables))
        self._optimizer.apply_gradients(zip(gradients, variables, strict=True))
        return loss


@functools.lru_cache(maxsize=8)
def stepper_for(network: Any, *architecture: Any) -> Stepper:
    with tf.init_scope():
        return Stepper(network(*architecture))
