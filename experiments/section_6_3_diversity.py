"""Section 6.3.5: the diversity of the picks, on a t-SNE map of the pool (figures 6.6 and 6.7)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.reproduce import plans
from tfal.reproduce.claims import Claim, above, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import ours, thesis

SAMPLERS = ("random", "variance", "gaussian_process", "gpa")
CLUSTER_LINK = 0.05
"""Picks closer than this share of the map's width are in one cluster."""


@dataclass(frozen=True)
class Pool(plans.Setup):
    seeds: int = ours(10, "runs behind the claims; the thesis has one, and the picture shows the first")
    labels: int = thesis(500, "labelled rows", least=2)
    epochs: int = thesis(2000, "epochs of training")
    pool: int = thesis(5000, "unlabelled rows, or all that there are", least=31)


@dataclass(frozen=True)
class Picks(Pool):
    """Figure 6.6."""

    picks: int = thesis(50, "picks requested", least=2)
    samplers: tuple[str, ...] = thesis(SAMPLERS, "compared", choices=SAMPLERS)
    draws: tuple[str, ...] = thesis(("joint",), "one function for all rows, or not", choices=plans.DRAWS)


@dataclass(frozen=True)
class Steps(Pool):
    """Figure 6.7."""

    variance_picks: int = thesis(10, "picks of the variance sampler", least=2)
    gpa_picks: int = thesis(8, "picks of GPA, one panel each", least=2)
    shown: int = thesis(500, "the best candidates shown")


def map_of_pool(p: Pool, seed: int) -> Iterator[Unit]:
    if seed == 0:
        rows = plans.data(p.dataset, p.labels, pool=p.pool, month=p.validation_month)
        yield Unit("map", {"data": rows}, seed, cost=p.pool / 150)


def plan_picks(p: Picks, seed: int) -> Iterator[Unit]:
    yield from map_of_pool(p, seed)
    for sampler in p.samplers:
        for draws in p.draws if sampler in ("gpa", "variance") else ["joint"]:
            arm: dict[str, Any] = {"sampler": sampler, "draws": draws}
            cost = 20 if sampler == "gaussian_process" else 0.3
            yield plans.after(
                plans.network(p, seed),
                "picks",
                arm,
                pool=p.pool,
                picks=p.picks,
                cost=cost,
                n_draws=p.n_draws,
                noise_variance=p.noise_variance,
                **arm,
            )


def plan_steps(p: Steps, seed: int) -> Iterator[Unit]:
    yield from map_of_pool(p, seed)
    values: dict[str, Any] = {
        "n_draws": p.n_draws,
        "noise_variance": p.noise_variance,
        "shown": p.shown,
        "compared": min(p.variance_picks, p.gpa_picks),
        "detail": seed == 0,
    }
    for sampler, picks in (("variance", p.variance_picks), ("gpa", p.gpa_picks)):
        yield plans.after(
            plans.network(p, seed),
            "steps",
            {"sampler": sampler},
            pool=p.pool,
            picks=picks,
            sampler=sampler,
            **values,
        )


def located(table: Any, part: str) -> Any:
    """The first seed's rows of one part, with their place on the map."""
    places = where(table, part="map")[["row", "u", "v"]]
    return where(table, part=part, seed=0).drop(columns=["u", "v"]).merge(places, on="row")


def map_panels(table: Any, count: int, columns: int) -> Any:
    sheet, axes = plots.figure(math.ceil(count / columns), columns, panel=(4.2, 3.7), sharex=True, sharey=True)
    pool = where(table, part="map")
    for ax in axes[:count]:
        ax.scatter(pool["u"], pool["v"], s=4, color="#d5d5d5", linewidths=0, rasterized=True, label="Pool")
        ax.set(xlabel="t-SNE 1 (no unit)", ylabel="t-SNE 2 (no unit)")
        ax.grid(False)
    for ax in axes[count:]:
        ax.set_axis_off()
    return sheet, axes


def show_picks(table: Any) -> Any:
    arms = located(table, "pick").groupby(["sampler", "draws"], sort=False)
    sheet, axes = map_panels(table, len(arms), 2 if len(arms) <= 4 else 3)
    for ax, ((sampler, draws), rows) in zip(axes, arms, strict=False):
        ax.scatter(rows["u"], rows["v"], marker="x", s=32, color=plots.colour(sampler), label="Picks")
        spread = spacing(table, sampler, draws)
        name = plots.name(sampler) + (", independent draws" if draws == "independent" else "")
        deviation = f" ± {spread.std():.2f}" if len(spread) > 1 else ""
        ax.set_title(f"{name}\nspacing {spread.mean():.2f}{deviation}", fontsize=10)
        ax.legend(fontsize=8, loc="lower right", framealpha=0.6)
    return sheet


def show_steps(table: Any) -> Any:
    candidates, picks = located(table, "candidate"), located(table, "pick")
    panels = candidates.groupby(["sampler", "step"], sort=False)
    sheet, axes = map_panels(table, len(panels), 3)
    for ax, ((sampler, step), rows) in zip(axes, panels, strict=False):
        rows = rows.sort_values("score")
        top = rows["score"].max()
        dots = ax.scatter(rows["u"], rows["v"], c=rows["score"] / top, s=12, cmap="viridis", vmin=0, vmax=1)
        chosen = where(picks, sampler=sampler, **({"step": step} if sampler == "gpa" else {}))
        style = {"marker": "s", "s": 130, "facecolors": "none", "linewidths": 2}
        ax.scatter(chosen["u"], chosen["v"], edgecolors=plots.colour(sampler), label="Picked", **style)
        which = f"pick {step + 1:.0f}" if sampler == "gpa" else f"first {len(chosen)} picks"
        ax.set_title(f"{plots.name(sampler)}, {which}; best score {top:.3g}", fontsize=10)
        ax.legend(fontsize=8, loc="lower right", framealpha=0.6)
    sheet.colorbar(dots, ax=axes, shrink=0.5, label="Score, as a share of the panel's best")
    return sheet


def spacing(table: Any, sampler: str, draws: str = "joint") -> Any:
    return by_seed(table, "spacing", part="pick", sampler=sampler, draws=draws)


def outside_two_clusters(table: Any, draws: str) -> list[int]:
    from scipy.cluster.hierarchy import fclusterdata

    points = where(located(table, "pick"), sampler="variance", draws=draws)
    if points.empty:
        return []
    link = CLUSTER_LINK * (table["u"].max() - table["u"].min())
    sizes = points.groupby(fclusterdata(points[["u", "v"]], link, "distance")).size()
    return [sizes.sum() - sizes.nlargest(2).sum()]


def pick_claims(table: Any, draws: str = "joint") -> Iterator[Claim]:
    gpa, variance, process = (
        spacing(table, "gpa", draws),
        spacing(table, "variance", draws),
        spacing(table, "gaussian_process"),
    )
    yield near(
        "Variance picks outside two big clusters (on the map, so one seed)",
        3,
        outside_two_clusters(table, draws),
        5,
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
        "Random misses those areas (GPA's share less random's)",
        shared - by_seed(picks, "shared", sampler="random"),
    )


def ablation_claims(table: Any) -> Iterator[Claim]:
    yield from pick_claims(table, "independent")
    gain = spacing(table, "gpa") - spacing(table, "gpa", "independent")
    yield above("Joint draws make GPA's picks more diverse (spacing, difference)", gain, published="implied")


def step_claims(table: Any) -> Iterator[Claim]:
    picks = where(table, part="pick")
    gain = by_seed(picks, "spacing", sampler="gpa") - by_seed(picks, "spacing", sampler="variance")
    yield above("GPA's first picks are rarely close to each other (spacing less the variance sampler's)", gain)
    evenness = where(picks, sampler="gpa").groupby("seed")["evenness"]
    yield above(
        "The scores become more alike (median over best, last pick less first)",
        evenness.last() - evenness.first(),
    )


QUICK = {"seeds": 2, "epochs": 300, "pool": 2000}
NOTE = (
    "The map shows the first seed. Spacing: a pick's distance to the nearest other, with each feature as a "
    "quantile; mean ± standard deviation over {seeds} seeds."
)

ITEMS = [
    Item(
        "fig-6.6",
        "6.3",
        "Where four samplers pick in the Housing pool",
        Picks(),
        QUICK,
        plan_picks,
        show_picks,
        pick_claims,
        NOTE,
    ),
    Item(
        "fig-6.7",
        "6.3",
        "GPA's scores, pick by pick",
        Steps(),
        QUICK,
        plan_steps,
        show_steps,
        step_claims,
        "The first seed. Coloured: the {shown} best candidates. Scores are variances in standardised units.",
    ),
    Item(
        "ablation-fig-6.6",
        "ablation",
        "Figure 6.6 with joint and with independent draws",
        plans.with_both_draws(Picks()),
        QUICK,
        plan_picks,
        show_picks,
        ablation_claims,
        NOTE,
    ),
]

if __name__ == "__main__":
    raise SystemExit(script(ITEMS))
