"""Standardisation that a model owns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

SETTLED_ROWS = 50
"""Weights only carry over while the scaling stands still, so it settles once it rests on this many rows."""
_FAR_OFF = 5


@dataclass(frozen=True)
class Scaling:
    """The shift and scale of each column, and the number of rows they were estimated from."""

    shift: Array
    scale: Array
    rows: int

    @classmethod
    def identity(cls, columns: int) -> "Scaling":
        return cls(np.zeros(columns), np.ones(columns), SETTLED_ROWS)

    @classmethod
    def of(cls, values: Array) -> "Scaling":
        """Mean and standard deviation; a constant column is scaled by its size, so units still cancel."""
        shift, spread = values.mean(axis=0), values.std(axis=0)
        constant = np.ptp(values, axis=0) == 0
        scale = np.where(constant, np.where(shift == 0, 1.0, np.abs(shift)), spread)
        return cls(shift, scale, 0 if constant.all() else len(values))

    def apply(self, values: Array) -> NDArray[np.float32]:
        return ((values - self.shift) / self.scale).astype(np.float32)


def refined(scaling: Scaling | None, values: Array) -> Scaling:
    """``scaling``, or a new estimate where it is missing, rests on a few rows, or is far off.

    It is far off after a mistyped label has been corrected, or when a constant column has begun to vary.
    """
    estimate = Scaling.of(values)
    if scaling is None or scaling.rows < min(SETTLED_ROWS, len(values)):
        return estimate
    ratio = (estimate.scale / scaling.scale)[np.ptp(values, axis=0) > 0]
    far_off = np.any((ratio > _FAR_OFF) | (ratio < 1 / _FAR_OFF))
    return estimate if far_off and len(values) >= scaling.rows else scaling


def spread_of(y: ArrayLike) -> float | Array:
    """A target's scale: one number, or one for each output."""
    labels = np.asarray(y, float)
    scale = Scaling.of(labels.reshape(len(labels), -1)).scale
    return scale if labels.ndim > 1 else float(scale[0])
