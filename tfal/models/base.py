"""What the built-in models share: scaling, training, chunked evaluation and state."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tfal._checks import finite_array, layer_widths, positive, whole_number
from tfal._tensorflow import tf
from tfal.models.engine import Engine, Evaluation, Floats, Weights, engine_for
from tfal.models.networks import Architecture, Network, Tensors
from tfal.models.scaling import Array, Scaling, refined
from tfal.models.state import all_or_nothing

_CHUNK_NUMBERS = 2**20


def _mean(network: Network, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    return network(x)[None]


def _functions(network: Network, x: tf.Tensor, noise: Tensors) -> tf.Tensor:
    return network.functions(x, noise)


class NetworkModel:
    """A network on rows of numbers. Inputs and results are in the caller's units.

    Args:
        hidden: the widths of the hidden layers.
        decay: whether the learning rate falls linearly to zero within each ``fit``.
        steps: the length of a ``fit`` that is given no ``epochs``.
        standardise: whether to standardise inputs and target; turn it off for data that already is.
    """

    task: ClassVar[str] = "regression"

    def __init__(
        self,
        hidden: Sequence[int],
        seed: int,
        learning_rate: float,
        decay: bool,
        steps: int,
        standardise: bool,
        **options: Any,
    ) -> None:
        self._config: dict[str, Any] = {
            "hidden": layer_widths(hidden),
            "seed": whole_number("seed", seed, 0),
            "learning_rate": positive("learning_rate", learning_rate),
            "decay": bool(decay),
            "steps": whole_number("steps", steps, 1),
            "standardise": bool(standardise),
            **options,
        }
        self._inputs: Scaling | None = None
        self._targets: Scaling | None = None
        self._columns: list[str] = []
        self._weights: Weights = []
        self._vector_target = False
        self._fits = 0

    def _network_options(self) -> tuple[type[Network], dict[str, Any]]:
        raise NotImplementedError

    def adapt(self, x: Any) -> None:
        """Fix the inputs' scaling from ``x``, usually the whole pool. A trained model keeps its scaling."""
        rows = self._rows(x, "x_pool")
        if not self._weights:
            self._inputs, self._columns = self._scaling(None, rows), _column_names(x)

    def check_labels(self, y: Any) -> None:
        """Raise ValueError for labels that the model cannot train on."""
        self._encode(y)

    def fit(
        self,
        x: Any,
        y: Any,
        epochs: int | None = None,
        batch_size: int = 16,
        *,
        total_labels: int | None = None,
        callback: Callable[[int], None] | None = None,
        callback_every: int = 1,
    ) -> Self:
        """Continue training from the present weights, with a fresh Adam.

        Args:
            x: ``[points, features]``.
            y: ``[points]`` or ``[points, outputs]``.
            epochs: by default as many as make the model's ``steps``, whatever the number of labels.
            total_labels: the n that divides the KL term, where ``x`` is only a part of the labelled set.
            callback: called with the epochs done so far, every ``callback_every`` epochs and at the end.
                It may use the model, and does not change the result.

        If training fails or is interrupted, the model stays as it was before the call.
        """
        rows, labels = self._rows(x), self._encode(y)
        if len(rows) != len(labels) or not len(rows):
            raise ValueError(f"x has {len(rows)} rows and y has {len(labels)}; both need the same, at least one")
        batch_size = whole_number("batch_size", batch_size, 1)
        if epochs is None:
            epochs = math.ceil(self._config["steps"] / math.ceil(len(rows) / batch_size))
        epochs = whole_number("epochs", epochs, 0)
        every = whole_number("callback_every", callback_every, 1) if callback else max(epochs, 1)
        stops = [*range(every, epochs, every), epochs]
        total = len(rows) if total_labels is None else whole_number("total_labels", total_labels, len(rows))

        with all_or_nothing(self):
            targets = self._prepare(rows, labels)
            self._columns = self._columns or _column_names(x)
            inputs, _ = self._scalings()
            error_before = self._error(rows, targets)
            stages = self._engine().train(
                self._weights,
                inputs.apply(rows),
                targets,
                stages=np.diff([0, *stops]).tolist(),
                batch_size=batch_size,
                learning_rate=self._config["learning_rate"],
                decay=self._config["decay"],
                labels=total,
                seed=(self._config["seed"], 1, self._fits),
            )
            for done, weights in zip(stops, stages, strict=True):
                self._weights = weights
                self._refuse_divergence(self._error(rows, targets), error_before, done)
                if callback:
                    callback(done)
        self._fits += 1
        return self

    def predict(self, x: Any) -> Array:
        """The prediction at the mean weights and without dropout, ``[points]`` or ``[points, outputs]``."""
        return self._in_units(self._evaluate(x, _mean))[0]

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """Joint draws ``[n_draws, points]`` or ``[n_draws, points, outputs]``, without observation noise.

        One seed gives the same functions on any ``x``.
        """
        count, seed = whole_number("n_draws", n_draws, 1), whole_number("seed", seed, 0)
        return self._in_units(self._evaluate(x, _functions, self._engine().sample_functions(count, seed)))

    @property
    def target_scale(self) -> Any:
        """The standard deviation that the target was standardised with, one for each output."""
        scale = self._scalings()[1].scale
        return scale.copy() if self._vector_target else float(scale[0])

    @property
    def network(self) -> Network:
        """A copy of the Keras network, which works in standardised units."""
        network = self._architecture().build()
        network.set_weights(self._weights)
        return network

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(self._config)

    def get_state(self) -> dict[str, NDArray[Any]]:
        """Everything that training changes, the seed counter included, as arrays."""
        state = {f"weight_{i}": weight.copy() for i, weight in enumerate(self._weights)}
        for name, scaling in (("inputs", self._inputs), ("targets", self._targets)):
            if scaling:
                state |= {f"{name}_{part}": np.array(value) for part, value in vars(scaling).items()}
        return state | {
            "fits": np.array(self._fits),
            "vector_target": np.array(self._vector_target),
            "columns": np.array(self._columns, dtype=str),
        }

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` of a model with the same architecture returned."""
        with all_or_nothing(self):
            self._inputs, self._targets = (
                Scaling(state[f"{name}_shift"], state[f"{name}_scale"], int(state[f"{name}_rows"]))
                if f"{name}_rows" in state
                else None
                for name in ("inputs", "targets")
            )
            count = sum(name.startswith("weight_") for name in state)
            self._weights = [np.array(state[f"weight_{i}"]) for i in range(count)]
            self._fits, self._vector_target = int(state["fits"]), bool(state["vector_target"])
            self._columns = state["columns"].tolist()
            shapes = [weight.shape for weight in self._weights]
            if shapes and shapes != [tuple(variable.shape) for variable in self._engine().network.weights]:
                raise ValueError(f"the state belongs to another architecture: its weights have shapes {shapes}")

    def _encode(self, y: Any) -> Array:
        labels = finite_array("y", y)
        if labels.ndim > 2 or 0 in labels.shape[1:]:
            raise ValueError(f"y must have shape [points] or [points, outputs], not {list(labels.shape)}")
        return labels

    def _prepare(self, rows: Array, labels: Array) -> Floats:
        """Settle the scaling and, in the first fit, the weights; return the standardised targets."""
        columns = labels.reshape(len(labels), -1)
        if self._targets and columns.shape[1] != len(self._targets.scale):
            raise ValueError(f"y has {columns.shape[1]} outputs, but the model has {len(self._targets.scale)}")
        self._inputs = self._scaling(self._inputs, rows)
        self._targets = self._scaling(self._targets, columns, wanted=self.task == "regression")
        self._vector_target = labels.ndim == 2
        if not self._weights:
            self._weights = self._engine().initial_weights(np.random.default_rng((self._config["seed"], 0)))
        return self._targets.apply(columns)

    def _scaling(self, present: Scaling | None, values: Array, wanted: bool = True) -> Scaling:
        if wanted and self._config["standardise"]:
            return refined(present, values)
        return Scaling.identity(values.shape[1])

    def _error(self, rows: Array, targets: Floats) -> float:
        """Standardised RMSE on up to 2,000 training rows."""
        some = slice(None, None, math.ceil(len(rows) / 2000))
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.sqrt(np.mean((self._evaluate(rows[some], _mean)[0] - targets[some]) ** 2)))

    def _refuse_divergence(self, error: float, error_before: float, epochs: int) -> None:
        if not (error <= 20 * max(error_before, 1.0) and all(np.isfinite(w).all() for w in self._weights)):
            raise ValueError(
                f"training diverged within {epochs} epochs: the standardised training RMSE went from "
                f"{error_before:.3g} to {error:.3g}. Lower learning_rate (now {self._config['learning_rate']:g}) "
                "or look for extreme values. The model keeps its earlier weights"
            )

    def _scalings(self) -> tuple[Scaling, Scaling]:
        if self._inputs is None or self._targets is None:
            raise ValueError("the model has not been trained yet: call fit first")
        return self._inputs, self._targets

    def _architecture(self) -> Architecture:
        network, options = self._network_options()
        inputs, outputs = (len(scaling.scale) for scaling in self._scalings())
        return Architecture(network, inputs, outputs, self._config["hidden"], tuple(options.items()))

    def _engine(self) -> Engine:
        return engine_for(self._architecture())

    def _rows(self, x: Any, name: str = "x") -> Array:
        rows = finite_array(name, x)
        if rows.ndim != 2 or not rows.shape[1]:
            raise ValueError(
                f"{name} must have shape [points, features], not {list(rows.shape)}; for one feature use x[:, None]"
            )
        if self._inputs and rows.shape[1] != len(self._inputs.scale):
            raise ValueError(f"{name} has {rows.shape[1]} features, but the model has {len(self._inputs.scale)}")
        if self._columns and _column_names(x) not in ([], self._columns):
            raise ValueError(f"{name} has the columns {_column_names(x)}, but the model has {self._columns}")
        return rows

    def _evaluate(self, x: Any, evaluation: Evaluation, noise: Sequence[Floats] = ()) -> Array:
        """``[leading, points, outputs]`` in standardised units, a bounded chunk of rows at a time."""
        engine, rows, (inputs, _) = self._engine(), self._rows(x), self._scalings()
        width = max(*engine.network.widths, len(noise[0]) if noise else 1)
        chunk = max(1, _CHUNK_NUMBERS // width)
        with engine.evaluating(self._weights, evaluation, noise) as evaluate:
            first = evaluate(inputs.apply(rows[:chunk]))
            result = np.empty((len(first), len(rows), first.shape[2]))
            result[:, :chunk] = first
            for start in range(chunk, len(rows), chunk):
                result[:, start : start + chunk] = evaluate(inputs.apply(rows[start : start + chunk]))
        return result

    def _in_units(self, values: Array, *, shift: bool = True) -> Array:
        """Convert standardised ``[..., outputs]`` in place, and drop the last axis for a scalar target."""
        _, targets = self._scalings()
        values *= targets.scale
        if shift:
            values += targets.shift
        return values if self._vector_target else values[..., 0]


def _column_names(x: Any) -> list[str]:
    return [str(name) for name in getattr(x, "columns", ())]
