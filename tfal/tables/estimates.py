"""A model's predictions as the columns of an output table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfal.tables.goals import Bounds, limits

DEVIATIONS = 1.645
"""The prediction plus and minus this many standard deviations is a 90% interval."""


def column_names(targets: Sequence[str], classes: Sequence[str] | None, bounds: Sequence[Bounds]) -> list[str]:
    """A target with bounds also gets its interval, which then no longer follows from the standard deviation."""
    kinds = ("predicted", "std" if classes is None else "probability")
    return [
        f"{kind}_{name}"
        for name, ends in zip(targets, bounds, strict=True)
        for kind in (kinds if tuple(ends) == (None, None) else (*kinds, "lower", "upper"))
    ]


def interval(predicted: np.ndarray, std: np.ndarray, bounds: Sequence[Bounds]) -> np.ndarray:
    """The ends ``[2, rows, targets]`` of the 90% intervals."""
    return np.clip([predicted - DEVIATIONS * std, predicted + DEVIATIONS * std], *limits(bounds))


def estimates(
    model: Any, inputs: pd.DataFrame, targets: Sequence[str], classes: Sequence[str] | None, bounds: Sequence[Bounds]
) -> dict[str, np.ndarray]:
    """The columns that ``column_names`` names, for each row of the inputs."""
    if classes is None:
        predicted, std = (np.reshape(part, (len(inputs), -1)) for part in model.predict(inputs, return_std=True))
        lower, upper = interval(predicted, std, bounds)
        kinds = {"predicted": predicted, "std": std, "lower": lower, "upper": upper}
    else:
        probabilities = model.predict(inputs)
        likeliest = np.array(classes, dtype=object)[probabilities.argmax(axis=1)]
        kinds = {"predicted": likeliest[:, None], "probability": probabilities.max(axis=1, keepdims=True)}
    columns = {f"{kind}_{name}": values[:, i] for kind, values in kinds.items() for i, name in enumerate(targets)}
    return {name: columns[name] for name in column_names(targets, classes, bounds)}
