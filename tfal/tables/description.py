"""What a column holds, settled once. The model, the output, the report and a saved model all go by this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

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
        unit: of its numbers; None for a model whose file does not record it.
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
    unit: str | None = ""
    form: str = "{}"
    spellings: Mapping[str, str] = field(default_factory=dict)
    declared: bool = False
    constant: float | str | None = None

    @property
    def levels(self) -> list[str]:
        return sorted(set(self.spellings.values()), key=lambda level: (level.casefold(), level))

    def read(self, column: Column) -> np.ndarray:
        """Further cells of this column, as numbers with NaN for a gap, or as levels with None for a gap."""
        if self.kind == "numeric":
            numbers = column.checked_numbers(np.ones(len(column.text), bool), "empty the cell")
            if column.unit and self.unit is None:
                raise ValueError(
                    f"column {quoted(self.name)} is in {quoted(column.unit)}, and this model's file does not record "
                    "its unit. Save the model again, or give plain numbers in the unit of the measured runs"
                )
            if column.unit not in ("", self.unit):
                known = f"in {quoted(self.unit)}" if self.unit else "without a unit"
                raise ValueError(
                    f"column {quoted(self.name)} is in {quoted(column.unit)} here, but the measured runs have it "
                    f"{known}. Give it as they do"
                )
            return numbers
        alike = {} if self.declared else {level_key(clean(text)): level for text, level in self.spellings.items()}
        levels = {
            written: self.spellings.get(written) or (text and alike.get(level_key(text), text)) or None
            for written, text in set(zip(column.written, column.text, strict=True))
        }
        return np.array([levels[written] for written in column.written], object)

    def spell(self, values: pd.Series, decimal: str = ".") -> list[str]:
        """The values as cells of this column."""
        if self.role not in ("setting", "target") or self.kind == "categorical":
            return ["" if pd.isna(value) else str(value).strip() for value in values]
        digits = ("" if math.isnan(value) else f"{value:.15g}".replace(".", decimal) for value in values)
        return [text and self.form.replace("{}", text) for text in digits]
