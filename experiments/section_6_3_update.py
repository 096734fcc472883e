"""Section 6.3.3, figure 6.5: the fast update with and without λ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.reproduce import plans
from tfal.reproduce.claims import Claim, below, between, by_seed, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import ours, thesis


@dataclass(frozen=True)
class Update(plans.Setup):
    """Figure 6.5."""

    seeds: int = thesis(1, "runs, each with its own initial labels and network")
    picks: int = thesis(1000, "picks requested")
    every: int = ours(5, "picks between two comparisons")


def plan(p: Update, seed: int) -> Iterator[Unit]:
    for update, noise in (("without λ", 0.0), ("with λ", p.noise_variance)):
        yield plans.after(
            plans.network(p, seed),
            "update-drift",
            {"sampler": "fast_gpa", "update": update},
            pool=p.pool,
            picks=p.picks + 2,
            cost=p.picks * p.pool**2 * 7e-9,
            updates=p.picks,
            update_noise=noise,
            every=p.every,
            n_draws=p.n_draws,
            noise_variance=p.noise_variance,
        )


def show(table: Any) -> Any:
    sheet, axes = plots.figure(2, 3, panel=(4.2, 3.2), sharex=True, sharey="col")
    squared = "(standardised units²)"
    for (update, rows), panels in zip(table.groupby("update", sort=False), (axes[:3], axes[3:]), strict=True):
        rows = rows.assign(max_updated=rows["max_updated"].abs())
        maxima = rows.melt(["sampler", "seed", "picks"], ["max_updated", "max_direct"], "kind")
        maxima["kind"] = maxima["kind"].map({"max_updated": "updated", "max_direct": "equation 5.10"})
        plots.curves(panels[0], rows, "picks", "correlation")
        plots.curves(panels[1], rows, "picks", "absolute_error")
        plots.curves(panels[2], maxima, "picks", "value", variants={"kind": "{}"})
        panels[0].set(ylabel="Correlation with equation 5.10", ylim=(-1.05, 1.05))
        panels[1].set(ylabel=f"Largest absolute error\n{squared}", yscale="log")
        panels[2].set(ylabel=f"Size of the largest variance\n{squared}", yscale="log")
        for ax in panels:
            ax.set(xlabel="Picks", title=f"Update {update}")
        for ax in panels[:2]:
            ax.get_legend().remove()
    return sheet


def claims(table: Any) -> Iterator[Claim]:
    error = where(table, update="with λ").groupby("seed")["absolute_error"].max()
    yield below("With λ the update is exact to five digits throughout (largest error)", error, 1e-5, "1e-05")
    naive = where(table, update="without λ")
    naive = naive.assign(share=naive["max_updated"].abs() / naive["max_direct"])
    yield below(
        "Without λ the variance is far too small after 100 picks (share of the true maximum)",
        by_seed(naive, "share", picks=100),
        0.5,
    )
    yield below(
        "Without λ it is nearly zero after 200 picks (share of the true maximum)",
        by_seed(naive, "share", picks=200),
        0.01,
    )
    late = by_seed(naive[naive["picks"] >= 200], "correlation")
    yield between("Without λ the correlation then oscillates around zero (its mean)", "0", late, -0.2, 0.2)


ITEMS = [
    Item(
        "fig-6.5",
        "6.3",
        "The fast update with and without λ",
        Update(),
        {"epochs": 200, "pool": 1500, "picks": 300},
        plan,
        show,
        claims,
        "{spread}",
    ),
]

if __name__ == "__main__":
    raise SystemExit(script(ITEMS))
