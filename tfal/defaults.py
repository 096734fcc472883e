"""What tfal uses on your own data unless told otherwise. docs/defaults.md shows how it was chosen."""

from collections.abc import Sequence
from typing import Any

import tfal
from tfal._internal.checks import checked_task


def model(
    task: str = "regression", seed: int = 0, *, classes: int | Sequence[Any] | None = None, **options: Any
) -> Any:
    """A new, untrained ``Blend`` or ``BlendClassifier``, with any further ``options`` of that class.

    Classification needs ``classes``: their number or their names.
    """
    if checked_task(task) == "regression":
        return tfal.models.Blend(seed, **options)
    if classes is None:
        raise ValueError("a classifier needs classes: their number or their names")
    return tfal.models.BlendClassifier(classes, seed, **options)


def sampler(task: str = "regression") -> str:
    """The name of the default sampler."""
    return "lcmd" if checked_task(task) == "regression" else "herding"
