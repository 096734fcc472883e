"""How to read a table: the options that the commands share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from tfal.tables.formats import MAX_ROWS

Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class Request:
    table: Path | None  # None only with a space
    targets: Sequence[str]
    identifier: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    unmeasured: Sequence[str] = ()
    exclude: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    task: Task | None = None
    sheets: Sequence[str] = ()  # the table's, then the candidates'
    decimal: str | None = None
    encoding: str | None = None
    candidates: Path | None = None
    space: Path | None = None
    maximize: Sequence[str] = ()
    minimize: Sequence[str] = ()
    bounds: Sequence[str] = ()

    @cached_property
    def kept_rows(self) -> set[int]:
        """The rows that are data, whatever they look like."""
        return {row for rule in self.keep for span in row_ranges(rule) for row in span[:MAX_ROWS]}


def row_ranges(rule: str) -> list[range]:
    """The rows that ``7``, ``10-12`` or ``7,10-12`` names. Any other text names none."""
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", rule):
        return []
    return [range(int(first), int(last or first) + 1) for first, last in re.findall(r"(\d+)(?:-(\d+))?", rule)]
