"""Figures 6.8 to 6.11: their plots, and what the thesis says of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tfal import plots
from tfal.reproduce.claims import Claim, above, below, between, by_seed, near, where

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame, Series


def round_ends(table: DataFrame) -> DataFrame:
    """The rows taken at the end of each training, with the number of the round."""
    ends = table[table["epoch"] == table.groupby("labels")["epoch"].transform("max")]
    return ends.assign(round=ends["labels"].rank(method="dense") - 1)


def show(table: DataFrame) -> Figure:
    formats = {"fine_tune_epochs": "{} fine-tuning epochs", "draws": "{} draws"}
    variants = {name: form for name, form in formats.items() if table[name].nunique() > 1}
    models = list(table["model"].unique())
    sheet, axes = plots.figure(2, len(models), panel=(9.0 if len(models) == 1 else 4.6, 3.5), sharey="row")
    unit = "(target standard deviations)"
    for model, upper, lower in zip(models, axes, axes[len(models) :], strict=False):
        plots.curves(upper, where(table, model=model), "epoch", "rmse", variants=variants)
        plots.curves(
            lower, round_ends(where(table, model=model)), "labels", "median_error", variants=variants, legend=False
        )
        upper.set(xlabel="Training epochs", ylabel=f"Validation RMSE\n{unit}", title=model if len(models) > 1 else "")
        lower.set(xlabel="Labels", ylabel=f"Median absolute error\n{unit}")
        upper.legend(frameon=False, fontsize=9, loc="upper right")
    # A few far-out validation rows can make a young network's RMSE several times the rest.
    later = table[table["labels"] > table["labels"].min()]
    means = later.groupby(["model", "sampler", *variants, "epoch"])["rmse"].mean()
    low, high = table["rmse"].min(), means.quantile(0.97)
    axes[0].set_ylim(low - 0.05 * (high - low), high + 0.8 * (high - low))
    return sheet


def rmse(table: DataFrame, sampler: str, rounds: tuple[int, ...] = (10,), **arm: object) -> Series:
    """Each seed's validation RMSE at the end of these rounds, averaged."""
    ends = round_ends(table)
    return by_seed(ends[ends["round"].isin(rounds)], "rmse", sampler=sampler, **arm)


def housing_claims(table: DataFrame, draws: str = "joint") -> Iterator[Claim]:
    table = table[(table["sampler"] != "gpa") | (table["draws"] == draws)]
    gpa = rmse(table, "gpa")
    yield near("GPA reaches a validation RMSE of about 0.6", 0.6, gpa, 0.03)
    for other in ("random", "variance", "infogain"):
        if other in set(table["sampler"]):
            yield above(f"Final RMSE of {other} exceeds GPA's (difference)", rmse(table, other) - gpa)
    for sampler in table["sampler"].unique():
        drop = 1 - rmse(table, sampler, (1,)) / rmse(table, sampler, (0,))
        if sampler == "random":
            yield below("RMSE does not drop significantly in round 1 for random (relative drop)", drop, 0.1)
        else:
            yield above(f"RMSE drops significantly in round 1 for {sampler} (relative drop)", drop, 0.1)
    rise = rmse(table, "variance") - rmse(table, "variance", (2,))
    yield above("The variance sampler's RMSE rises after round 2 (final less round 2)", rise)


def ablation_claims(table: DataFrame) -> Iterator[Claim]:
    yield from (claim for claim in housing_claims(table, "independent") if "GPA" in claim.text.upper())
    gap = rmse(table, "gpa", draws="independent") - rmse(table, "gpa", draws="joint")
    yield above("Joint draws give a lower final RMSE than independent ones (difference)", gap, published="implied")


def airline_claims(table: DataFrame) -> Iterator[Claim]:
    fall = rmse(table, "gpa", (0,)) - rmse(table, "gpa")
    yield above("GPA reduces the error (first less final RMSE; this claim was added after the run)", fall)
    early = (1, 2, 3)
    for sampler in ("gpa", "variance"):
        lead = rmse(table, "random", early) - rmse(table, sampler, early)
        yield above(f"{sampler} reduces the error faster than random at first (lead in rounds 1 to 3)", lead)
    for sampler in ("gpa", "variance", "infogain"):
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
        lead = rmse(arm, "random") - rmse(arm, "gpa")
        yield above(f"{model}: GPA works well, ending below random (difference)", lead)
    first = where(table, model="DET", sampler="gpa", labels=table["labels"].min()).groupby("seed")["rmse"]
    yield above("DET overfits in its first training (last less best RMSE)", first.last() - first.min(), 0.02)
