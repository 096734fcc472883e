"""Figures 1.1 to 1.4: their plots, and what the thesis says of them."""

from collections.abc import Iterator

from tfal import plots
from tfal._internal.hints import DataFrame, Figure
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, below, by_seed, where


def show(table: DataFrame, panels: list[tuple[str, int]], marked: bool = True) -> Figure:
    """One panel for each sampler and round."""
    sheet, axes = plots.figure(len(panels), panel=(9.5, 3.2), sharex=True, sharey=True)
    for ax, (sampler, step) in zip(axes, panels, strict=True):
        run, colour = where(table, sampler=sampler, seed=0), plots.colour(sampler) if step else "black"
        pool, labels = run[run["part"].isin(["pool", "label"])], where(run, part="label")
        known, line = labels[labels["round"] <= step], where(run, part="prediction", round=step)
        ax.scatter(pool["x"], pool["y"], s=7, color="#d5d5d5", linewidths=0, label="Pool")
        ax.plot(line["x"], line["y"], color=colour, label="Prediction")
        ax.scatter(known["x"], known["y"], s=14, color="black", zorder=3, label="Labelled")
        if marked:
            first, coming = where(labels, round=1), where(labels, round=step + 1)
            ax.scatter(first["x"], first["y"], s=110, facecolors="none", edgecolors=colour, label="Picked in round 1")
            ax.scatter(coming["x"], coming["y"], s=60, marker="x", color=colour, label=f"Picked in round {step + 1}")
        errors = by_seed(table, "rmse", part="error", sampler=sampler, round=step)
        who = plots.name(sampler) if step else "First training"
        title = f"{who}, {len(known)} labels: RMSE {errors[0]:.2f} (all seeds: {text.over_seeds(errors)})"
        ax.set(xlabel="x (no unit)", ylabel="y (no unit)")
        ax.set_title(title, fontsize=10)
        ax.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    return sheet


def gpa_claims(table: DataFrame) -> Iterator[Claim]:
    """The function is ours, so nothing that depends on its shape gets a verdict: no RMSE, and not where GPA picks."""
    picks = where(table, part="label", sampler="gpa")
    picks = picks.assign(at_end=picks["x"].abs() > 4.5)[picks["round"] > 0]
    yield below("GPA's picks are well spread (share in the outer tenth of the range)", by_seed(picks, "at_end"), 0.25)
