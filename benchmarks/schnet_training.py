"""Time SchNet's training on QM9 beside a straightforward edge-list SchNet of the same size."""

import functools
from collections.abc import Callable

import harness
import numpy as np

from tfal._internal.tensorflow import tf
from tfal.datasets import qm9
from tfal.models import SchNet
from tfal.models._keras import keras
from tfal.models.schnet import molecules
from tfal.models.schnet.layers import SchNetwork

MOLECULES = 1000
CASES = {"thesis": (128, 100), "desktop": (64, 32)}


def straightforward(features: int, batch_size: int, x: np.ndarray, y: np.ndarray) -> Callable[[], None]:
    """The same layers and Adam in one graph a step, with the filter network run on every directed edge."""
    network, optimizer = SchNetwork(features, 3, 5.0, 25), keras.optimizers.legacy.Adam(1e-4)
    numbers, reals = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None])

    @tf.function(input_signature=[reals, *[numbers] * 4, reals], autograph=False)
    def step(targets, element, molecule, source, sink, distance):
        with tf.GradientTape() as tape:
            gaussians = tf.exp(-tf.square((distance[:, None] - tf.linspace(0.0, 5.0, 25)) * (24 / 5)) / 2)
            h = network.embedding(element)
            for block in network.blocks:
                messages = tf.gather(block.mix(h), source) * block.filter_output(block.filter_hidden(gaussians))
                h += block.update(block.hidden(tf.math.unsorted_segment_sum(messages, sink, tf.shape(h)[0])))
            energy = tf.math.segment_sum(network.head_output(network.head_hidden(h))[:, 0], molecule)
            loss = tf.reduce_mean(tf.square(energy - targets))
        optimizer.apply_gradients(zip(tape.gradient(loss, network.weights), network.weights, strict=True))

    graphs, steps = molecules.Graphs(x, 5.0), []
    for start in range(0, len(x), batch_size):
        b = graphs.batch(rows := np.arange(start, min(start + batch_size, len(x))))
        edges = np.r_[b.first, b.second], np.r_[b.second, b.first], np.tile(b.distance, 2)
        steps.append((((y[rows] - y.mean()) / y.std()).astype(np.float32), b.element, b.molecule, *edges))

    def epoch() -> None:
        for arguments in steps:
            step(*arguments)

    return epoch


if __name__ == "__main__":
    atoms, energy = qm9.load()
    rows = np.random.default_rng(0).permutation(len(energy))[:MOLECULES]
    figures = {}
    for name, (features, batch_size) in CASES.items():
        ours = harness.measure(functools.partial(SchNet(features).fit, atoms[rows], energy[rows], 1, batch_size))
        plain = harness.measure(straightforward(features, batch_size, atoms[rows], energy[rows]), repeats=2)
        figures[name] = {
            "features": features,
            "batch_size": batch_size,
            "tfal": ours.figures(),
            "plain": plain.figures(),
        }
    harness.record("schnet_training", {"molecules": MOLECULES, "cases": figures})
