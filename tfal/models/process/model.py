"""Gaussian process regression (thesis chapter 3), with fitted hyperparameters and draws that are whole functions."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tfal._internal.checks import draw_generator
from tfal.models.inputs.encoding import Encoding
from tfal.models.process.posterior import Prior, Process, Settings
from tfal.models.scaling import Array
from tfal.models.table_model import TableModel

MAX_SETTINGS = 10_000


class GaussianProcess(TableModel[list[Process]]):
    """An exact Gaussian process in float64, with a Matérn 5/2 kernel that has a length scale for each column.

    Inputs are an array ``[points, features]`` or a DataFrame, whose text columns are categories. Labels are
    ``[points]`` or ``[points, outputs]``, and each output has a process of its own. Replicates cost nothing and
    inform the noise. The length scales, the amplitude and the noise have log-normal priors and are set to their most
    probable values, given up to 500 distinct rows. The cost grows as the cube of the distinct rows, of which there
    may be 10,000.

    Args:
        seed: chooses those 500 rows.
        warp: fit a monotone bend to each column of numbers, for a function that changes faster at one end.
        trend: add a linear kernel.
    """

    def __init__(self, seed: int = 0, *, warp: bool = False, trend: bool = False) -> None:
        super().__init__(seed, warp=bool(warp), trend=bool(trend))

    def fit(self, x: Any, y: ArrayLike) -> Self:
        """Train afresh on these rows. If that fails or is interrupted, the model stays as it was."""
        with self._all_or_nothing():
            self._store_rows(x, y)
            data = self._data()
            if (count := len(data[0].y)) > MAX_SETTINGS:
                raise ValueError(
                    f"x has {count:,} distinct rows, and an exact process takes {MAX_SETTINGS:,}: "
                    "use tfal.defaults.model(), whose cost is linear"
                )
            self._state["parameters"] = np.array([self._prior().most_probable(output) for output in data])
        return self

    def predict(self, x: Any, return_std: bool = False) -> Any:
        """The posterior mean, ``[points]`` or ``[points, outputs]``.

        With ``return_std``, also the standard deviation of a new measurement, which includes the noise.
        """
        processes, u = self._fitted, self._in_cube(x)
        mean = self._shaped([process.mean(u) for process in processes])
        if not return_std:
            return mean
        return mean, self._shaped([np.sqrt(process.variance(u) + process.noise_variance) for process in processes])

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """``[n_draws, points]`` or ``[n_draws, points, outputs]``, without the noise.

        One seed gives the same functions on any ``x``.
        """
        (count, rng), processes, u = draw_generator(n_draws, seed), self._fitted, self._in_cube(x)
        drawn = [process.functions(count, rng)(u) for process in processes]
        return self._shaped([values[0] + values[1:] for values in drawn])

    def noise_variance(self, x: Any) -> Array:
        """The variance of the observation noise, shaped as ``predict`` is. It is the same at every row."""
        return self._shaped([np.full(len(self._inputs(x)), process.noise_variance) for process in self._fitted])

    def _measure(self, x: Any, name: str) -> Encoding:
        encoding = Encoding.of(x, name, tame=False)
        _refuse_gaps(x, name)
        return encoding

    def _inputs(self, x: Any, name: str = "x") -> Array:
        inputs, names = super()._inputs(x, name), self.encoding.names
        if names and hasattr(x, "columns"):  # Columns that the model does not use may have gaps.
            x = x[[title for title in x.columns if str(title) in names]]
        _refuse_gaps(x, name)
        return inputs

    def _in_cube(self, x: Any) -> Array:
        return self.encoding.in_unit_cube(self._inputs(x))

    def _prior(self) -> Prior:
        return Prior(
            self.encoding.groups, self.encoding.numeric, warp=self._config["warp"], trend=self._config["trend"]
        )

    def _data(self) -> list[Settings]:
        distinct, setting = self._settings()
        return [Settings.of(self.encoding.in_unit_cube(distinct), y, setting) for y in self._label_columns()]

    def _rebuild(self) -> list[Process]:
        return [Process(self._prior(), *pair) for pair in zip(self._state["parameters"], self._data(), strict=True)]


def _refuse_gaps(x: Any, name: str) -> None:
    if (gaps := np.argwhere(np.asarray(pd.isna(x if hasattr(x, "iloc") else np.asarray(x))))).size:
        row, column = gaps[0]
        title = repr(x.columns[column]) if hasattr(x, "columns") else column
        raise ValueError(
            f"{name} has a missing value in row {row}, column {title}: fill it in, or use tfal.defaults.model(), "
            "which takes gaps"
        )
