"""The thesis's Bayesian neural network (sections 4.4.1 and 6.1), on TFP's layers and distributions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray

from tfal._internal.checks import draw_generator, positive, whole_number
from tfal._internal.tensorflow import tf
from tfal.models._keras import keras, tfd, tfp
from tfal.models.base import Floats
from tfal.models.dense import large_kernels
from tfal.models.dense.model import DenseModel, drawn_functions
from tfal.models.dense.training import DenseNetwork, Shapes, Tensors, building_quietly
from tfal.models.scaling import Array


class _GivenNoise:
    """Makes a variational layer's kernel μ + σε for the ε that this object holds, and μ when it holds none."""

    epsilon: tf.Tensor | None = None

    def __call__(self, posterior: tfd.Independent) -> tf.Tensor:
        normal = posterior.distribution
        return normal.loc + (0.0 if self.epsilon is None else normal.scale * self.epsilon)


def _layers(widths: Sequence[int], every_layer: bool, prior_std: float, **options: object) -> list[keras.layers.Layer]:
    """The hidden layers and the output layer. ``options`` are further arguments of each variational one."""

    def variational(units: int, std: float, activation: Callable[[tf.Tensor], tf.Tensor] | None) -> keras.layers.Layer:
        def prior(dtype: tf.DType, shape: Sequence[int], *_: object) -> tfd.Independent:
            return tfd.Independent(tfd.Normal(tf.zeros(shape, dtype), std), 2)

        return tfp.layers.DenseReparameterization(units, activation=activation, kernel_prior_fn=prior, **options)

    hidden = [
        variational(units, fan_in**-0.5, tf.nn.leaky_relu)
        if every_layer
        else keras.layers.Dense(units, tf.nn.leaky_relu)
        for fan_in, units in zip(widths, widths[1:-1], strict=False)
    ]
    return [*hidden, variational(widths[-1], prior_std, None)]


def _positive_std(head_output: tf.Tensor) -> tf.Tensor:
    return tf.nn.softplus(head_output) + 1e-6


def _apply(layer: keras.layers.Layer, x: tf.Tensor, epsilon: tf.Tensor | None) -> tf.Tensor:
    if epsilon is None:
        return layer(x)
    layer.kernel_posterior_tensor_fn.epsilon = epsilon
    try:
        return layer(x)
    finally:
        layer.kernel_posterior_tensor_fn.epsilon = None


class BayesianNetwork(DenseNetwork):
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
        # The layers leave their KL terms to the loss, because the number of labels that divides them keeps growing.
        options: dict[str, object] = {"kernel_posterior_tensor_fn": _GivenNoise(), "kernel_divergence_fn": None}
        if every_layer:
            options["kernel_posterior_fn"] = large_kernels.posterior
        self.stack = _layers(self.widths, every_layer, prior_std, **options)
        self.noise_head = keras.layers.Dense(outputs)
        self.noise_head.build((None, hidden[-1]))

    def noise_shapes(self, rows: int, training: bool) -> Shapes:
        kernels: Shapes = list(zip(self.widths, self.widths[1:], strict=False))
        return kernels if self.every_layer else kernels[-1:]

    def sample_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return rng.standard_normal(shape, dtype=np.float32)

    def sample_training_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        return (large_kernels.random_codes if self.every_layer else self.sample_noise)(rng, shape)

    def expand_noise(self, noise: tf.Tensor) -> tf.Tensor:
        return large_kernels.normal_values(noise) if self.every_layer else noise

    def initial_value(self, variable: tf.Variable, rng: np.random.Generator) -> NDArray[np.float64]:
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
        return _positive_std(self.noise_head(features))

    def functions(self, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
        if self.every_layer:
            return super().functions(x, noise)
        h = self.features(x)
        return self.stack[-1](h) + tf.einsum("sho,nh->sno", self.output_std() * noise[0], h)

    def losses_by_row(self, x: tf.Tensor, y: tf.Tensor, noise: Tensors, labels: tf.Tensor) -> tf.Tensor:
        """The negative ELBO (equation 4.11) for each label: -log N(y; h·w + b, s²) + β KL(q ‖ prior) / labels.

        An output's gradient grows as 1 / s², so a nearly noiseless one would take over the shared layers.
        With several outputs, each one's terms are therefore weighted by its mean s², as a constant and as a
        share of the largest. That leaves the best output layer as it is.
        """
        h = self.features(x, noise)
        likelihood = tfd.Normal(_apply(self.stack[-1], h, noise[-1]), self.noise_std(h))
        log_likelihood = likelihood.log_prob(y)  # [rows, outputs]
        divergences = [  # [inputs, units] for each Bayesian layer
            tfd.kl_divergence(layer.kernel_posterior.distribution, layer.kernel_prior.distribution)
            for layer in (self.stack if self.every_layer else self.stack[-1:])
        ]
        if self.widths[-1] > 1:
            variance = tf.stop_gradient(tf.reduce_mean(likelihood.variance(), axis=0))
            weights = variance / tf.reduce_max(variance)
            log_likelihood, divergences[-1] = weights * log_likelihood, weights * divergences[-1]
        complexity = self.kl_weight * sum(map(tf.reduce_sum, divergences)) / labels
        return complexity - tf.reduce_sum(log_likelihood, axis=1)


def _noise_std(network: BayesianNetwork, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    return network.noise_std(network.features(x))[None]


def _linearised_functions(network: BayesianNetwork, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    """f(x) + ∇f(x)·δ, where δ changes each layer's kernel and bias by uvᵀ. ``noise`` has u and v for each layer."""
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        activations = [x]
        for layer in network.stack:
            activations.append(layer(activations[-1]))
        outputs = tf.unstack(activations[-1], axis=1)
    # The leaky ReLU's slope turns a gradient by a layer's output into one by its value before the activation.
    slopes = [tf.where(a > 0, 1.0, 0.2) for a in activations[1:-1]] + [1.0]
    lefts = [  # u · (the layer's input, 1), [S, rows]
        tf.matmul(u, tf.pad(a, [[0, 0], [0, 1]], constant_values=1.0), transpose_b=True)
        for u, a in zip(noise[0::2], activations, strict=False)
    ]
    changes = []
    for output in outputs:
        layers = zip(lefts, noise[1::2], tape.gradient(output, activations[1:]), slopes, strict=True)
        terms = [left * tf.matmul(v, gradient * slope, transpose_b=True) for left, v, gradient, slope in layers]
        changes.append(tf.add_n(terms))
    return activations[-1] + tf.stack(changes, axis=2)


class BNN(DenseModel):
    """A Bayesian neural network for regression, trained by Bayes by Backprop (thesis 4.4.1 and 6.1).

    Inputs are ``[points, features]``, and labels ``[points]`` or ``[points, outputs]``.

    The loss is the batch mean of -log N(y; h(x)·w + b, s(x)²) plus ``kl_weight`` · KL(q ‖ prior) / n, for n
    labels and one w ~ q per minibatch. Biases and the noise head s(x) are point estimates.

    Args:
        bayesian: ``"output"`` makes only the output kernel Bayesian, as the thesis's code does. ``"all"``
            makes every kernel Bayesian, the hidden ones with the prior N(0, 1 / inputs of the layer).
        prior_std: of the output kernel's prior, in standardised units.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (100, 100),
        *,
        seed: int = 0,
        learning_rate: float = 1e-3,
        decay: bool = False,
        steps: int = 4000,
        bayesian: str = "output",
        prior_std: float = 0.1,
        kl_weight: float = 1.0,
        standardise: bool = True,
    ) -> None:
        if bayesian not in ("output", "all"):
            raise ValueError(f"bayesian must be 'output' or 'all', not {bayesian!r}")
        super().__init__(
            hidden,
            seed,
            learning_rate,
            decay,
            steps,
            standardise,
            bayesian=bayesian,
            prior_std=positive("prior_std", prior_std),
            kl_weight=positive("kl_weight", kl_weight, or_zero=True),
        )

    def _network_options(self) -> tuple[type[DenseNetwork], dict[str, object]]:
        options = {name: self._config[name] for name in ("prior_std", "kl_weight")}
        return BayesianNetwork, options | {"every_layer": self._config["bayesian"] == "all"}

    def noise_variance(self, x: ArrayLike) -> Array:
        """s(x)², the variance of the observation noise, shaped as ``predict`` is."""
        return self._in_units(self._evaluate(x, _noise_std), shift=False)[0] ** 2

    def exact_draws(self, x: ArrayLike) -> Array:
        """Functions whose sample mean and covariance are the model's own, with no Monte Carlo error.

        The kernel is k(x, x') = Σᵢ hᵢ(x) hᵢ(x') σᵢ². With H weights in the output layer, the H + 1 rows of
        √H times a Helmert matrix have mean zero and the identity as their sample covariance, and take the
        place of normal noise. They are not random: use them as draws for selection only. The result is
        ``[H + 1, points]`` or ``[H + 1, points, outputs]``.
        """
        if self._config["bayesian"] != "output":
            raise ValueError("the exact kernel needs bayesian='output'; use draws when every layer is Bayesian")
        shape = self._trainer().network.widths[-2:]
        count = shape[0] * shape[1]
        noise = np.sqrt(count) * scipy.linalg.helmert(count + 1).T.reshape(-1, *shape)
        return self._in_units(self._evaluate(x, drawn_functions, [noise.astype(np.float32)]))

    def gradient_draws(self, x: ArrayLike, n_draws: int = 100, *, seed: int = 0) -> Array:
        """Draws of the network linearised at its mean weights, with unit variance on every weight and bias.

        Their covariance estimates the gradient kernel ∇f(x)·∇f(x') (Holzmüller et al., 2023), which sees all
        layers. Its scale is not the model's uncertainty: use these draws for selection only. They are shaped as
        ``draws`` are.
        """
        count, rng = draw_generator(n_draws, seed)
        widths = self._trainer().network.widths
        sizes = [size for below, above in zip(widths, widths[1:], strict=False) for size in (below + 1, above)]
        signs = [rng.choice(np.array([-1, 1], np.float32), (count, size)) for size in sizes]
        return self._in_units(self._evaluate(x, _linearised_functions, signs))

    def to_keras(self, *, labels: int | None = None) -> keras.Model:
        """A copy of the trained model as a tf-keras model of stock TFP layers, in the caller's units and float32.

        Each call on ``[points, features]`` samples new weights, and returns the normal distribution of the labels
        under them, shaped as ``predict`` is. The model's ``losses`` add up to ``kl_weight`` · KL(q ‖ prior) / n. It
        is compiled with Adam and the negative log-likelihood, so Keras's ``fit`` goes on to maximise the ELBO.

        Args:
            labels: the n that divides the KL term; by default the number of labels in the last ``fit``.
        """
        trained, inputs, targets = self.network, self._scaling("inputs"), self._scaling("targets")
        if labels is None and "total_labels" not in self._state:
            raise ValueError("this model was saved without its number of labels: pass it as labels=")
        count = int(self._state["total_labels"]) if labels is None else whole_number("labels", labels, 1)
        weight = self._exported_kl_weight() / count
        shift, scale = targets.shift.astype(np.float32), targets.scale.astype(np.float32)
        vector_target = bool(self._state["vector_target"])

        def divergence(posterior: tfd.Distribution, prior: tfd.Distribution, _: tf.Tensor) -> tf.Tensor:
            return weight * tfd.kl_divergence(posterior, prior)

        def likelihood(heads: Tensors) -> tfd.Distribution:
            mean, std = heads[0] * scale + shift, _positive_std(heads[1]) * scale
            return tfd.Independent(tfd.Normal(mean, std), 1) if vector_target else tfd.Normal(mean[:, 0], std[:, 0])

        with building_quietly():
            stack = _layers(
                trained.widths, trained.every_layer, self._config["prior_std"], kernel_divergence_fn=divergence
            )
            noise_head = keras.layers.Dense(len(scale))
            x = keras.Input(len(inputs.scale))
            h = keras.layers.Rescaling((1 / inputs.scale).tolist(), (-inputs.shift / inputs.scale).tolist())(x)
            for layer in stack[:-1]:
                h = layer(h)
            model = keras.Model(x, tfp.layers.DistributionLambda(likelihood)([stack[-1](h), noise_head(h)]))
        for copy, layer in zip([*stack, noise_head], [*trained.stack, trained.noise_head], strict=True):
            copy.set_weights(layer.get_weights())
        model.compile(keras.optimizers.Adam(self._config["learning_rate"]), _negative_log_likelihood)
        return model

    def _exported_kl_weight(self) -> float:
        return self._config["kl_weight"]


def _negative_log_likelihood(y: tf.Tensor, likelihood: tfd.Distribution) -> tf.Tensor:
    """Labels of shape ``[rows, 1]`` and ``[rows]`` are the same to this loss."""
    return -likelihood.log_prob(tf.reshape(y, tf.shape(likelihood.mean())))
