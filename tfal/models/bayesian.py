"""The thesis's two Bayesian networks (section 6.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg

from tfal._checks import draw_generator, positive
from tfal._tensorflow import tf
from tfal.models.base import NetworkModel
from tfal.models.networks import BayesianNetwork, ContrastiveNetwork, Network, Tensors
from tfal.models.scaling import Array


def _noise_std(network: BayesianNetwork, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    return network.noise_std(network.features(x))[None]


def _exact_functions(network: BayesianNetwork, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    """Not the draws' function, because each function is traced for one shape of noise."""
    return network.functions(x, noise)


def _linearised_functions(network: BayesianNetwork, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    """f(x) + ∇f(x)·δ, where δ changes each layer's kernel and bias by the outer product of two vectors."""
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        activations = [x]
        for layer in network.stack:
            activations.append(layer(activations[-1]))
        outputs = tf.unstack(activations[-1], axis=1)
    slopes = [tf.where(a > 0, 1.0, 0.2) for a in activations[1:-1]] + [1.0]
    lefts = [
        tf.matmul(u, tf.pad(a, [[0, 0], [0, 1]], constant_values=1.0), transpose_b=True)
        for u, a in zip(noise[0::2], activations, strict=False)
    ]
    changes = [
        tf.add_n(
            [
                left * tf.matmul(v, gradient * slope, transpose_b=True)
                for left, v, gradient, slope in zip(
                    lefts, noise[1::2], tape.gradient(output, activations[1:]), slopes, strict=True
                )
            ]
        )
        for output in outputs
    ]
    return activations[-1] + tf.stack(changes, axis=2)


class BNN(NetworkModel):
    """A Bayesian neural network for regression, trained by Bayes by Backprop (thesis 4.4.1 and 6.1).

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

    def _network_options(self) -> tuple[type[Network], dict[str, Any]]:
        options = {name: self._config[name] for name in ("prior_std", "kl_weight")}
        return BayesianNetwork, options | {"every_layer": self._config["bayesian"] == "all"}

    def noise_variance(self, x: Any) -> Array:
        """s(x)², the variance of the observation noise, shaped as ``predict`` is."""
        return self._in_units(self._evaluate(x, _noise_std), shift=False)[0] ** 2

    def exact_draws(self, x: Any) -> Array:
        """Functions whose sample mean and covariance are the model's own, with no Monte Carlo error.

        The kernel is k(x, x') = Σᵢ hᵢ(x) hᵢ(x') σᵢ². With H weights in the output layer, the H + 1 rows of
        √H times a Helmert matrix have mean zero and the identity as their sample covariance, and take the
        place of normal noise. They are not random: use them as draws for selection only.
        """
        if self._config["bayesian"] != "output":
            raise ValueError("the exact kernel needs bayesian='output'; use draws when every layer is Bayesian")
        shape = self._engine().network.widths[-2:]
        count = shape[0] * shape[1]
        noise = np.sqrt(count) * scipy.linalg.helmert(count + 1).T.reshape(-1, *shape)
        return self._in_units(self._evaluate(x, _exact_functions, [noise.astype(np.float32)]))

    def gradient_draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """Draws of the network linearised at its mean weights, with unit variance on every weight and bias.

        Their covariance estimates the gradient kernel ∇f(x)·∇f(x') (Holzmüller et al., 2023), which sees all
        layers. Its scale is not the model's uncertainty: use these draws for selection only.
        """
        count, rng = draw_generator(n_draws, seed)
        widths = self._engine().network.widths
        sizes = [size for below, above in zip(widths, widths[1:], strict=False) for size in (below + 1, above)]
        signs = [rng.choice(np.array([-1, 1], np.float32), (count, size)) for size in sizes]
        return self._in_units(self._evaluate(x, _linearised_functions, signs))


class NCP(BNN):
    """A BNN with a noise contrastive prior (Hafner et al., 2020), which keeps it unsure away from the data.

    Each step moves the standardised inputs by N(0, ``input_noise_std``²) and adds ``prior_weight`` ·
    KL(N(y, 1) ‖ N(m, v)) to the loss, for the mean m and epistemic variance v at the moved inputs. The defaults
    are those of that paper's flight experiment, which leaves the weights' own KL term out.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (100, 100),
        *,
        seed: int = 0,
        learning_rate: float = 1e-3,
        decay: bool = False,
        steps: int = 4000,
        input_noise_std: float = 0.1,
        prior_weight: float = 0.1,
        prior_std: float = 0.1,
        kl_weight: float = 0.0,
        standardise: bool = True,
    ) -> None:
        super().__init__(
            hidden,
            seed=seed,
            learning_rate=learning_rate,
            decay=decay,
            steps=steps,
            prior_std=prior_std,
            kl_weight=kl_weight,
            standardise=standardise,
        )
        self._config["input_noise_std"] = positive("input_noise_std", input_noise_std)
        self._config["prior_weight"] = positive("prior_weight", prior_weight, or_zero=True)

    def _network_options(self) -> tuple[type[Network], dict[str, Any]]:
        options = {name: self._config[name] for name in ("input_noise_std", "prior_weight")}
        return ContrastiveNetwork, super()._network_options()[1] | options

    def get_config(self) -> dict[str, Any]:
        return {name: value for name, value in self._config.items() if name != "bayesian"}
