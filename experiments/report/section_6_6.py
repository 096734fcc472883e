"""The satellite: the published numbers, our tables and plots, and what the thesis says of them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tfal import plots
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, above, agreement, below, between, by_seed, near, where

METHODS = ("gpa", "random", "gradient_norm")

SPARSE_GRID = 0.0037
"""Kang and Wilcox's validation error, from about 45,000 points."""

INSIGNIFICANT = (0.85, 1.15)
"""The ratios of two errors that we take for no significant difference."""

FINAL = {"train_mae": "training MAE", "mae": "validation MAE", "iterations": "iterations", "labels": "labels"}
PUBLISHED = {  # The columns of FINAL, for each of METHODS.
    "6.5": ((0.002, 0.0024, 54569, 989), (0.002, 0.0034, 45610, 577), (0.0017, 0.0036, 52802, 726)),
    "6.6": ((0.0027, 0.0028, 46190), (0.0017, 0.0029, 40123), (0.0019, 0.0043, 41682)),
    "A.1": ((0.0028, 0.0031, 52860.5, 759), (0.0018, 0.0028, 50841, 901.5), (0.0013, 0.0027, 54681.5, 1007)),
    "A.2": ((0.004, 0.0038, 51467, 618.5), (0.0019, 0.0026, 51600.5, 897.5), (0.0018, 0.0038, 52912, 807.5)),
    "A.3": ((0.0038, 0.0038, 44318), (0.002, 0.0037, 38679.5), (0.0016, 0.0041, 46844.5)),
    "A.4": ((0.0036, 0.0037, 42424.5), (0.0021, 0.0034, 36949.5), (0.002, 0.0038, 42527.5)),
}
PICKS = {"gradient_norm": "mean ‖∇V‖", **{f"omega{i}_squared": f"mean ω{i}²" for i in (1, 2, 3)}}
PUBLISHED_PICKS = ((10.4, 0.29, 0.30, 0.30), (7.8, 0.21, 0.19, 0.19), (12.1, 0.23, 0.25, 0.36))


def last_round(table: DataFrame) -> DataFrame:
    return where(table, round=table["round"].max())


def final(table: DataFrame, sampler: str, column: str = "mae") -> Series:
    return by_seed(last_round(table), column, sampler=sampler)


def cells(rows: DataFrame, columns: Mapping[str, str], published: Sequence[float]) -> list[str]:
    """Our value for each column, with the thesis's beside the first ones."""
    return [text.beside(rows[column], value) for column, value in itertools.zip_longest(columns, published)]


def show_final(table: DataFrame, number: str = "") -> str:
    """``number`` names the thesis's table. Its values belong to the first kind of states."""
    columns = FINAL | {"relative_mae": "validation MAE over mean V", "failed_solves": "failed solves"}
    first = table["sequence"].iloc[0]
    published = {(first, name): values for name, values in zip(METHODS, PUBLISHED.get(number, ()), strict=False)}
    lines = [
        [plots.name(sampler), sequence, *cells(rows, columns, published.get((sequence, sampler), ()))]
        for (sequence, sampler), rows in last_round(table).groupby(["sequence", "sampler"], sort=False)
    ]
    return text.markdown(["sampler", "states", *columns.values()], lines)


def mean_picks(table: DataFrame) -> DataFrame:
    """The means of the ``PICKS`` columns over all rounds' picks, for each sampler and seed."""
    weighted = table.assign(**{column: table[column] * table["count"] for column in PICKS})
    sums = weighted.groupby(["sampler", "seed"], sort=False)[[*PICKS, "count"]].sum()
    return sums.div(sums["count"], axis=0).reset_index()


def show_picks(table: DataFrame) -> str:
    groups = mean_picks(table).groupby("sampler", sort=False)
    published = dict(zip(METHODS, PUBLISHED_PICKS, strict=True))
    lines = [[plots.name(sampler), *cells(rows, PICKS, published.get(sampler, ()))] for sampler, rows in groups]
    return text.markdown(["sampler", *PICKS.values()], lines)


def show_curves(table: DataFrame) -> Figure:
    sheet, (left, right) = plots.figure(1, 2, panel=(5.6, 4.6), sharey=True)
    for (sampler, _, _), run in table.groupby(["sampler", "sequence", "seed"], sort=False):
        ends, colour = where(run, part="round"), plots.colour(sampler)
        left.plot(run["iterations"], run["train_mae"], color=colour, alpha=0.3, linewidth=0.8)
        left.plot(ends["iterations"], ends["mae"], "x", color=colour, markersize=5)
        right.plot(ends["labels"], ends["mae"], "x-", color=colour, linewidth=0.6, markersize=5, label=sampler)
    for ax in (left, right):
        grid = ax.axhline(SPARSE_GRID, color="black", linestyle="--", linewidth=1)
    lines = {plots.name(name): line for line, name in zip(*right.get_legend_handles_labels(), strict=True)}
    right.legend([*lines.values(), grid], [*lines, "Sparse grid, 45,000 points"], frameon=False, fontsize=9)
    left.set(yscale="log", xlabel="L-BFGS iterations", ylabel="MAE of V (units of cost)")
    right.set(xscale="log", xlabel="Labels")
    plots.plain_logarithmic(right.xaxis)
    return sheet


def show_states(table: DataFrame) -> Figure:
    table, angles = where(table, seed=table["seed"].min()), ["phi", "theta", "psi"]
    across = table["sampler"].nunique()
    sheet, axes = plots.figure(table["sequence"].nunique(), across, panel=(3.6, 3.1), sharex=True, sharey=True)
    panels = iter(axes)
    for sequence, row in table.groupby("sequence", sort=False):
        centred = row[angles] - row[angles].mean()
        first, second = (centred @ axis for axis in np.linalg.svd(centred, full_matrices=False)[2][:2])
        for sampler, rows in row.groupby("sampler", sort=False):
            ax, limit = next(panels), np.pi / 4
            dots = ax.scatter(
                first[rows.index], second[rows.index], 12, rows["omega3"], cmap="coolwarm", vmin=-limit, vmax=limit
            )
            ax.set(title=f"{plots.name(sampler)}, {sequence}", xlabel="First component of the angles (rad)")
            ax.set_ylabel("Second component (rad)")
            ax.label_outer()
    sheet.colorbar(dots, ax=axes, label="Third velocity ω₃ (rad per unit of time)", shrink=0.6)
    return sheet


def excess_cost(table: DataFrame) -> DataFrame:
    costs = where(table, part="cost")
    return costs.assign(excess=100 * (costs["cost"] / costs["optimal_cost"] - 1))


def show_feedback(table: DataFrame) -> Figure:
    sheet, axes = plots.figure(2, 2, panel=(5.2, 3.2))
    paths, costs = where(table, part="path", sampler=table["sampler"].iloc[0]), excess_cost(table)
    panels = {
        "Angle (rad)": {"phi": "φ", "theta": "θ", "psi": "ψ"},
        "Angular velocity (rad per unit of time)": {f"omega{i}": f"ω{i}" for i in (1, 2, 3)},
        "Torque (model units)": {f"u{i}": f"u{i}" for i in (1, 2, 3)},
    }
    for ax, (title, columns) in zip(axes, panels.items(), strict=False):
        learned, optimal = (where(paths, law=law) for law in ("learned", "optimal"))
        for (column, label), colour in zip(columns.items(), ("#332288", "#44AA99", "#999933"), strict=True):
            ax.plot(learned["time"], learned[column], color=colour, linewidth=2.2, label=f"{label}, learned")
        ax.plot(optimal["time"], optimal[list(columns)], ":", color="black", linewidth=1)[0].set_label("Optimal")
        ax.set(xlabel="Time (model units)", ylabel=title)
        ax.legend(frameon=False, fontsize=9)
    shown = costs.iloc[0]
    axes[0].set_title(f"Cost {shown['cost']:.5f}; optimum {shown['optimal_cost']:.5f}", fontsize=10)
    for sampler, rows in costs.groupby("sampler", sort=False):
        axes[3].plot(rows["optimal_cost"], rows["excess"], ".", color=plots.colour(sampler), alpha=0.5)
    axes[3].set(xlabel="Optimal cost V of the initial state", ylabel="Cost above the optimum (%)", yscale="log")
    return sheet


def column_claims(title: str, published: Sequence[float], found: Sequence[Series], share: float) -> Iterator[Claim]:
    """One column of a table, with a value for each of ``METHODS``.

    Random's value may be off by ``share``. The others are judged by their ratio to it, within half the ratio's
    distance from 1, so that random's results cannot pass as theirs. A ratio within a tenth of 1 is no test of that.
    """
    baseline, ours = published[METHODS.index("random")], found[METHODS.index("random")]
    for sampler, value, measured in zip(METHODS, published, found, strict=True):
        if sampler == "random":
            yield near(f"random: {title}", value, measured, share * value)
        elif abs((ratio := round(value / baseline, 2)) - 1) > 0.1:
            yield near(f"{sampler}: {title}, over random's", ratio, measured / ours, abs(ratio - 1) / 2)


def whole_table(published: Sequence[Sequence[float]], found: Sequence[Sequence[Series]]) -> Claim:
    """The mean gap between all ratios to random's value and the thesis's. Both arguments are by column, then method.

    The tolerance is half the gap that would be left if every sampler gave random's results.
    """
    import pandas as pd

    random = METHODS.index("random")
    ratios = [
        (values[method] / values[random], ours[method] / ours[random])
        for values, ours in zip(published, found, strict=True)
        for method in range(len(METHODS))
        if method != random
    ]
    pairs = pd.concat(
        ours.rename("ours").reset_index().assign(cell=cell, published=ratio)
        for cell, (ratio, ours) in enumerate(ratios)
    )
    tolerance = float(np.mean([abs(ratio - 1) for ratio, _ in ratios])) / 2
    return agreement("Mean gap to the table's ratios to random selection", pairs.reset_index(drop=True), tolerance)


def table_claims(table: DataFrame, number: str) -> Iterator[Claim]:
    table, uniform = where(table, sequence=table["sequence"].iloc[0]), where(table, sequence="uniform")
    if number.startswith("A"):
        ratio = by_seed(last_round(table), "mae") / by_seed(last_round(uniform), "mae")
        claim = "Quasi-random states make no significant difference (mean MAE over that of uniform ones)"
        yield between(claim, "1", ratio, *INSIGNIFICANT)
        fall = by_seed(where(table, round=0), "mae") / by_seed(last_round(table), "mae")
        yield above("The error falls over the rounds, as with uniform states (first over last MAE)", fall, 2)
    else:  # These tables have more seeds than the figures that the text describes.
        yield from adaptive_claims(table) if number == "6.5" else fixed_claims(table)
    published = list(zip(*PUBLISHED[number], strict=True))
    columns = list(FINAL)[: len(published)]
    found = [[final(table, sampler, column) for sampler in METHODS] for column in columns]
    yield whole_table(published, found)
    for column, values, ours in zip(columns, published, found, strict=True):
        yield from column_claims(FINAL[column], values, ours, 0.5 if "mae" in column else 0.25)


def grid_claims(table: DataFrame, samplers: tuple[str, ...]) -> Iterator[Claim]:
    for sampler in samplers:
        yield below(f"{sampler} ends below the sparse grid's error", final(table, sampler), SPARSE_GRID)


def adaptive_claims(table: DataFrame) -> Iterator[Claim]:
    yield from grid_claims(table, METHODS)
    gain = 100 * (1 - final(table, "gpa") / final(table, "random"))
    yield near("GPA's validation MAE is almost 30% below random's (%)", 30, gain, 15)
    more = final(table, "gpa", "labels") / final(table, "random", "labels")
    yield above("The rule gives GPA more labels than random (ratio)", more, 1, "1.71")
    worse = final(table, "gradient_norm") / final(table, "random")
    yield above("Gradient norm ends above random (ratio of validation MAE)", worse, 1, "1.06")


def fixed_claims(table: DataFrame) -> Iterator[Claim]:
    def over_random(sampler: str, column: str) -> Series:
        return final(table, sampler, column) / final(table, "random", column)

    yield from grid_claims(table, ("gpa", "random"))
    gpa = over_random("gpa", "mae")
    yield between("GPA's gain over random is insignificant (ratio of validation MAE)", "0.97", gpa, *INSIGNIFICANT)
    worse = over_random("gradient_norm", "mae")
    yield above("Gradient norm ends above random (ratio of validation MAE)", worse, 1, "1.48")
    yield above("GPA's training takes more iterations (ratio to random)", over_random("gpa", "iterations"), 1, "1.15")
    honest = over_random("gpa", "train_mae") / gpa
    yield above("GPA's training error is more realistic (its share of the validation error, over random's)", honest, 1)


def pick_claims(table: DataFrame) -> Iterator[Claim]:
    means, published = mean_picks(table), list(zip(*PUBLISHED_PICKS, strict=True))
    found = [[by_seed(means, column, sampler=name) for name in METHODS] for column in PICKS]
    yield whole_table(published, found)
    for title, values, ours in zip(PICKS.values(), published, found, strict=True):
        yield from column_claims(title, values, ours, 0.15)


def state_claims(table: DataFrame) -> Iterator[Claim]:
    def explained(rows: DataFrame) -> float:
        """The share of ω₃'s variance that a linear fit on the angles explains."""
        inverse = np.linalg.pinv(rows[["omega3", "phi", "theta", "psi"]].corr())
        return 1 - 1 / inverse[0, 0]

    shares = table.groupby(["sampler", "sequence", "seed"]).apply(explained).rename("share").reset_index()
    lead = by_seed(shares, "share", sampler="gradient_norm") - by_seed(shares, "share", sampler="gpa")
    yield above("Gradient norm's picks tie ω₃ to the angles, unlike GPA's (difference in R²)", lead, 0.1)
    speeds = table.assign(speed=table["omega3"].abs())
    faster = by_seed(speeds, "speed", sampler="gpa") / by_seed(speeds, "speed", sampler="random")
    yield above("GPA's picks have a higher |ω₃| than random ones (ratio)", faster, 1)


def default_claims(table: DataFrame) -> Iterator[Claim]:
    ratio = final(table, "lcmd") / final(table, "random")
    yield below("Target: the default sampler ends below random (ratio of validation MAE)", ratio, 1, "none")


def feedback_claims(table: DataFrame) -> Iterator[Claim]:
    excess = by_seed(excess_cost(table), "excess")
    yield below("Target: the learned law costs at most 1% more than the optimum (mean, %)", excess, 1, "none")
