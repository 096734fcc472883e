"""Makes a Keras model one fixed function for the length of a call, by replacing its layers' ``call``."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfal._internal.tensorflow import tf
from tfal.models.base import dropout_mask

_SELU_SATURATION = -1.7580993408473766


def kinds_of(layer: Any) -> set[str]:
    """The names of a layer's classes, which are the same in both Keras versions."""
    return {kind.__name__ for kind in type(layer).__mro__}


def has_random_layers(model: Any) -> bool:
    """Whether any layer is of a kind that ``one_function`` can draw from."""
    return any(map(_fixed_call, model._flatten_layers()))


@contextlib.contextmanager
def inference(model: Any) -> Iterator[None]:
    """Hold every layer in inference mode, even one that is wired with ``training=True``.

    A ``tf.function`` runs eagerly meanwhile: its trace would keep the first mask that it saw, for good.
    """
    with contextlib.ExitStack() as stack:
        stack.callback(tf.config.run_functions_eagerly, tf.config.functions_run_eagerly())
        tf.config.run_functions_eagerly(True)
        for layer in model._flatten_layers():
            if "training" in (signature := inspect.signature(layer.call)).parameters:
                stack.enter_context(_replaced(layer, _not_training(layer.call, signature)))
        yield


@contextlib.contextmanager
def one_function(model: Any, key: tuple[int, int]) -> Iterator[list[str]]:
    """Give each random layer the mask or the weights that ``key`` fixes, for all rows of one call of the model.

    Yields a list that receives the names of those layers as they run.
    """
    used: list[str] = []

    def run(layer: Any, call: Callable[..., Any], rng: np.random.Generator, inputs: Any, *_: Any, **__: Any) -> Any:
        used.append(layer.name)
        return call(layer, inputs, rng)

    random = [(layer, call) for layer in model._flatten_layers() if (call := _fixed_call(layer))]
    with contextlib.ExitStack() as stack:
        for place, (layer, call) in enumerate(random):
            fixed = functools.partial(run, layer, call, np.random.default_rng((*key, place)))
            stack.enter_context(_replaced(layer, fixed))
        yield used


def _not_training(call: Callable[..., Any], signature: inspect.Signature) -> Callable[..., Any]:
    @functools.wraps(call)
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        bound = signature.bind(*arguments, **keywords)
        bound.arguments["training"] = False
        return call(*bound.args, **bound.kwargs)

    return replacement


@contextlib.contextmanager
def _replaced(layer: Any, call: Callable[..., Any]) -> Iterator[None]:
    attributes = vars(layer)
    before, attributes["call"] = attributes.get("call"), call
    try:
        yield
    finally:
        if before is None:
            del attributes["call"]
        else:
            attributes["call"] = before


def _fixed_call(layer: Any) -> Callable[..., Any] | None:
    """The function that replaces a random layer's ``call`` during a draw, or None for any other layer."""
    kinds = kinds_of(layer)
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
    if layer.use_bias:
        output += weights[size:]
    return layer.activation(output) if layer.activation else output
