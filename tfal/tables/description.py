"""What a column holds, settled once. The model, the output, the report and a saved model all go by this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tfal._internal.messages import quoted
from tfal.tables.cells import clean, level_key
from tfal.tables.column import Column

Role = Literal["setting", "target", "identifier", "unused"]
Kind = Literal["numeric", "categorical"]


@dataclass(frozen=True)
class Description:
    """One column.

    Attributes:
        meaning: how the column was understood, in words.
        unit: of its numbers.
        span: in place of the unit, for a model whose file does not record that: the measured runs' range.
        form: how a cell shows a number, such as ``"{} °C"``.
        spellings: for each way in which a level is written, that level.
        declared: whether the user said what the column holds. Its numbers are then used as they are, and its
            spellings stay apart.
        constant: the one value that all rows have, if they do. Further rows need not have such a column.
    """

    name: str
    role: Role
    meaning: str = ""
    kind: Kind = "numeric"
    unit: str = ""
    span: tuple[float, float] | None = None
    form: str = "{}"
    spellings: Mapping[str, Any] = field(default_factory=dict)
    declared: bool = False
    constant: float | str | None = None

    @property
    def levels(self) -> list[Any]:
        return sorted(set(self.spellings.values()), key=lambda level: (str(level).casefold(), str(level)))

    def read(self, column: Column) -> np.ndarray:
        """Further cells of this column, as numbers with NaN for a gap, or as levels with None for a gap."""
        if self.kind == "numeric":
            return self._numbers(column)
        known = self._known(column)
        levels = {text: text or None for text in set(column.text)}
        cells = zip(column.written, column.text, strict=True)
        return np.array([known.get(written, levels[text]) for written, text in cells], object)

    def extended(self, column: Column) -> Self:
        """With the levels that further cells bring."""
        if self.kind == "numeric":
            return self
        new = column.filled & ~np.isin(column.written, list(self._known(column)))
        return replace(self, spellings={**self.spellings, **column.spellings(new, exact=self.declared)})

    def _known(self, column: Column) -> dict[str, Any]:
        """For each of these cells that spells a known level, that level."""
        exact = {clean(text): level for text, level in self.spellings.items()}
        alike = {} if self.declared else {level_key(text): level for text, level in exact.items()}
        return {text: alike[level_key(text)] for text in set(column.text) if text and level_key(text) in alike} | exact

    def _numbers(self, column: Column) -> np.ndarray:
        numbers = column.checked_numbers(np.ones(len(column.text), bool), "empty the cell")
        here = f"column {quoted(self.name)} is in {quoted(column.unit)} here"
        if column.unit and self.span:
            low, high = self.span
            sizes = np.abs(numbers[np.abs(numbers) > 0])
            least = 0 if low <= 0 <= high else min(abs(low), abs(high))
            if (sizes < least / 3).any() or (sizes > 3 * max(abs(low), abs(high))).any():
                raise ValueError(
                    f"{here}, far from the measured runs' {low:g} to {high:g}, and this model's file does not record "
                    "their unit. Save the model again, or give plain numbers in their unit"
                )
        elif column.unit not in ("", self.unit):
            known = f"in {quoted(self.unit)}" if self.unit else "without a unit"
            raise ValueError(f"{here}, but the measured runs have it {known}. Give it as they do")
        return numbers

    def spell(self, values: pd.Series, decimal: str = ".") -> list[str]:
        """The values as cells of this column."""
        if self.role not in ("setting", "target") or self.kind == "categorical":
            return ["" if pd.isna(value) else str(value).strip() for value in values]
        digits = ("" if math.isnan(value) else f"{value:.15g}".replace(".", decimal) for value in values)
        return [text and self.form.replace("{}", text) for text in digits]
