"""Joint draws from your own Keras model."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import scipy.special
from numpy.typing import NDArray

from tfal._internal.checks import checked_task, finite_array, plain_classes, whole_number
from tfal._internal.rows import column_names, in_order, is_frame, is_sparse, row_count, take
from tfal._internal.tensorflow import tf
from tfal.models.adapters import keras_layers, keras_state
from tfal.models.padding import padded_chunks
from tfal.models.scaling import spread_of

_MEAN_DRAWS = 100
_PROBE_ROWS = 8
_ROUNDING = 1e-4
_REARRANGEMENTS = ("Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "StridedSlice", "ClipByValue")
_ELEMENTWISE_LOSSES = ("mse", "mae", "meansquarederror", "meanabsoluteerror", "huber", "logcosh")


class KerasModel:
    """Adapts a Keras 3 or tf-keras model, whose draws come from its dropout layers or TFP's variational layers.

    Keras draws a new mask for each row, and TFP new weights at each call. For the length of a draw these
    layers are given one mask or one set of weights for all rows. All others are held in inference mode, even if
    they are wired with ``training=True``, so batch normalisation uses its stored statistics. A model that still
    gives one row two different outputs is refused. A model without such layers has a single draw.

    Args:
        model: compiled, with one input and one output. It is trained in place, and does its own scaling.
            If it returns a TFP distribution, that distribution's mean is used.
        task: by default regression, but a model with a classifier's loss or output must be given its task.
            For ``"classification"`` the model returns probabilities, or logits if its loss has ``from_logits`` and it
            ends in neither a sigmoid nor a softmax. A single one is that of class 1.
        chunk: the rows in one forward pass.
    """

    def __init__(self, model: Any, task: str | None = None, *, chunk: int = 4096) -> None:
        if not hasattr(model, "_flatten_layers"):
            raise ValueError(f"expected a Keras model, not a {type(model).__name__}")
        self.model, self._chunk = model, whole_number("chunk", chunk, 1)
        self.task, self._task_given = checked_task("regression" if task is None else task), task is not None
        self.target_scale: Any = 1.0
        self._vector_target = task == "classification"
        self._output_shape: tuple[int, ...] | None = None
        self._first_fit = True
        self._gives_logits = False
        self._columns: list[str] = []
        self._has_random_layers = keras_layers.has_random_layers(model)
        for side in ("inputs", "outputs"):
            if (count := len(getattr(model, side, None) or ())) > 1:
                raise ValueError(_one_only(count, side))
        if "crossentropy" in self._loss() or "hinge" in self._loss():
            self._require_task("is compiled with a classifier's loss")

    @property
    def no_spread(self) -> str | None:
        """For a model with a single draw, why most samplers cannot use it, and what to do about it."""
        if self._has_random_layers:
            return None
        return (
            "this network has no randomness to draw from, and so no uncertainty (dropout inside a recurrent or "
            "attention layer does not count): add a Dropout layer or one of TFP's variational layers"
        )

    def adapt(self, x: Any) -> None:
        """Build the model, so that it can take a saved state, and check it on a few rows of ``x``."""
        self._columns = self._columns or column_names(x)
        rows = self._rows(take(x, np.linspace(0, row_count(x) - 1, _PROBE_ROWS).astype(np.intp)))
        twice = np.concatenate([rows, rows])
        with keras_layers.inference(self.model):
            try:
                self.model(tf.constant(twice), training=False)
            except (ValueError, TypeError, tf.errors.OpError) as error:
                shape = list(rows.shape[1:])
                raise ValueError(
                    f"the network cannot take the pool's rows, of shape {shape} and type {rows.dtype}, as its one "
                    f"input: {error}"
                ) from error
            with keras_layers.one_function(self.model, (0, 0)):
                self._gives_logits = _takes_logits(_loss_of(self.model)) and not self._squashes(tf.constant(twice))
            with keras_layers.one_function(self.model, (0, 0)) as used:
                first, second = np.split(self._output(tf.constant(twice)), 2)
            repeats = [second]
            # Copies of one row can shift the batch's mean too little to show that a layer mixes rows, so try three.
            for other in (0, _PROBE_ROWS // 2, -1):
                among_others = np.concatenate([rows, rows[[other] * _PROBE_ROWS]])
                with keras_layers.one_function(self.model, (0, 0)):
                    repeats.append(self._output(tf.constant(among_others))[:_PROBE_ROWS])
        # A missing input gives NaN, for which the comparison is false: the samplers name that row.
        if (np.abs(np.array(repeats) - first) > _ROUNDING * np.abs(np.nan_to_num(first)).max()).any():
            raise ValueError(
                "the network gives one row different outputs within a draw, so its draws would not be functions: "
                "a custom or Lambda layer is random, or mixes rows, outside training. Use Keras's own Dropout and "
                "BatchNormalization layers, or let yours obey its `training` argument"
            )
        self._check_outputs(first)
        self._has_random_layers, self._output_shape = bool(used), first.shape[1:]

    def check_labels(self, y: Any) -> None:
        """Raise ValueError for labels that do not suit the network's output and loss."""
        loss, outputs = self._loss(), int(np.prod(self._output_shape or ()))
        if self.task == "regression":
            width = int(np.prod(finite_array("y", y).shape[1:]))
            if self._output_shape and loss in _ELEMENTWISE_LOSSES and width != outputs:
                raise ValueError(f"each label has {width} number(s), but the network has {outputs} output(s)")
            return
        if np.asarray(y).dtype.kind in "US":
            raise ValueError("a Keras classifier's labels are numbers: number the classes 0, 1, ...")
        labels = finite_array("y", y)
        classes, one_hot = plain_classes("y", labels), labels.shape[1:] not in ((), (1,))
        if one_hot and loss.startswith("sparse"):
            raise ValueError("the labels are one-hot, but the network's loss takes class numbers: tell y.argmax(1)")
        if self._output_shape is None:
            return
        if one_hot and labels.shape[1] != outputs:
            raise ValueError(f"the one-hot labels have {labels.shape[1]} columns, but the network has {outputs}")
        if (wrong := classes[(classes < 0) | (classes > max(outputs - 1, 1))]).size:
            raise ValueError(f"y has the class {wrong[0]:g}, but the network's are 0 to {max(outputs - 1, 1)}")
        if not one_hot and outputs > 1 and loss.startswith(("categorical", "binary")):
            raise ValueError(f"the network's loss takes one-hot labels: tell np.eye({outputs})[y]")

    def fit(self, x: Any, y: Any, **options: Any) -> None:
        """The model's own ``fit``; by default quiet, for 100 epochs."""
        if getattr(self.model, "optimizer", None) is None:
            raise ValueError("the network is not compiled: call its compile(optimizer, loss) first")
        self.check_labels(y)
        rows = self._rows(x)
        inputs = tf.constant(rows) if rows.dtype.kind in "OSU" else rows  # Keras 3 takes no array of text.
        self.model.fit(inputs, np.asarray(y), **({"epochs": 100, "verbose": 0} | options))
        if self.task == "regression":
            self.target_scale, self._vector_target = spread_of(y), np.ndim(y) > 1
        # Check the network again: initial weights, such as an output layer of zeros, can hide a random layer.
        if self._first_fit:
            self.adapt(x)
            self._first_fit = False

    def predict(self, x: Any) -> NDArray[np.float64]:
        """The mean of 100 draws: ``[points]``, ``[points, outputs]`` or ``[points, classes]``."""
        return np.concatenate([draws.mean(axis=0) for draws in self._by_chunk(x, _MEAN_DRAWS, 0)])

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> NDArray[np.float64]:
        """Joint draws ``[n_draws, points, ...]``, or ``[1, points, ...]`` from a model without random layers."""
        count, seed = whole_number("n_draws", n_draws, 1), whole_number("seed", seed, 0)
        return np.concatenate(list(self._by_chunk(x, count, seed)), axis=1)

    def get_state(self) -> dict[str, NDArray[Any]]:
        """Weights, bins and vocabularies. The optimiser's state and Keras's shuffling are not part of it."""
        return keras_state.state_of(self.model) | {
            "target_scale": np.array(self.target_scale),
            "vector_target": np.array(self._vector_target),
        }

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` of a model with the same layers returned."""
        keras_state.restore(self.model, state)
        self.target_scale, self._vector_target = state["target_scale"], bool(state["vector_target"])

    def _rows(self, x: Any) -> NDArray[Any]:
        """Rows as one array. A DataFrame that has names of the pool's columns is put in their order."""
        if is_frame(x) and set(column_names(x)) & set(self._columns):
            x = in_order("x", x, self._columns, "the network takes")
        return _dense(x)

    def _loss(self) -> str:
        """The name of the model's loss in lower case and without underscores, however it was given."""
        loss = _loss_of(self.model)
        name = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
        return name.lower().replace("_", "")

    def _require_task(self, reason: str) -> None:
        """Refuse a network that looks like a classifier, unless the caller has named its task."""
        if not self._task_given:
            raise ValueError(
                f"the network {reason}: pass task='classification', or task='regression' if its outputs are quantities"
            )

    def _check_outputs(self, outputs: NDArray[np.float64]) -> None:
        outputs = outputs[np.isfinite(outputs.reshape(len(outputs), -1)).all(axis=1)]
        several = outputs.ndim == 2 and outputs.shape[1] > 1
        bounded = bool(((outputs >= 0) & (outputs <= 1)).all())
        if self.task == "regression":
            if several and bounded and len(outputs) and np.allclose(outputs.sum(axis=1), 1, atol=_ROUNDING):
                self._require_task("gives class probabilities, which sum to one")
        elif outputs.ndim > 2 or not bounded or (several and not np.allclose(outputs.sum(axis=1), 1, atol=1e-2)):
            raise ValueError(
                "the network's outputs are not the probabilities of one class for each row (tfal takes no "
                "multi-label targets): end it with a softmax, or with one sigmoid for two classes"
            )

    def _by_chunk(self, x: Any, count: int, seed: int) -> Iterator[NDArray[np.float64]]:
        if not row_count(x):
            raise ValueError("x has no rows")
        if self._output_shape is None:
            self.adapt(x)
        rows = x if is_sparse(x) else self._rows(x)
        for positions, real in padded_chunks(np.arange(row_count(x)), self._chunk):
            chunk, outputs = tf.constant(_dense(take(rows, positions))), []
            with keras_layers.inference(self.model):
                for draw in range(count if self._has_random_layers else 1):
                    with keras_layers.one_function(self.model, (seed, draw)):
                        outputs.append(self._output(chunk)[:real])
            draws = np.array(outputs)
            if self.task == "classification" and draws.shape[2:] in ((), (1,)):
                yield np.stack([1 - draws, draws], axis=2).reshape(*draws.shape[:2], 2)
            else:
                yield draws[..., 0] if draws.shape[2:] == (1,) and not self._vector_target else draws

    def _output(self, x: tf.Tensor) -> NDArray[np.float64]:
        values = np.asarray(self._call(x), float)
        if not self._gives_logits:
            return values
        separate = values[0].size == 1 or (self.task == "regression" and "binary" in self._loss())
        return scipy.special.expit(values) if separate else scipy.special.softmax(values, -1)

    def _call(self, x: tf.Tensor) -> tf.Tensor:
        output = self.model(x, training=False)
        if isinstance(output, list | tuple | dict):
            if len(parts := tf.nest.flatten(output)) > 1:
                raise ValueError(_one_only(len(parts), "outputs"))
            output = parts[0]
        return output.mean() if hasattr(output, "log_prob") else output

    def _squashes(self, x: tf.Tensor) -> bool:
        """Whether the network ends in a softmax or a sigmoid. Keras then trains it alike, whatever ``from_logits``."""
        values = np.asarray(self._call(x), float).reshape(len(x), -1)
        values = values[np.isfinite(values).all(axis=1)]
        if ((values < 0) | (values > 1)).any():
            return False
        if values.shape[1] > 1 and np.allclose(values.sum(axis=1), 1, atol=1e-2):
            return True
        # Logits may lie between 0 and 1 by chance, so only the graph can tell.
        try:
            operation = tf.function(self._call).get_concrete_function(x).outputs[0].op
        except (TypeError, AttributeError, NotImplementedError):  # The network runs only eagerly.
            return hasattr(self._call(x), "_keras_logits")
        while operation.type in _REARRANGEMENTS:
            operation = operation.inputs[0].op
        return operation.type in ("Sigmoid", "Softmax")


def _loss_of(model: Any) -> Any:
    """The loss of the one output, which may have been given in a list or a dict. None before ``compile``."""
    return next(iter(tf.nest.flatten(getattr(model, "loss", None))), None)


def _takes_logits(loss: object) -> bool:
    if isinstance(loss, functools.partial):
        return bool(loss.keywords.get("from_logits"))
    return bool(hasattr(loss, "get_config") and loss.get_config().get("from_logits"))


def _one_only(count: int, side: str) -> str:
    if side == "inputs":
        remedy = "join their columns in one input, and slice it inside the network"
    else:
        remedy = "join them with a Concatenate layer"
    return f"the network has {count} {side}, and KerasModel takes one: {remedy}"


def _dense(x: Any) -> NDArray[Any]:
    """Rows as one array. A DataFrame of numbers and flags becomes numbers."""
    if is_sparse(x):
        return x.toarray()
    try:
        rows = np.asarray(x)
        if rows.dtype == object and not all(isinstance(cell, str | bytes) for cell in rows.flat):
            return rows.astype(float)
    except (ValueError, TypeError) as error:
        raise ValueError(f"a Keras network takes one array of numbers or of text, with equal rows: {error}") from None
    return rows
