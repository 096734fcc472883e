"""Checks on arguments that the models and the learner share."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray


def whole_number(name: str, value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def positive(name: str, value: Any, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        kind = "zero or a positive number" if or_zero else "a positive number"
        raise ValueError(f"{name} must be {kind}, not {value!r}")
    return number


def finite_array(name: str, values: Any) -> NDArray[np.float64]:
    """``values`` as float64; an error names the first cell that is not a finite number."""
    columns = getattr(values, "columns", None)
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


def checked_task(task: str) -> str:
    if task not in ("regression", "classification"):
        raise ValueError(f"task must be 'regression' or 'classification', not {task!r}")
    return task
