"""Which settings a model's predictions depend on, and how."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_ROWS, _CURVE_ROWS, _CURVE_POINTS, _LEVELS = 300, 100, 15, 15


@dataclass(frozen=True)
class Effects:
    """A model, and some rows that stand for all. Its outputs are the targets, or the classes' probabilities."""

    model: Any
    rows: pd.DataFrame

    @classmethod
    def of(cls, model: Any, inputs: pd.DataFrame, seed: int) -> "Effects":
        return cls(model, inputs.sample(min(len(inputs), _ROWS), random_state=seed))

    def importance(self) -> pd.DataFrame:
        """``[settings, outputs]``: the root of each setting's total effect, in the output's unit (Jansen, 1999).

        That is the root mean square change of the prediction, over √2, when the setting is taken from another row.
        """
        usual, other = self._predict(self.rows), np.roll(np.arange(len(self.rows)), 1)
        changes = {
            name: self._predict(self._with(self.rows, name, values.array[other])) - usual
            for name, values in self.rows.items()
        }
        return pd.DataFrame({name: np.sqrt(np.mean(change**2, axis=0) / 2) for name, change in changes.items()}).T

    def curve(self, name: str) -> pd.DataFrame:
        """``[values of the setting, outputs]``: the mean prediction if all rows had that value (Friedman, 2001)."""
        column, rows = self.rows[name], self.rows[:_CURVE_ROWS]
        if isinstance(column.dtype, pd.CategoricalDtype):
            values = column.value_counts().index[:_LEVELS].tolist()
        else:
            values = column.quantile(np.linspace(0, 1, _CURVE_POINTS), interpolation="nearest").unique().tolist()
        return pd.DataFrame([self._predict(self._with(rows, name, v)).mean(axis=0) for v in values], values)

    def _predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self.model.predict(rows).reshape(len(rows), -1)

    @staticmethod
    def _with(rows: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
        changed = rows.copy()
        changed[name] = values
        return changed
