"""Figures 6.6 and 6.7: their maps, and what the thesis says of them."""

import math
from collections.abc import Iterator
from typing import Any

from tfal import plots
from tfal._internal.hints import Axes, DataFrame, Figure, Series
from tfal.reproduce.claims import Claim, above, by_seed, near, where

CLUSTER_LINK = 0.05
"""Picks closer than this share of the map's width are in one cluster."""


def located(table: DataFrame, part: str) -> DataFrame:
    """The first seed's rows of one part, with their place on the map."""
    places = where(table, part="map")[["row", "u", "v"]]
    return where(table, part=part, seed=0).drop(columns=["u", "v"]).merge(places, on="row")


def map_panels(table: DataFrame, count: int, columns: int, spare: int = 0) -> tuple[Figure, list[Axes]]:
    """``count`` maps of the pool, in a grid that leaves at least ``spare`` cells empty."""
    sheet, axes = plots.figure(math.ceil((count + spare) / columns), columns, panel=(4.2, 3.7))
    pool = where(table, part="map")
    for ax in axes[:count]:
        ax.scatter(pool["u"], pool["v"], s=4, color="#d5d5d5", linewidths=0, rasterized=True, label="Pool")
        ax.set(xlabel="t-SNE 1 (no unit)", ylabel="t-SNE 2 (no unit)")
        ax.grid(False)
    for ax in axes[count:]:
        ax.set_axis_off()
    return sheet, axes


def arm_name(sampler: str, draws: str) -> str:
    return plots.name(sampler) + (", independent draws" if draws == "independent" else "")


def show_picks(table: DataFrame) -> Figure:
    """A map for each sampler. The maps squeeze the far-out rows together, so the spacing has a panel of its own."""
    arms = located(table, "pick").groupby(["sampler", "draws"], sort=False)
    sheet, axes = map_panels(table, len(arms), 3, spare=1)
    for ax, ((sampler, draws), rows) in zip(axes, arms, strict=False):
        ax.scatter(rows["u"], rows["v"], marker="x", s=32, color=plots.colour(sampler), label="Picks")
        ax.set_title(arm_name(sampler, draws), fontsize=10)
        ax.legend(fontsize=8, loc="lower right", framealpha=0.6)
    grid = axes[0].get_gridspec()
    assert grid
    draw_spacing(sheet.add_subplot(grid[-1, len(arms) % 3 :]), table)
    return sheet


def draw_spacing(ax: Axes, table: DataFrame) -> None:
    arms = list(where(table, part="pick")[["sampler", "draws"]].drop_duplicates().itertuples(index=False))
    by_arm = [spacing(table, sampler, draws) for sampler, draws in arms]
    ax.plot(by_arm, color="#cccccc", linewidth=0.8, zorder=1)
    for place, (arm, values) in enumerate(zip(arms, by_arm, strict=True)):
        ax.scatter([place] * len(values), values, s=16, color=plots.colour(arm.sampler))
        ax.hlines(values.mean(), place - 0.2, place + 0.2, color=plots.colour(arm.sampler), linewidth=2.5)
    ax.set_xticks(range(len(arms)), [arm_name(*arm).replace(", ", ",\n") for arm in arms], fontsize=9)
    ax.set_ylabel("Mean spacing (quantiles)")
    ax.set_title("Our addition: the spacing in each seed, and its mean", fontsize=10)
    ax.spines[["top", "right"]].set_visible(False)


def show_steps(table: DataFrame) -> Figure:
    from matplotlib.colors import LogNorm

    candidates, picks = located(table, "candidate"), located(table, "pick")
    panels = candidates.groupby(["sampler", "step"], sort=False)
    sheet, axes = map_panels(table, len(panels), 3)
    # A few far-out rows score a hundred times more than the rest, so the colours follow the logarithm.
    shares = LogNorm((candidates["score"] / panels["score"].transform("max")).min(), 1)
    for ax, ((sampler, step), rows) in zip(axes, panels, strict=False):
        rows = rows.sort_values("score")
        top = rows["score"].max()
        dots = ax.scatter(rows["u"], rows["v"], c=rows["score"] / top, s=12, cmap="viridis_r", norm=shares)
        chosen = where(picks, sampler=sampler, **({"step": step} if sampler == "gpa" else {}))
        style: dict[str, Any] = {"marker": "s", "s": 130, "facecolors": "none", "linewidths": 2}
        ax.scatter(chosen["u"], chosen["v"], edgecolors=plots.colour(sampler), label="Picked", **style)
        which = f"pick {step + 1:.0f}" if sampler == "gpa" else f"first {len(chosen)} picks"
        ax.set_title(f"{plots.name(sampler)}, {which}; best score {top:.3g}", fontsize=10)
        ax.legend(fontsize=8, loc="lower right", framealpha=0.6)
    sheet.colorbar(dots, ax=axes, shrink=0.5, label="Score, as a share of the panel's best")
    return sheet


def spacing(table: DataFrame, sampler: str, draws: str = "joint") -> Series:
    return by_seed(table, "spacing", part="pick", sampler=sampler, draws=draws)


def outside_two_clusters(table: DataFrame, draws: str) -> list[int]:
    """How many of the variance sampler's picks lie outside their two largest clusters, for the one seed with a map."""
    from scipy.cluster.hierarchy import fclusterdata

    points = where(located(table, "pick"), sampler="variance", draws=draws)
    if points.empty:
        return []
    link = CLUSTER_LINK * (table["u"].max() - table["u"].min())
    sizes = points.groupby(fclusterdata(points[["u", "v"]], link, "distance")).size()
    return [sizes.sum() - sizes.nlargest(2).sum()]


def pick_claims(table: DataFrame, draws: str = "joint") -> Iterator[Claim]:
    gpa, variance, process = (
        spacing(table, "gpa", draws),
        spacing(table, "variance", draws),
        spacing(table, "gaussian_process"),
    )
    yield near(
        "Variance picks outside two big clusters (on the map, so one seed)", 3, outside_two_clusters(table, draws), 5
    )
    yield above("GPA's picks are more diverse than the variance sampler's (spacing, difference)", gpa - variance)
    yield above("So are the Gaussian process's (spacing, difference)", process - variance)
    yield above("GPA's are more diverse still than the process's (spacing, difference)", gpa - process)
    picks = where(table, part="pick")
    picks = picks.merge(where(picks, sampler="gaussian_process")[["seed", "row"]], how="left", indicator="found")
    picks = picks.assign(shared=picks["found"] == "both")
    shared = by_seed(picks, "shared", sampler="gpa", draws=draws)
    yield above("GPA and the process pick very similar points (share of identical picks)", shared, 0.25)
    yield above(
        "Random misses those areas (GPA's share less random's)", shared - by_seed(picks, "shared", sampler="random")
    )


def ablation_claims(table: DataFrame) -> Iterator[Claim]:
    yield from pick_claims(table, "independent")
    gain = spacing(table, "gpa") - spacing(table, "gpa", "independent")
    yield above("Joint draws make GPA's picks more diverse (spacing, difference)", gain, published="implied")


def step_claims(table: DataFrame) -> Iterator[Claim]:
    picks = where(table, part="pick")
    gain = by_seed(picks, "spacing", sampler="gpa") - by_seed(picks, "spacing", sampler="variance")
    yield above("GPA's first picks are rarely close to each other (spacing less the variance sampler's)", gain)
    evenness = where(picks, sampler="gpa").groupby("seed")["evenness"]
    yield above(
        "The scores become more alike (median over best, last pick less first)", evenness.last() - evenness.first()
    )
