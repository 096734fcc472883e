"""All that a Keras network has learnt, as arrays: its weights, and what ``adapt`` taught its preprocessing layers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal._internal.tensorflow import tf
from tfal.models.adapters.keras_layers import kinds_of

_RESTORED_BY_VALUE = {"Discretization", "IndexLookup", "TextVectorization"}


def state_of(model: Any) -> dict[str, NDArray[Any]]:
    state = {f"variable_{i}": np.array(variable.numpy()) for i, variable in enumerate(_variables(model))}
    for i, layer in enumerate(_layers(model, "Discretization")):
        state[f"bins_{i}"] = np.array(layer.bin_boundaries)
    for i, layer in enumerate(_layers(model, "IndexLookup")):
        state[f"vocabulary_{i}"] = np.array(layer.get_vocabulary())
        if layer.output_mode == "tf_idf":
            state[f"idf_{i}"] = np.array(layer.idf_weights)[: len(state[f"vocabulary_{i}"])]
    return state


def restore(model: Any, state: Mapping[str, NDArray[Any]]) -> None:
    """Give ``model`` the state of one with the same layers. It keeps any bins or vocabulary that the state lacks."""
    variables = _variables(model)
    values = [state[f"variable_{i}"] for i in range(sum(name.startswith("variable_") for name in state))]
    if len(values) != len(variables) or not all(
        tf.TensorShape(variable.shape).is_compatible_with(value.shape)
        for variable, value in zip(variables, values, strict=True)
    ):
        raise ValueError("the saved weights belong to a model with other layers")
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
    for layer in model._flatten_layers():
        # Normalization, for one, computes with constants that it copies from its weights in this method.
        if hasattr(layer, "finalize_state") and not kinds_of(layer) & _RESTORED_BY_VALUE:
            layer.finalize_state()
    for i, layer in enumerate(_layers(model, "Discretization")):
        if f"bins_{i}" in state:
            layer.bin_boundaries = state[f"bins_{i}"].tolist()
    for i, layer in enumerate(_layers(model, "IndexLookup")):
        if f"vocabulary_{i}" in state:
            layer.set_vocabulary(state[f"vocabulary_{i}"].tolist(), idf_weights=state.get(f"idf_{i}"))
    # Keras's traced functions hold the earlier constants.
    model.train_function = model.test_function = model.predict_function = None


def _layers(model: Any, kind: str) -> list[Any]:
    return [layer for layer in model._flatten_layers() if kind in kinds_of(layer)]


def _variables(model: Any) -> list[Any]:
    """The weights, less tf-keras's handles on vocabularies, and those of metrics, which it makes in the first fit."""
    of_metrics = {id(variable) for metric in model.metrics for variable in metric.variables}
    return [weight for weight in model.weights if hasattr(weight, "assign") and id(weight) not in of_metrics]
