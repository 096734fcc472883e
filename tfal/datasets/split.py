"""A regression data set, split into a pool and a validation set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Split(NamedTuple):
    """Inputs ``[points, features]`` and targets ``[points]``."""

    x_train: Array
    y_train: Array
    x_validation: Array
    y_validation: Array

    def standardised(self) -> "Split":
        """Inputs and target in standard deviations of the training part, from its mean."""

        def scaled(values: Array, like: Array) -> Array:
            spread = like.std(axis=0)
            return (values - like.mean(axis=0)) / np.where(spread > 0, spread, 1.0)

        x, y, x_validation, y_validation = self
        return Split(scaled(x, x), scaled(y, y), scaled(x_validation, x), scaled(y_validation, y))
