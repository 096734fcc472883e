"""Joint draws from your own Keras model."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal._checks import checked_task, whole_number
from tfal._tensorflow import tf
from tfal.models.base import dropout_mask
from tfal.models.scaling import spread_of

_MEAN_DRAWS = 100
_SELU_SATURATION = -1.7580993408473766


class KerasModel:
    """Adapts a Keras 3 or tf-keras model that has dropout layers, TFP's variational layers, or both.

    Keras draws a new mask for each row, and TFP new weights at each call. For the length of a draw these
    layers are given one mask or one set of weights for all rows. All others stay in inference mode, so batch
    normalisation uses its stored statistics.

    Args:
        model: compiled, with one input and one output. It is trained in place, and does its own scaling.
            If it returns a TFP distribution, that distribution's mean is used.
        task: for ``"classification"`` the model must return probabilities; a single one is that of class 1.
        chunk: the rows in one forward pass.
    """

    def __init__(self, model: Any, task: str = "regression", *, chunk: int = 4096) -> None:
        if not hasattr(model, "_flatten_layers"):
            raise ValueError(f"expected a Keras model, not a {type(model).__name__}")
        self.model, self.task, self._chunk = model, checked_task(task), whole_number("chunk", chunk, 1)
        self.target_scale: Any = 1.0
        self._vector_target = task == "classification"
        self._random_layers()

    def adapt(self, x: Any) -> None:
        """Build the model, so that it can take a saved state."""
        self.model(tf.constant(np.asarray(x[:1])))

    def fit(self, x: Any, y: Any, **options: Any) -> None:
        """The model's own ``fit``; by default quiet, for 100 epochs."""
        self.model.fit(np.asarray(x), np.asarray(y), **({"epochs": 100, "verbose": 0} | options))
        if self.task == "regression":
            self.target_scale, self._vector_target = spread_of(y), np.ndim(y) > 1

    def predict(self, x: Any) -> NDArray[np.float64]:
        """The mean of 100 draws."""
        return self.draws(x, _MEAN_DRAWS).mean(axis=0)

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> NDArray[np.float64]:
        rows, n_draws, seed = np.asarray(x), whole_number("n_draws", n_draws, 1), whole_number("seed", seed, 0)
        chunks = [tf.constant(rows[i : i + self._chunk]) for i in range(0, len(rows), self._chunk)]
        draws = np.array(
            [np.concatenate([self._forward(c, (seed, draw)) for c in chunks]) for draw in range(n_draws)],
            float,
        )
        if self.task == "classification" and draws.shape[2:] == (1,):
            return np.concatenate([1 - draws, draws], axis=2)
        return draws[..., 0] if draws.shape[2:] == (1,) and not self._vector_target else draws

    def get_state(self) -> dict[str, NDArray[Any]]:
        """The model's variables. The optimiser's state and Keras's shuffling are not part of it."""
        state = {f"variable_{i}": np.array(v.numpy()) for i, v in enumerate(self._variables())}
        return state | {
            "target_scale": np.array(self.target_scale),
            "vector_target": np.array(self._vector_target),
        }

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        values = [state[f"variable_{i}"] for i in range(len(state) - 2)]
        if [value.shape for value in values] != [tuple(v.shape) for v in self._variables()]:
            raise ValueError("the saved weights belong to a model with other layers")
        for variable, value in zip(self._variables(), values, strict=True):
            variable.assign(value)
        self.target_scale, self._vector_target = state["target_scale"], bool(state["vector_target"])

    def _variables(self) -> list[Any]:
        """The weights, less those of metrics, which tf-keras only makes in the first ``fit``."""
        of_metrics = {id(v) for metric in self.model.metrics for v in metric.variables}
        return [v for v in self.model.weights if id(v) not in of_metrics]

    def _random_layers(self) -> list[tuple[Any, Callable[..., Any]]]:
        found = [(layer, call) for layer in self.model._flatten_layers() if (call := _fixed_call(layer))]
        if not found:
            raise ValueError(
                "this model has no randomness, so its draws would all be equal and it has no uncertainty to "
                "select by: add a Dropout layer or one of TFP's variational layers, or use an Ensemble"
            )
        return found

    def _forward(self, x: tf.Tensor, key: tuple[int, int]) -> NDArray[Any]:
        with contextlib.ExitStack() as stack:
            for place, (layer, call) in enumerate(self._random_layers()):
                stack.enter_context(_replaced(layer, call, np.random.default_rng((*key, place))))
            output = self.model(x, training=False)
        return np.asarray(output.mean() if hasattr(output, "log_prob") else output)


@contextlib.contextmanager
def _replaced(layer: Any, call: Callable[..., Any], rng: np.random.Generator) -> Iterator[None]:
    vars(layer)["call"] = lambda inputs, *_, **__: call(layer, inputs, rng)
    try:
        yield
    finally:
        del vars(layer)["call"]


def _fixed_call(layer: Any) -> Callable[..., Any] | None:
    """Layers are told by their classes' names, which are the same in both Keras versions."""
    kinds = {kind.__name__ for kind in type(layer).__mro__}
    if kinds & {"_DenseVariational", "_ConvVariational"}:
        return _variational
    if "DenseVariational" in kinds:
        return _dense_variational
    calls = {"Dropout": _dropout, "GaussianDropout": _gaussian_dropout, "AlphaDropout": _alpha_dropout}
    return next((call for kind, call in calls.items() if kind in kinds and layer.rate > 0), None)


def _mask_shape(layer: Any, x: tf.Tensor) -> tuple[int, ...]:
    shape = list(x.shape[1:])
    if "Spatial" in type(layer).__name__:
        channels = 0 if getattr(layer, "data_format", None) == "channels_first" else len(shape) - 1
        return tuple(size if axis == channels else 1 for axis, size in enumerate(shape))
    shared = list(getattr(layer, "noise_shape", None) or [None] * (len(shape) + 1))[-len(shape) :]
    return tuple(wanted or size for wanted, size in zip(shared, shape, strict=True))


def _dropout(layer: Any, x: tf.Tensor, rng: np.random.Generator) -> tf.Tensor:
    return x * tf.constant(dropout_mask(rng, _mask_shape(layer, x), layer.rate, np.float64), x.dtype)


def _gaussian_dropout(layer: Any, x: tf.Tensor, rng: np.random.Generator) -> tf.Tensor:
    return x * tf.constant(rng.normal(1, (layer.rate / (1 - layer.rate)) ** 0.5, x.shape[1:]), x.dtype)


def _alpha_dropout(layer: Any, x: tf.Tensor, rng: np.random.Generator) -> tf.Tensor:
    kept = dropout_mask(rng, _mask_shape(layer, x), layer.rate, np.float64) > 0
    dropped = tf.where(kept, x, tf.cast(_SELU_SATURATION, x.dtype))
    scale = ((1 - layer.rate) * (1 + layer.rate * _SELU_SATURATION**2)) ** -0.5
    return scale * (dropped - _SELU_SATURATION * layer.rate)


def _sample(distribution: Any, rng: np.random.Generator) -> tf.Tensor:
    return distribution.sample(seed=tf.constant(rng.integers(2**31, size=2), tf.int32))


def _variational(layer: Any, x: tf.Tensor, rng: np.random.Generator) -> tf.Tensor:
    """The dense and convolutional layers, by reparameterisation, local reparameterisation or Flipout."""
    kernel, x = _sample(layer.kernel_posterior, rng), tf.cast(x, layer.dtype)
    dense = hasattr(layer, "units")
    output = tf.tensordot(x, kernel, 1) if dense else layer._convolution_op(x, kernel)
    if layer.bias_posterior is not None:
        bias = _sample(layer.bias_posterior, rng)
        first = not dense and layer.data_format == "channels_first"
        output += tf.reshape(bias, [-1] + [1] * layer.rank) if first else bias
    return layer.activation(output) if layer.activation else output


def _dense_variational(layer: Any, x: tf.Tensor, rng: np.random.Generator) -> tf.Tensor:
    x = tf.cast(x, layer.dtype)
    weights, size = _sample(layer._posterior(x), rng), x.shape[-1] * layer.units
    output = tf.tensordot(x, tf.reshape(weights[:size], (-1, layer.units)), 1)
    output += weights[size:] if layer.use_bias else 0
    return layer.activation(output) if layer.activation else output
