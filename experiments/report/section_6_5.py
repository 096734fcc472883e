"""Figure 6.12 and our ablation of it: their plots, and what the thesis says."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tfal import plots
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.experiments.report.section_6_4 import round_ends
from tfal.reproduce.claims import Claim, above, by_seed, near, where

PUBLISHED = {"random": 1.91, "gpa": 1.63}
FINAL_ERRORS = {
    "mae": ("Final validation MAE of {} (kcal/mol)", PUBLISHED),
    "mse": ("Final validation MSE of {} (eV²)", {"random": 0.025, "gpa": 0.013}),
    "train_mse": ("Final training MSE of {} (eV²)", {"random": 0.002, "gpa": 0.005}),
}


def show(table: DataFrame) -> Figure:
    sheet, (upper, lower) = plots.figure(2, panel=(9.0, 3.9), sharex=True)
    checked = table.dropna(subset="mae")
    plots.curves(upper, checked, "epoch", "mae")
    linear = where(table, epoch=table["epoch"].max(), sampler=table["sampler"].iloc[0])["linear_mae"].mean()
    aside = f"For comparison, a linear fit on atom counts ends at {linear:.0f} kcal/mol."
    upper.text(0.99, 0.95, aside, transform=upper.transAxes, ha="right", va="top", fontsize=9)
    for sampler, mae in PUBLISHED.items():
        style: dict[str, Any] = {"color": plots.colour(sampler), "marker": "<", "linestyle": ""}
        upper.plot(1.015 * table["epoch"].max(), mae, label=f"Thesis, {plots.name(sampler)}: {mae}", **style)
    upper.set(yscale="log", ylabel="Validation MAE (kcal/mol)")
    upper.legend(frameon=False, fontsize=9, ncols=4, loc="upper center", bbox_to_anchor=(0.5, 1.12))
    plots.fine_logarithmic(upper.yaxis)
    errors = table.rename(columns={"mse": "validation", "train_mse": "training"}).melt(
        ["sampler", "seed", "epoch"], ["validation", "training"], "set", "error"
    )
    plots.curves(lower, errors.dropna(), "epoch", "error", variants={"set": "{}"})
    lower.legend(frameon=False, fontsize=9, ncols=2)
    lower.set(yscale="log", xlabel="Training epochs", ylabel="Mean squared error (eV²)")
    return sheet


def claims(table: DataFrame) -> Iterator[Claim]:
    def final(column: str, sampler: str) -> Series:
        return by_seed(table, column, sampler=sampler, epoch=table["epoch"].max())

    for column, (title, values) in FINAL_ERRORS.items():
        # The tolerance is half the gap between the two samplers, so that one's result cannot pass as the other's.
        tolerance = abs(values["random"] - values["gpa"]) / 2
        for sampler, value in values.items():
            yield near(title.format(sampler), value, final(column, sampler), tolerance)
    gain = {column: 100 * (1 - final(column, "gpa") / final(column, "random")) for column in ("mae", "mse")}
    yield above("GPA ends at a lower validation MAE than random (gain, %)", gain["mae"])
    yield near("GPA's gain in validation MAE is about 15%", 15, gain["mae"], 7.5)
    end = partial(by_seed, table[table["epoch"] > table["epoch"].max() - 100], "mae")
    steady = 100 * (1 - end(sampler="gpa") / end(sampler="random"))
    yield near("Over the last 100 epochs, GPA's gain in mean validation MAE is about 15%", 15, steady, 7.5)
    yield near("GPA's gain in validation MSE is 48%", 48, gain["mse"], 24)
    late = table[table["epoch"] > table["epoch"].max() * 800 / 1400]
    lead = by_seed(late, "mae", sampler="random") - by_seed(late, "mae", sampler="gpa")
    yield above("GPA leads after 800 of 1,400 epochs (mean lead in MAE over that part of the run, kcal/mol)", lead)
    random, gpa = (final("mse", sampler) / final("train_mse", sampler) for sampler in PUBLISHED)
    yield above("Random overfits more than GPA (ratio of their validation to training MSE)", random / gpa, 1, "4.8")
    starts = table[table["epoch"].isin(table.groupby("labels")["epoch"].min().iloc[1:])]
    peaks = by_seed(starts, "train_mse", sampler="gpa") / by_seed(starts, "train_mse", sampler="random")
    yield above("New labels raise the training error more under GPA (ratio in each round's first epoch)", peaks, 1)


def show_other_choices(table: DataFrame) -> Figure:
    sheet, axes = plots.figure(1, 2, panel=(5.0, 4.0))
    titles = {"mae": "Validation MAE (kcal/mol)", "mse": "Validation MSE (eV²)"}
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        plots.curves(ax, round_ends(table), "labels", column, legend=ax is axes[0])
        ax.set(yscale="log", xlabel="Labelled molecules", ylabel=title)
        plots.fine_logarithmic(ax.yaxis)
    return sheet


def other_choices_claims(table: DataFrame) -> Iterator[Claim]:
    last = where(table, epoch=table["epoch"].max())
    for sampler in table["sampler"][table["sampler"] != "random"].unique():
        for column in ("mae", "mse"):
            gain = 100 * (1 - by_seed(last, column, sampler=sampler) / by_seed(last, column, sampler="random"))
            yield above(f"{sampler} ends at a lower validation {column.upper()} than random (gain, %)", gain, 0, "none")
