"""The BNN with a noise contrastive prior (Hafner et al., 2019; thesis section 6.1)."""

from collections.abc import Sequence
from typing import Any

from tfal._internal.checks import positive
from tfal._internal.tensorflow import tf
from tfal.models._keras import tfd
from tfal.models.dense.bnn import BNN, BayesianNetwork
from tfal.models.dense.training import DenseNetwork, Shapes, Tensors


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
        prior, belief = tfd.Normal(y, 1.0), tfd.Normal(mean, tf.sqrt(variance))
        contrast = self.prior_weight * tf.reduce_sum(tfd.kl_divergence(prior, belief), axis=1)
        return super().losses_by_row(x, y, noise[1:], labels) + contrast


class NCP(BNN):
    """A BNN with a noise contrastive prior (Hafner et al., 2019), which keeps it unsure away from the data.

    Each step moves the standardised inputs by N(0, ``input_noise_std``²) and adds ``prior_weight`` ·
    KL(N(y, 1) ‖ N(m, v)) to the loss, for the mean m and epistemic variance v at the moved inputs. The defaults
    are those of that paper's flight experiment, which leaves the weights' own KL term out. Shapes are the BNN's.

    The contrastive prior needs the labels, so the model from ``to_keras`` trains without it. That model would then
    have no prior at all if ``kl_weight`` is 0, and so it gets the weight 1 in that case.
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

    def _network_options(self) -> tuple[type[DenseNetwork], dict[str, object]]:
        options = {name: self._config[name] for name in ("input_noise_std", "prior_weight")}
        return ContrastiveNetwork, super()._network_options()[1] | options

    def _exported_kl_weight(self) -> float:
        return self._config["kl_weight"] or 1.0

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: value for name, value in self._config.items() if name != "bayesian"}
