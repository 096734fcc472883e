"""The Keras networks behind the models.

Their randomness is an argument. A list of noise tensors fixes one function, which is what makes a draw joint
and a run repeatable under XLA, where stateful seeds are ignored.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal._tensorflow import tf
from tfal.models._keras import keras, tfp
from tfal.models.state import glorot_uniform

Tensors = Sequence[tf.Tensor]
Shapes = list[tuple[int, ...]]


@dataclass(frozen=True)
class Architecture:
    """Everything that changes a network's compiled code."""

    network: type["Network"]
    inputs: int
    outputs: int
    hidden: tuple[int, ...]
    options: tuple[tuple[str, Any], ...]

    def build(self) -> "Network":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="`layer.add_variable` is deprecated")
            warnings.filterwarnings("ignore", message="The initializer .* is unseeded")
            network = self.network(self.inputs, self.outputs, self.hidden, **dict(self.options))
            network(tf.zeros((1, self.inputs)))
        return network


class Network(keras.Model):
    """A multilayer perceptron with leaky ReLU of slope 0.2; subclasses supply the layers and the loss."""

    stack: list[Any]
    """The hidden layers, then the output layer."""

    def __init__(self, inputs: int, outputs: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.widths = (inputs, *hidden, outputs)

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        """The shapes of one function's noise; with ``rows=1`` it is shared by all rows."""
        raise NotImplementedError

    def sample_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        raise NotImplementedError

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        """``[rows]``; ``labels`` is the size of the labelled set."""
        raise NotImplementedError

    def initial_value(self, variable: tf.Variable, rng: np.random.Generator) -> NDArray[Any]:
        """Glorot-uniform kernels and zero biases."""
        return glorot_uniform(tuple(variable.shape), rng)

    def functions(self, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
        """``[S, rows, outputs]``, from noise with a leading axis of S."""
        return tf.map_fn(lambda one: self(x, list(one)), tuple(noise), fn_output_signature=tf.float32)


class _Reparameterization:
    """Gives a variational layer the kernel μ + σε for the ε it holds, and μ when it holds none."""

    epsilon: tf.Tensor | None = None

    def __call__(self, posterior: Any) -> tf.Tensor:
        normal = posterior.distribution
        return normal.loc + (0.0 if self.epsilon is None else normal.scale * self.epsilon)


def _variational(units: int, prior_std: float, activation: Any = None) -> Any:
    def prior(dtype: Any, shape: Any, *_: Any) -> Any:
        return tfp.distributions.Independent(tfp.distributions.Normal(tf.zeros(shape, dtype), prior_std), 2)

    return tfp.layers.DenseReparameterization(
        units,
        activation=activation,
        kernel_prior_fn=prior,
        kernel_posterior_tensor_fn=_Reparameterization(),
        kernel_divergence_fn=None,  # the loss adds it, divided by the current number of labels
    )


def _apply(layer: Any, x: tf.Tensor, epsilon: tf.Tensor | None) -> tf.Tensor:
    if epsilon is None:
        return layer(x)
    layer.kernel_posterior_tensor_fn.epsilon = epsilon
    try:
        return layer(x)
    finally:
        layer.kernel_posterior_tensor_fn.epsilon = None


class BayesianNetwork(Network):
    """Mean-field normal kernels, point-estimate biases, and a deterministic head for the noise."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: tuple[int, ...],
        *,
        every_layer: bool,
        prior_std: float,
        kl_weight: float,
    ) -> None:
        super().__init__(inputs, outputs, hidden)
        self.every_layer, self.kl_weight = every_layer, kl_weight
        self.stack = [
            _variational(units, fan_in**-0.5, tf.nn.leaky_relu)
            if every_layer
            else keras.layers.Dense(units, tf.nn.leaky_relu)
            for fan_in, units in zip(self.widths, hidden, strict=False)
        ] + [_variational(outputs, prior_std)]
        self.noise_head = keras.layers.Dense(outputs)
        self.noise_head.build((None, hidden[-1]))

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        kernels: Shapes = list(zip(self.widths, self.widths[1:], strict=False))
        return kernels if self.every_layer else kernels[-1:]

    def sample_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return rng.standard_normal(shape, dtype=np.float32)

    def initial_value(self, variable: tf.Variable, rng: np.random.Generator) -> NDArray[Any]:
        """In the output layer μ ~ N(0, 0.1²) and σ = 0.1; a hidden Bayesian layer starts at σ = 0.01."""
        in_output = any(variable is other for other in self.stack[-1].weights)
        if "untransformed_scale" in variable.name:
            return np.full(variable.shape, math.log(math.expm1(0.1 if in_output else 0.01)))
        if in_output and variable.shape.rank == 2:
            return rng.normal(0.0, 0.1, variable.shape)
        return super().initial_value(variable, rng)

    def features(self, x: tf.Tensor, noise: Tensors | None = None) -> tf.Tensor:
        """h(x), the last hidden layer."""
        for depth, layer in enumerate(self.stack[:-1]):
            x = _apply(layer, x, noise[depth] if noise and self.every_layer else None)
        return x

    def call(self, x: tf.Tensor, noise: Tensors | None = None) -> tf.Tensor:
        return _apply(self.stack[-1], self.features(x, noise), noise[-1] if noise else None)

    def output_std(self) -> tf.Tensor:
        """σ of the output kernel, ``[features, outputs]``."""
        return tf.convert_to_tensor(self.stack[-1].kernel_posterior.distribution.scale)

    def noise_std(self, features: tf.Tensor) -> tf.Tensor:
        return tf.nn.softplus(self.noise_head(features)) + 1e-6

    def functions(self, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
        if self.every_layer:
            return super().functions(x, noise)
        h = self.features(x)
        return self.stack[-1](h) + tf.einsum("sho,nh->sno", self.output_std() * noise[0], h)

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        """-log N(y; h·w + b, s²) + β KL(q ‖ prior) / labels, less the normal's constant.

        An output's gradient grows as 1 / s², so a nearly noiseless one would take over the shared layers.
        With several outputs, each one's terms are therefore weighted by its mean s², as a constant and as a
        share of the largest. That leaves the best output layer as it is.
        """
        h = self.features(x, noise)
        mean, std = _apply(self.stack[-1], h, noise[-1]), self.noise_std(h)
        misfit = tf.math.log(std) + 0.5 * tf.square((y - mean) / std)
        layers = self.stack if self.every_layer else self.stack[-1:]
        divergences = [
            layer.kernel_posterior.distribution.kl_divergence(layer.kernel_prior.distribution) for layer in layers
        ]
        if self.widths[-1] > 1:
            variance = tf.stop_gradient(tf.reduce_mean(tf.square(std), axis=0))
            weights = variance / tf.reduce_max(variance)
            misfit, divergences[-1] = weights * misfit, weights * divergences[-1]
        return tf.reduce_sum(misfit, axis=1) + self.kl_weight * sum(map(tf.reduce_sum, divergences)) / labels


class ContrastiveNetwork(BayesianNetwork):
    """Adds the noise contrastive prior to the loss."""

    def __init__(self, *shape: Any, input_noise_std: float, prior_weight: float, **options: Any) -> None:
        super().__init__(*shape, **options)
        self.input_noise_std, self.prior_weight = input_noise_std, prior_weight

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        on_inputs: Shapes = [(rows, self.widths[0])] if training else []
        return on_inputs + super().noise_shapes(rows, training)

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        """Adds γ KL(N(y, 1) ‖ N(m, v)), with m and v taken at the perturbed input."""
        h = self.features(x + self.input_noise_std * noise[0])
        mean, variance = self.stack[-1](h), tf.square(h) @ tf.square(self.output_std()) + 1e-12
        divergence = 0.5 * (tf.math.log(variance) + (1 + tf.square(y - mean)) / variance - 1)
        contrast = self.prior_weight * tf.reduce_sum(divergence, axis=1)
        return super().losses_by_row(x, y, noise[1:], labels) + contrast


class DropoutNetwork(Network):
    """Dropout after each hidden layer, trained on the squared error."""

    def __init__(self, inputs: int, outputs: int, hidden: tuple[int, ...], *, rate: float) -> None:
        super().__init__(inputs, outputs, hidden)
        self.rate = rate
        self.stack = [keras.layers.Dense(units, tf.nn.leaky_relu) for units in hidden]
        self.stack.append(keras.layers.Dense(outputs))

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        return [(rows, units) for units in self.widths[1:-1]]

    def sample_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return (rng.random(shape, dtype=np.float32) >= self.rate) * np.float32(1 / (1 - self.rate))

    def linear_output(self, x: tf.Tensor, noise: Tensors | None) -> tf.Tensor:
        for depth, layer in enumerate(self.stack[:-1]):
            x = layer(x) * noise[depth] if noise else layer(x)
        return self.stack[-1](x)

    def call(self, x: tf.Tensor, noise: Tensors | None = None) -> tf.Tensor:
        return self.linear_output(x, noise)

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.square(y - self.linear_output(x, noise)), axis=1)


class SoftmaxNetwork(DropoutNetwork):
    """Class probabilities, trained on the cross-entropy with one-hot labels."""

    def call(self, x: tf.Tensor, noise: Tensors | None = None) -> tf.Tensor:
        return tf.nn.softmax(self.linear_output(x, noise))

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(y * tf.nn.log_softmax(self.linear_output(x, noise)), axis=1)
