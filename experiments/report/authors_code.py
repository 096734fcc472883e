"""tfal beside the author's code, whose stored numbers come from the same rows, initial labels and settings."""

from collections.abc import Iterator

from tfal import plots
from tfal._internal.files import bundled
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.experiments.report.section_6_4 import BAND, UNIT
from tfal.reproduce.claims import Claim, above, between, by_seed, where

PARTS = {"training_seconds": "Training", "selection_seconds": "GPA's selection"}


def both(table: DataFrame) -> dict[str, DataFrame]:
    import pandas as pd

    return {"The author's code": pd.read_csv(bundled("results") / "authors-code.csv"), "tfal": table}


def show(table: DataFrame) -> Figure:
    sheet, (*errors, times) = plots.figure(1, 3, panel=(3.8, 3.8))
    errors[1].sharey(errors[0])
    for i, (ax, (name, rows)) in enumerate(zip(errors, both(table).items(), strict=True)):
        plots.curves(ax, rows, "labels", "rmse")
        ax.set(title=name, xlabel="Labels", ylabel=f"Validation RMSE {UNIT}", xticks=rows["labels"].unique())
        seconds = [total(rows, column) for column in PARTS]
        means, spreads = [each.mean() for each in seconds], [each.std() for each in seconds]
        bars = times.bar([i * 0.4 - 0.2, i * 0.4 + 0.8], means, 0.38, yerr=spreads, color=("#444444", "#bbbbbb")[i])
        bars.set_label(name)
        times.bar_label(bars, fmt="%.3g")
    times.set(yscale="log", ylabel="CPU time of a whole run (s)")
    times.set_xticks([0, 1], list(PARTS.values()))
    times.margins(y=0.35)
    plots.plain_logarithmic(times.yaxis)
    times.legend(frameon=False, fontsize=9, ncols=2, loc="upper center")
    return sheet


def total(rows: DataFrame, column: str) -> Series:
    return where(rows, sampler="gpa").groupby("seed")[column].sum()


def claims(table: DataFrame) -> Iterator[Claim]:
    theirs, ours = both(table).values()
    for sampler in ("gpa", "random"):
        last = [by_seed(rows, "rmse", sampler=sampler, labels=table["labels"].max()) for rows in (ours, theirs)]
        text = f"With {sampler}, tfal ends at the RMSE of the author's code (difference)"
        yield between(text, "none", (last[0] - last[1]).dropna(), -BAND, BAND)
    for column, part in PARTS.items():
        ratios = (total(theirs, column) / total(ours, column)).dropna()
        yield above(f"{part} is faster in tfal (ratio of CPU times)", ratios, 1, "none")
