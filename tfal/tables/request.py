"""How to read a table: the options that the commands and a campaign share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, get_args

from tfal._internal.messages import several
from tfal.tables.formats import MAX_ROWS

DECIMAL_MARKS = {"point": ".", "comma": ","}
Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class Request:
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

    @classmethod
    def of(cls, targets: str | Sequence[str], **options: Any) -> Self:
        """From the keywords of a campaign in Python, where one name may stand for a list."""
        lists, others = ("ignore", "categorical", "numeric", "unmeasured", "keep"), ("identifier", "task", "decimal")
        if unknown := [name for name in options if name not in lists + others]:
            raise TypeError(f"Campaign has no argument {unknown[0]!r}")
        for name, choices in (("task", get_args(Task)), ("decimal", tuple(DECIMAL_MARKS))):
            if options.get(name) not in (None, *choices):
                raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {options[name]!r}")
        options |= {name: list(map(str, several(options.get(name, ())))) for name in lists}
        options["decimal"] = DECIMAL_MARKS.get(options.get("decimal", ""))
        if not (names := list(map(str, several(targets)))):
            raise ValueError("name at least one target")
        return cls(names, **options)

    @cached_property
    def kept_labels(self) -> set[str]:
        """``kept_rows`` as text, together with any other index of a DataFrame that was named."""
        return {*self.keep, *map(str, self.kept_rows)}

    @cached_property
    def kept_rows(self) -> set[int]:
        """The rows that are data, whatever they look like."""
        return {row for rule in self.keep for span in row_ranges(rule) for row in span[:MAX_ROWS]}


def row_ranges(rule: str) -> list[range]:
    """The rows that ``7``, ``10-12`` or ``7,10-12`` names. Any other text names none."""
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", rule):
        return []
    return [range(int(first), int(last or first) + 1) for first, last in re.findall(r"(\d+)(?:-(\d+))?", rule)]
