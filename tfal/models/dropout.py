"""Deterministic networks whose draws are dropout masks (Gal and Ghahramani, 2016)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfal._checks import class_names, class_numbers, dropout_rate
from tfal.models.base import NetworkModel
from tfal.models.networks import DropoutNetwork, Network, SoftmaxNetwork
from tfal.models.scaling import Array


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
        super().__init__(hidden, seed, learning_rate, decay, steps, standardise, rate=dropout_rate(rate))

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
        names = class_names(classes)
        super().__init__(hidden, seed, learning_rate, decay, steps, standardise, classes=names, rate=dropout_rate(rate))

    def _network_options(self) -> tuple[type[Network], dict[str, Any]]:
        return SoftmaxNetwork, {"rate": self._config["rate"]}

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of the probabilities."""
        return list(self._config["classes"])

    def _encode(self, y: Any) -> Array:
        return np.eye(len(self.classes))[class_numbers(y, self.classes)]
