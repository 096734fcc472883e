"""Figures 6.8 to 6.11: their plots, and what the thesis says of them."""

import itertools
from collections.abc import Iterator

from tfal import plots
from tfal._internal.hints import Axes, DataFrame, Figure, Series
from tfal.reproduce.claims import Claim, above, below, between, by_seed, near, where

UNIT = "(target standard deviations)"
BAND = 0.03
"""How far from 0.6 an RMSE may lie and still count as the thesis's "about 0.6"."""
EARLY = (1, 2, 3)
"""The rounds that we take for the thesis's "first active learning iterations"."""
MODEL_COLOURS = ("#332288", "#44AA99", "#CC6677")
VARIANT_COLOURS = ("#EE7733", "#882255")


def round_ends(table: DataFrame) -> DataFrame:
    """The rows taken at the end of each training, with the number of the round."""
    ends = table[table["epoch"] == table.groupby("labels")["epoch"].transform("max")]
    return ends.assign(round=ends["labels"].rank(method="dense") - 1)


def series(table: DataFrame) -> Iterator[tuple[str, str, DataFrame]]:
    """The label, colour and rows of each line. A sampler has its own colour, and its variants have others."""
    formats = {"model": "{}", "fine_tune_epochs": "{:.0f} fine-tuning epochs", "draws": "{} draws"}
    for sampler, rows in table.groupby("sampler", sort=False):
        varied = [name for name in formats if rows[name].nunique() > 1]
        colours = itertools.cycle(MODEL_COLOURS if "model" in varied else (plots.colour(sampler), *VARIANT_COLOURS))
        if sampler not in ("random", "gpa"):  # A user has added it, and GPA's variants have taken those colours.
            colours = itertools.cycle(plots.shades(sampler))
        for (_, *values), variant in rows.groupby(["sampler", *varied], sort=False):
            details = (formats[name].format(value) for name, value in zip(varied, values, strict=True))
            yield ", ".join([plots.name(sampler), *details]), next(colours), variant


def draw_means(ax: Axes, table: DataFrame, x: str, y: str) -> None:
    """Each line's mean over the seeds, in a band of one standard error."""
    for label, colour, rows in series(table):
        seeds = rows.groupby(x)[y]
        mean, error = seeds.mean(), seeds.sem()
        ax.plot(mean.index, mean, color=colour, linewidth=1.8, label=label)
        ax.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)


def draw_rmse(ax: Axes, table: DataFrame, title: str) -> None:
    draw_means(ax, table, "epoch", "rmse")
    ax.set(title=title, xlabel="Training epochs", ylabel=f"Validation RMSE\n{UNIT}")
    wide = table["rmse"].max() > 1.5 * table["rmse"].min()
    if wide:
        ax.set_yscale("log")
        plots.fine_logarithmic(ax.yaxis)
    ax.legend(fontsize=9, loc="upper right" if wide else "upper left", framealpha=0.9, ncols=1 if wide else 3)


def draw_differences(ax: Axes, table: DataFrame) -> None:
    """Each sampler's RMSE less random selection's in the same seed, which removes the seeds' own spread."""
    ends, keys = round_ends(table), ["seed", "model", "labels"]
    random = where(ends, sampler="random").set_index(keys)["rmse"]
    others = ends[ends["sampler"] != "random"].join(random.rename("random"), on=keys)
    draw_means(ax, others.assign(difference=others["rmse"] - others["random"]), "labels", "difference")
    ax.axhline(0, color=plots.colour("random"), linewidth=1.8)
    ax.set(title="Our addition: paired by seed", xlabel="Labels", ylabel=f"RMSE less random selection's\n{UNIT}")


def show(table: DataFrame, random_apart: bool) -> Figure:
    """The thesis's figure, with our additions below it. ``random_apart`` says that random selection is one of those."""
    curves, random = table.dropna(subset="sampler"), where(table, sampler="random")
    compared = 0 < len(random) < len(curves)
    heights = [3, 2, 2] if compared else [3, 2]
    sheet, (main, *additions) = plots.figure(len(heights), panel=(9.0, 3.2), height_ratios=heights)
    drawn = curves.drop(random.index) if compared and random_apart else curves
    simple_predictors = table.groupby("predictor") if "predictor" in table else ()
    for (name, rows), dashes in zip(simple_predictors, ("--", ":"), strict=False):
        main.axhline(rows["rmse"].mean(), color="black", linestyle=dashes, linewidth=1, label=f"Our addition: {name}")
    draw_rmse(main, drawn, "")
    if compared and random_apart:
        draw_rmse(additions[0], random, "Our addition: random selection")
    elif compared:
        draw_differences(additions[0], curves)
    draw_means(additions[-1], round_ends(drawn), "labels", "median_error")
    additions[-1].set(
        title="Our addition: the error on a typical row", xlabel="Labels", ylabel=f"Median absolute error\n{UNIT}"
    )
    return sheet


def rmse(table: DataFrame, sampler: str, rounds: tuple[int, ...] = (), **arm: object) -> Series:
    """Each seed's validation RMSE at the end of these rounds, averaged; by default, of the last round."""
    ends = round_ends(table)
    return by_seed(ends[ends["round"].isin(rounds or [ends["round"].max()])], "rmse", sampler=sampler, **arm)


def housing_claims(table: DataFrame, draws: str = "joint") -> Iterator[Claim]:
    table = table[(table["sampler"] != "gpa") | (table["draws"] == draws)]
    gpa = rmse(table, "gpa")
    yield near("GPA reaches a validation RMSE of about 0.6", 0.6, gpa, BAND)
    for other in ("random", "variance", "infogain"):
        if other in set(table["sampler"]):
            yield above(f"Final RMSE of {other} exceeds GPA's (difference)", rmse(table, other) - gpa)
            yield above(f"{other} does not reach about 0.6 (final RMSE)", rmse(table, other), 0.6 + BAND)
    for sampler in table["sampler"].unique():
        drop = 1 - rmse(table, sampler, (1,)) / rmse(table, sampler, (0,))
        if sampler == "random":
            yield below("RMSE does not drop significantly in round 1 for random (relative drop)", drop, 0.1)
        else:
            yield above(f"RMSE drops significantly in round 1 for {sampler} (relative drop)", drop, 0.1)
    yield from variance_claims(table)


def variance_claims(table: DataFrame) -> Iterator[Claim]:
    rise = rmse(table, "variance") - rmse(table, "variance", (2,))
    yield above("The variance sampler's RMSE rises after round 2 (final less round 2)", rise)


def ablation_claims(table: DataFrame) -> Iterator[Claim]:
    yield from (claim for claim in housing_claims(table, "independent") if "GPA" in claim.text.upper())
    gap = rmse(table, "gpa", draws="independent") - rmse(table, "gpa", draws="joint")
    yield above("Joint draws give a lower final RMSE than independent ones (difference)", gap, published="implied")


def airline_claims(table: DataFrame) -> Iterator[Claim]:
    fall = rmse(table, "gpa", (0,)) - rmse(table, "gpa")
    yield above("GPA reduces the error (first less final RMSE)", fall)
    for sampler in ("gpa", "variance"):
        lead = rmse(table, "random", EARLY) - rmse(table, sampler, EARLY)
        yield above(f"{sampler} reduces the error faster than random at first (lead in rounds 1 to 3)", lead)
    for sampler in table["sampler"][table["sampler"] != "random"].dropna().unique():
        ratio = rmse(table, sampler) / rmse(table, "random")
        yield between(f"Final RMSE of {sampler} is indistinguishable from random's (ratio)", "1", ratio, 0.95, 1.05)


def fine_tuning_claims(table: DataFrame) -> Iterator[Claim]:
    gpa = where(table, sampler="gpa")
    tuned, plain = gpa[gpa["fine_tune_epochs"] > 0], where(gpa, fine_tune_epochs=0)
    yield below("Fine-tuning does not improve the final RMSE (gain)", rmse(plain, "gpa") - rmse(tuned, "gpa"), 0.01)
    ends = round_ends(table)["epoch"].unique()
    peaks = [end + epochs for end in ends for epochs in tuned["fine_tune_epochs"].unique()]
    rise = by_seed(tuned[tuned["epoch"].isin(peaks)], "rmse") - by_seed(plain[plain["epoch"].isin(peaks)], "rmse")
    yield above("Training on the new rows alone raises the validation RMSE (rise at its end)", rise)


def model_claims(table: DataFrame) -> Iterator[Claim]:
    for model in ("BNN", "NCP", "DET"):
        arm = where(table, model=model)
        yield above(f"{model}: RMSE falls under GPA (round 1 less final)", rmse(arm, "gpa", (1,)) - rmse(arm, "gpa"))
    first = where(table, model="DET", sampler="gpa", labels=table["labels"].min()).groupby("seed")["rmse"]
    yield above("DET overfits in its first training (last less best RMSE)", first.last() - first.min(), 0.02)
