"""Deterministic networks whose draws are dropout masks (Gal and Ghahramani, 2016)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfal._checks import positive, whole_number
from tfal.models.base import NetworkModel
from tfal.models.networks import DropoutNetwork, Network, SoftmaxNetwork
from tfal.models.scaling import Array


def _checked_rate(rate: float) -> float:
    if positive("rate", rate) >= 1:
        raise ValueError(f"rate must lie between 0 and 1, not {rate!r}")
    return float(rate)


class DropoutNet(NetworkModel):
    """The thesis's DET: a network trained on the squared error, with dropout after each hidden layer.

    Training drops units row by row as usual. A draw keeps one mask for all rows.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (100, 100),
        *,
        seed: int = 0,
        learning_rate: float = 1e-3,
        decay: bool = False,
        steps: int = 4000,
        rate: float = 0.1,
        standardise: bool = True,
    ) -> None:
        super().__init__(hidden, seed, learning_rate, decay, steps, standardise, rate=_checked_rate(rate))

    def _network_options(self) -> tuple[type[Network], dict[str, Any]]:
        return DropoutNetwork, {"rate": self._config["rate"]}


class DropoutClassifier(NetworkModel):
    """A dense classifier with dropout. Predictions and draws have a last axis of class probabilities.

    Args:
        classes: the number of classes, for labels 0, 1, ..., or the list of their names. A class need not
            have a label yet.
    """

    task = "classification"

    def __init__(
        self,
        classes: int | Sequence[Any],
        hidden: Sequence[int] = (100, 100),
        *,
        seed: int = 0,
        learning_rate: float = 1e-3,
        decay: bool = False,
        steps: int = 4000,
        rate: float = 0.5,
        standardise: bool = True,
    ) -> None:
        names = np.asarray(classes).tolist()
        if not isinstance(names, list):
            names = list(range(whole_number("classes", classes, 2)))
        if len(names) < 2 or len(set(names)) < len(names):
            raise ValueError(f"classes must name at least two classes, each once, not {names}")
        super().__init__(
            hidden, seed, learning_rate, decay, steps, standardise, classes=names, rate=_checked_rate(rate)
        )

    def _network_options(self) -> tuple[type[Network], dict[str, Any]]:
        return SoftmaxNetwork, {"rate": self._config["rate"]}

    def _encode(self, y: Any) -> Array:
        names, labels = self._config["classes"], np.asarray(y).tolist()
        for row, label in enumerate(labels):
            if label not in names:
                raise ValueError(f"y has {label!r} in row {row}, which is none of the classes {names}")
        return np.eye(len(names))[[names.index(label) for label in labels]]
