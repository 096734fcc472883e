"""Dense networks, and the XLA loop that trains them.

A network's randomness is an argument. A list of noise tensors fixes one function, which is what makes a draw joint
and a run repeatable under XLA, where stateful seeds are ignored.
"""

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tfal._internal.tensorflow import tf
from tfal.models._keras import keras
from tfal.models.base import Floats, SharedNetwork, glorot_uniform

Weights = list[Floats]
Tensors = Sequence[tf.Tensor]
Shapes = list[tuple[int, ...]]
Evaluation = Callable[[Any, tf.Tensor, Tensors], tf.Tensor]
"""``(network, x, noise) -> [functions, rows, outputs]``"""

GRADIENT_NORM_LIMIT = 100.0
_BLOCK_STEPS = 1024
_BLOCK_NUMBERS = 2**22


@contextlib.contextmanager
def building_quietly() -> Iterator[None]:
    """Hide two warnings about TFP's own use of Keras, which every variational layer gives as it is built."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="`layer.add_variable` is deprecated")
        warnings.filterwarnings("ignore", message="The initializer .* is unseeded")
        yield


class DenseNetwork(keras.Model):
    """A multilayer perceptron with leaky ReLU of slope 0.2; subclasses supply the layers and the loss."""

    stack: list[keras.layers.Layer]
    """The hidden layers, then the output layer."""

    def __init__(self, inputs: int, outputs: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.widths = (inputs, *hidden, outputs)

    @classmethod
    def built_for(cls, inputs: int, outputs: int, hidden: tuple[int, ...], /, **options: object) -> Self:
        """A network whose variables exist."""
        with building_quietly():
            network = cls(inputs, outputs, hidden, **options)
            network(tf.zeros((1, inputs)))
        return network

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        """The shapes of one function's noise; with ``rows=1`` it is shared by all rows."""
        raise NotImplementedError

    def sample_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Noise of the kind that the network takes."""
        raise NotImplementedError

    def sample_training_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        """Noise for ``shape[0]`` training steps. It may be in a short form that ``expand_noise`` understands."""
        return self.sample_noise(rng, shape)

    def expand_noise(self, noise: tf.Tensor) -> tf.Tensor:
        """One step of ``sample_training_noise``, as the network takes it."""
        return noise

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        """``[rows]``; ``labels`` is the size of the labelled set."""
        raise NotImplementedError

    def initial_value(self, variable: tf.Variable, rng: np.random.Generator) -> NDArray[Any]:
        """Glorot-uniform kernels and zero biases."""
        return glorot_uniform(tuple(variable.shape), rng)

    def functions(self, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
        """``[S, rows, outputs]``, from noise with a leading axis of S."""
        return tf.map_fn(lambda one: self(x, list(one)), tuple(noise), fn_output_signature=tf.float32)


class CompiledTrainer(SharedNetwork):
    """Trains and evaluates a dense network, and compiles nothing new as the labelled set grows."""

    network: DenseNetwork

    def __init__(self, network: DenseNetwork) -> None:
        super().__init__(network)
        self._optimizer = keras.optimizers.Adam(global_clipnorm=GRADIENT_NORM_LIMIT, jit_compile=False)
        self._optimizer.build(self.network.trainable_variables)
        self._traced: dict[object, Callable[..., tf.Tensor]] = {}
        self.run_block = tf.function(self._run_block, jit_compile=True, autograph=False)

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """The weights that a first training starts from."""
        return [self.network.initial_value(v, rng).astype(np.float32) for v in self.network.weights]

    def sample_functions(self, count: int, seed: int) -> list[Floats]:
        """The noise that fixes ``count`` functions."""
        rng = np.random.default_rng(seed)
        shapes = self.network.noise_shapes(1, training=False)
        return [self.network.sample_noise(rng, (count, *shape)) for shape in shapes]

    @contextlib.contextmanager
    def evaluating(
        self, weights: Weights, evaluation: Evaluation, noise: Sequence[Floats]
    ) -> Iterator[Callable[[Floats], Floats]]:
        """Yield ``x -> evaluation(network, x, noise)``, traced once for any number of rows and draws."""
        with self.loaded(weights) as network:
            key = (evaluation, *(part.shape[1:] for part in noise))
            if key not in self._traced:
                rows = tf.TensorSpec((None, network.widths[0]))
                draws = [tf.TensorSpec((None, *part.shape[1:])) for part in noise]
                function = tf.function(lambda x, n: evaluation(network, x, n), autograph=False)
                self._traced[key] = function.get_concrete_function(rows, draws)
            constants = [tf.constant(part) for part in noise]
            yield lambda x: self._traced[key](tf.constant(x), constants).numpy()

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
            with self.loaded(weights):
                self._optimizer.set_weights(state)
                for rows in _minibatches(len(x), batch_size, epochs, block, shuffle):
                    real = rows >= 0
                    shares = (real / real.sum(axis=1, keepdims=True)).astype(np.float32)
                    noise = [
                        self.network.sample_training_noise(stream, (len(rows), *shape))
                        for stream, shape in zip(streams, shapes, strict=True)
                    ]
                    progress = (done + np.arange(len(rows))) / total if decay else np.zeros(len(rows))
                    rates = (learning_rate * (1 - progress)).astype(np.float32)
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
            noise = [self.network.expand_noise(part) for part in noise]
            self._optimizer.learning_rate.assign(rate)
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(shares * self.network.losses_by_row(x, y, noise, labels))
            self._optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
            return [i + 1]

        tf.while_loop(lambda i: i < steps, step, [tf.constant(0)])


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


def _padded(part: NDArray[Any], block: int) -> tf.Tensor:
    if len(part) < block:
        part = np.concatenate([part, np.zeros((block - len(part), *part.shape[1:]), part.dtype)])
    return tf.constant(part)
