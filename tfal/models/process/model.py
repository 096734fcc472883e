"""Gaussian process regression (thesis chapter 3), with fitted hyperparameters and draws that are whole functions."""

from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.checks import draw_generator
from tfal.models.inputs.columns import Declared
from tfal.models.inputs.encoding import Encoding, titles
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

    def _train(self) -> None:
        data = self._data()
        if (count := len(data[0].y)) > MAX_SETTINGS:
            raise ValueError(
                f"x has {count:,} distinct rows, and an exact process takes {MAX_SETTINGS:,}: "
                "use tfal.defaults.model(), whose cost is linear"
            )
        self._state["parameters"] = np.array([self._prior().most_probable(output) for output in data])

    def _mean(self, inputs: Array) -> Array:
        return self._shaped([process.mean(self.encoding.in_unit_cube(inputs)) for process in self._fitted])

    def _mean_and_variance(self, inputs: Array) -> tuple[Array, Array]:
        u = self.encoding.in_unit_cube(inputs)
        return self._mean(inputs), self._shaped([each.variance(u) + each.noise_variance for each in self._fitted])

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """``[n_draws, points]`` or ``[n_draws, points, outputs]``, without the noise.

        One seed gives the same functions on any ``x``.
        """
        (count, rng), u = draw_generator(n_draws, seed), self.encoding.in_unit_cube(self._inputs(x))
        drawn = [process.functions(count, rng)(u) for process in self._fitted]
        return self._shaped([values[0] + values[1:] for values in drawn])

    def noise_variance(self, x: Any) -> Array:
        """The variance of the observation noise, shaped as ``predict`` is. It is the same at every row."""
        return self._shaped([np.full(len(self._inputs(x)), process.noise_variance) for process in self._fitted])

    def _measure(self, x: Any, name: str) -> Encoding:
        encoding = super()._measure(x, name)
        _refuse_gaps(x, name)
        return encoding

    def _declared(self, x: Any, name: str) -> dict[str, Declared]:
        """Every column of numbers is used as it is."""
        return dict.fromkeys(titles(x, name), Declared()) | super()._declared(x, name)

    def _inputs(self, x: Any, name: str = "x") -> Array:
        inputs, names = super()._inputs(x, name), self.encoding.names
        if names and hasattr(x, "columns"):  # Columns that the model does not use may have gaps.
            x = x[[title for title in x.columns if str(title) in names]]
        _refuse_gaps(x, name)
        return inputs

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
