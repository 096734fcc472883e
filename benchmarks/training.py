"""A training step of tfal's BNN against Keras ``fit`` on the same layers, loss and optimiser."""

import harness
import numpy as np

from tfal._internal.tensorflow import tf
from tfal.datasets import housing
from tfal.models import BNN
from tfal.models._keras import keras
from tfal.models.dense.training import GRADIENT_NORM_LIMIT

LABELS, BATCH = 1024, 16


class WithKerasFit(keras.Model):
    """Returns the network's own loss for each row, with the weights' noise drawn inside the step."""

    def __init__(self, network: keras.Model) -> None:
        super().__init__()
        self.network = network

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        noise = [tf.random.normal(shape) for shape in self.network.noise_shapes(BATCH, training=True)]
        return self.network.losses_by_row(*inputs, noise, float(LABELS))


def per_step(timing: harness.Timing, epochs: int) -> dict[str, float]:
    return {
        "microseconds_a_step": 1e6 * timing.seconds / (epochs * LABELS / BATCH),
        "compile_seconds": timing.first_call_seconds - timing.seconds,
    }


def main() -> None:
    split = housing.load().standardised()
    x, y = split.x_train[:LABELS].astype(np.float32), split.y_train[:LABELS, None].astype(np.float32)
    model = BNN((100, 100), learning_rate=1e-4, standardise=False)
    figures = {"tfal": per_step(harness.measure(lambda: model.fit(x, y, 300, BATCH)), 300)}
    for name, xla in (("keras_fit", False), ("keras_fit_xla", True)):
        peer = WithKerasFit(model.network)
        optimizer = keras.optimizers.Adam(1e-4, global_clipnorm=GRADIENT_NORM_LIMIT)
        peer.compile(optimizer, loss=lambda _, losses: tf.reduce_mean(losses), jit_compile=xla)
        timing = harness.measure(lambda peer=peer: peer.fit((x, y), y, BATCH, epochs=30, verbose=0))
        figures[name] = per_step(timing, 30)
        figures[name]["ratio"] = figures[name]["microseconds_a_step"] / figures["tfal"]["microseconds_a_step"]
    every_layer = BNN((100, 100), learning_rate=1e-4, bayesian="all", standardise=False)
    figures["all"] = per_step(harness.measure(lambda: every_layer.fit(x, y, 300, BATCH)), 300)
    figures["all"]["ratio"] = figures["all"]["microseconds_a_step"] / figures["tfal"]["microseconds_a_step"]
    harness.record("training", figures)


if __name__ == "__main__":
    main()
