"""What tfal uses on your own data unless told otherwise. docs/label-efficiency.md shows how it was chosen."""

from collections.abc import Sequence
from typing import Any

import tfal
from tfal._checks import checked_task


def model(task: str = "regression", seed: int = 0, *, classes: int | Sequence[Any] | None = None) -> Any:
    """A new, untrained model. Classification needs ``classes``: their number or their names."""
    if checked_task(task) == "regression":
        return tfal.models.DropoutNet(seed=seed, learning_rate=3e-3, decay=True, steps=4000)
    if classes is None:
        raise ValueError("a classifier needs classes: their number or their names")
    return tfal.models.DropoutClassifier(classes, seed=seed)


def sampler(task: str = "regression") -> str:
    """The name of the default sampler."""
    return "lcmd" if checked_task(task) == "regression" else "balance"
