"""Checks on arguments that the samplers, the models and the learner share."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfal._internal.rows import is_frame, is_sparse


def whole_number(name: str, value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    array = np.asarray(value)
    number = float(array) if array.ndim == 0 and array.dtype.kind in "fiu" else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        kind = "zero or a positive number" if or_zero else "a positive number"
        raise ValueError(f"{name} must be {kind}, not {value!r}")
    return number


def share(name: str, value: Any) -> float:
    if positive(name, value, or_zero=True) > 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def generator(seed: Any) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, 0))


def draw_generator(n_draws: Any, seed: Any) -> tuple[int, np.random.Generator]:
    """The checked number of draws, and the generator of their seed."""
    return whole_number("n_draws", n_draws, 1), generator(seed)


def dropout_rate(rate: Any) -> float:
    if positive("rate", rate) >= 1:
        raise ValueError(f"rate must lie between 0 and 1, not {rate!r}")
    return float(rate)


def layer_widths(hidden: Any) -> tuple[int, ...]:
    if not isinstance(hidden, Sequence) or not hidden:
        raise ValueError(f"hidden must list at least one layer width, such as (100, 100), not {hidden!r}")
    return tuple(whole_number("a hidden layer's width", units, 1) for units in hidden)


def class_names(classes: Any) -> list[Any]:
    """The given names, or 0, 1, ... for a number of classes."""
    names = np.asarray(classes).tolist()
    if not isinstance(names, list):
        names = list(range(whole_number("classes", classes, 2)))
    if len(names) < 2 or len(set(names)) < len(names):
        raise ValueError(f"classes must name at least two classes, each once, not {names}")
    return names


def class_numbers(y: Any, names: Sequence[Any]) -> NDArray[np.intp]:
    """Each label's position among the classes."""
    labels = np.asarray(y).tolist()
    for row, label in enumerate(labels):
        if label not in names:
            raise ValueError(f"y has {label!r} in row {row}, which is none of the classes {names}")
    return np.array([names.index(label) for label in labels], np.intp)


def plain_classes(name: str, y: ArrayLike) -> NDArray[Any]:
    """One class for each row, from labels ``[rows]``, a column of them, or one-hot rows ``[rows, classes]``."""
    labels = np.asarray(y)
    if labels.ndim == 1 or labels.shape[1:] == (1,):
        return labels.ravel()
    if labels.ndim != 2 or labels.dtype.kind not in "biuf" or labels.min() < 0 or not np.allclose(labels.sum(1), 1):
        raise ValueError(several_labels(name, labels.shape))
    return labels.argmax(axis=1)


def several_labels(name: str, shape: Sequence[int]) -> str:
    """The message that refuses multi-label targets."""
    return (
        f"{name} has the shape {list(shape)}, but tfal needs one class for each row and takes no multi-label "
        "targets: use a learner for each column"
    )


def refuse_sparse(name: str, values: object) -> None:
    if is_sparse(values):
        raise ValueError(f"{name} is a sparse matrix, and this model takes dense rows: pass {name}.toarray()")


def check_feature_shape(name: str, shape: Sequence[int]) -> None:
    if len(shape) != 2 or not shape[1]:
        raise ValueError(
            f"{name} must have shape [points, features], not {list(shape)}; for one feature use x[:, None]"
        )


def finite_array(name: str, values: Any) -> NDArray[np.float64]:
    """``values`` as float64; an error names the first cell that is not a finite number."""
    refuse_sparse(name, values)
    columns = values.columns if is_frame(values) else None
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        others = [] if columns is None else [c for c, t in values.dtypes.items() if t.kind not in "biuf"]
        cause = f"column {others[0]!r} does not" if others else error
        raise ValueError(f"{name} must hold numbers only: {cause}") from None
    if array.ndim == 0:
        raise ValueError(f"{name} must have one row for each point, but is a single value")
    if not np.isfinite(array).all():
        cell = np.argwhere(~np.isfinite(array))[0]
        place = f"row {cell[0]}"
        if array.ndim == 2:
            place += f", column {cell[1] if columns is None else repr(columns[cell[1]])}"
        raise ValueError(f"{name} has a missing or infinite value ({array[tuple(cell)]}) in {place}")
    return array


def regression_labels(y: ArrayLike) -> NDArray[np.float64]:
    """Finite labels ``[points]`` or ``[points, outputs]``."""
    labels = finite_array("y", y)
    if labels.ndim > 2 or 0 in labels.shape[1:]:
        raise ValueError(f"y must have shape [points] or [points, outputs], not {list(labels.shape)}")
    return labels


def checked_task(task: str) -> str:
    if task not in ("regression", "classification"):
        raise ValueError(f"task must be 'regression' or 'classification', not {task!r}")
    return task
