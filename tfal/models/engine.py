"""Compiled training and evaluation, shared by all models of one architecture.

Compiling takes seconds and building Keras models in a loop leaks memory. So a model keeps its weights as
arrays, and loads them into its architecture's one network for the length of a call.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal._tensorflow import tf
from tfal.models._keras import keras
from tfal.models.networks import Architecture, Network, Tensors
from tfal.models.state import Floats

Weights = list[Floats]
Evaluation = Callable[[Any, tf.Tensor, Tensors], tf.Tensor]

GRADIENT_NORM_LIMIT = 100.0
_BLOCK_STEPS = 1024
_BLOCK_NUMBERS = 2**22


class Engine:
    def __init__(self, architecture: Architecture) -> None:
        self.network: Network = architecture.build()
        self._optimizer = keras.optimizers.Adam(global_clipnorm=GRADIENT_NORM_LIMIT, jit_compile=False)
        self._optimizer.build(self.network.trainable_variables)
        self._lock = threading.RLock()
        self._traced: dict[Evaluation, Any] = {}
        self.run_block = tf.function(self._run_block, jit_compile=True, autograph=False)

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        return [self.network.initial_value(v, rng).astype(np.float32) for v in self.network.weights]

    def sample_functions(self, count: int, seed: int) -> list[Floats]:
        """The noise that fixes ``count`` functions."""
        rng = np.random.default_rng(seed)
        shapes = self.network.noise_shapes(1, training=False)
        return [self.network.sample_noise(rng, (count, *shape)) for shape in shapes]

    @contextlib.contextmanager
    def evaluating(self, weights: Weights, evaluation: Evaluation, noise: Sequence[Floats]) -> Iterator[Any]:
        """Yield ``x -> evaluation(network, x, noise)``, traced once for any number of rows and draws."""
        with self._lock:
            if evaluation not in self._traced:
                rows = tf.TensorSpec((None, self.network.widths[0]))
                draws = [tf.TensorSpec((None, *part.shape[1:])) for part in noise]
                function = tf.function(lambda x, n: evaluation(self.network, x, n), autograph=False)
                self._traced[evaluation] = function.get_concrete_function(rows, draws)
            self.network.set_weights(weights)
            constants = [tf.constant(part) for part in noise]
            yield lambda x: self._traced[evaluation](tf.constant(x), constants).numpy()

    def train(
        self,
        weights: Weights,
        x: Floats,
        y: Floats,
        *,
        stages: Sequence[int],
        batch_size: int,
        learning_rate: float,
        decay: bool,
        labels: int,
        seed: Sequence[int],
    ) -> Iterator[Weights]:
        """Run a fresh Adam for each stage's epochs in turn, and yield the weights after each stage.

        Minibatches and noise are laid out on the host in blocks of one shape, so the compiled loop never sees
        the size of the labelled set. Each has its own random stream, so stages do not change the result.
        """
        shapes = self.network.noise_shapes(batch_size, training=True)
        shuffle, *streams = np.random.default_rng(seed).spawn(1 + len(shapes))
        step_size = batch_size * (x.shape[1] + y.shape[1]) + sum(map(math.prod, shapes))
        block = max(1, min(_BLOCK_STEPS, _BLOCK_NUMBERS // step_size))
        state = [np.zeros(v.shape, v.dtype.as_numpy_dtype) for v in self._optimizer.variables]
        done, total = 0, sum(stages) * math.ceil(len(x) / batch_size)
        for epochs in stages:
            with self._lock:
                self.network.set_weights(weights)
                self._optimizer.set_weights(state)
                for rows in _minibatches(len(x), batch_size, epochs, block, shuffle):
                    real = rows >= 0
                    shares = (real / real.sum(axis=1, keepdims=True)).astype(np.float32)
                    noise = [
                        self.network.sample_noise(stream, (len(rows), *shape))
                        for stream, shape in zip(streams, shapes, strict=True)
                    ]
                    progress = (done + np.arange(len(rows))) / total
                    rates = (learning_rate * (1 - decay * progress)).astype(np.float32)
                    done += len(rows)
                    parts = [_padded(part, block) for part in (x[rows], y[rows], shares, rates, *noise)]
                    self.run_block(parts, tf.constant(len(rows)), tf.constant(labels, tf.float32))
                weights = self.network.get_weights()
                state = [variable.numpy() for variable in self._optimizer.variables]
            yield weights

    def _run_block(self, parts: Tensors, steps: tf.Tensor, labels: tf.Tensor) -> None:
        variables = self.network.trainable_variables

        def step(i: tf.Tensor) -> list[tf.Tensor]:
            # tf.gather, since slicing makes XLA compile again for each new value of `steps`.
            x, y, shares, rate, *noise = (tf.gather(part, i) for part in parts)
            self._optimizer.learning_rate.assign(rate)
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(shares * self.network.losses_by_row(x, y, noise, labels))
            self._optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
            return [i + 1]

        tf.while_loop(lambda i: i < steps, step, [tf.constant(0)])


@functools.lru_cache(maxsize=16)
def engine_for(architecture: Architecture) -> Engine:
    with tf.init_scope():
        return Engine(architecture)


def _minibatches(
    n: int, batch_size: int, epochs: int, block: int, rng: np.random.Generator
) -> Iterator[NDArray[np.intp]]:
    """Row numbers ``[at most block steps, batch_size]``; -1 fills the short last batch of an epoch."""
    steps = math.ceil(n / batch_size)
    group = max(1, 4 * block // steps)
    for done in range(0, epochs, group):
        count = min(group, epochs - done)
        rows = np.full((count, steps * batch_size), -1, dtype=np.intp)
        rows[:, :n] = rng.permuted(np.broadcast_to(np.arange(n), (count, n)), axis=1)
        rows = rows.reshape(-1, batch_size)
        yield from np.split(rows, range(block, len(rows), block))


def _padded(part: Floats, block: int) -> tf.Tensor:
    if len(part) < block:
        part = np.concatenate([part, np.zeros((block - len(part), *part.shape[1:]), np.float32)])
    return tf.constant(part)
