"""The searches for the best conditions: their plots and tables, and our own targets."""

from collections.abc import Iterator

from tfal import plots
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, above, by_seed, where


def show_search(table: DataFrame) -> Figure:
    sheet, (left, right) = plots.figure(1, 2, panel=(5.2, 3.8))
    plots.curves(left, table, "labels", "best", legend=False)
    plots.curves(right, table, "labels", "top_found")
    left.set(xlabel="Experiments", ylabel="Best result so far (the table's unit)")
    right.set(xlabel="Experiments", ylabel="Rows found among the table's best 5%")
    return sheet


def final(table: DataFrame, column: str, sampler: str = "expected_improvement") -> Series:
    return by_seed(where(table, labels=table["labels"].max()), column, sampler=sampler)


def arylation_targets(table: DataFrame) -> Iterator[Claim]:
    yield above("Target: a mean best yield of 94 in the end", final(table, "best"), 94, "BayBE 90.7, chemists 93.7")


def barrel_targets(table: DataFrame) -> Iterator[Claim]:
    enough = (final(table, "top_found") >= 18).astype(float)
    yield above("Target: a median of 18 of the best 30 designs (share of campaigns with 18)", enough, 0.5, "18")


def show_searches(table: DataFrame) -> str:
    cells = [(column, sampler) for column in ("best", "top_found") for sampler in ("expected_improvement", "random")]
    lines = [
        [name, *(text.over_seeds(final(rows, *cell)) for cell in cells)]
        for name, rows in table.groupby("dataset", sort=False)
    ]
    return text.markdown(["data", "best result", "at random", "rows found among the best 5%", "at random"], lines)
