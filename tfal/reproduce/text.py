"""Numbers and tables as text."""

import difflib
import math
from collections.abc import Iterable, Mapping, Sequence

from tfal._internal.hints import DataFrame, Series


def number(value: float) -> str:
    """Three digits, or the whole number from a thousand to a million. NaN is left blank."""
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.3g}"


def with_spread(mean: float, spread: float) -> str:
    spread = 0.0 if spread < 1e-12 * abs(mean) else spread  # Equal values leave a rounding error.
    return number(mean) + ("" if math.isnan(spread) else f" ± {number(float(f'{spread:.2g}'))}")


def over_seeds(values: Series) -> str:
    """A series' mean and standard deviation."""
    return with_spread(values.mean(), values.std())


def beside(values: Series, published: float | None) -> str:
    """A series' mean and standard deviation, and then the source's value in brackets, if it has one."""
    return over_seeds(values) + ("" if published is None else f" [{published:g}]")


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def markdown(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def grid(
    table: DataFrame, down: str, across: str, value: str, corner: str, published: Mapping[tuple[int, float], float]
) -> str:
    """A Markdown table of ``value`` over seeds, by two columns of a tidy table."""
    cells = table.groupby([down, across])[value].apply(lambda cell: beside(cell, published.get(cell.name))).unstack()
    return markdown([corner, *(f"{c:g}" for c in cells.columns)], ([f"{i:g}", *r] for i, r in cells.iterrows()))


def did_you_mean(name: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {near[0]}?" if near else ""
