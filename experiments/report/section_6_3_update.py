"""Figure 6.5: its plot, and what the thesis says of it."""

from collections.abc import Iterator

from tfal import plots
from tfal._internal.hints import DataFrame, Figure
from tfal.reproduce.claims import Claim, below, between, by_seed, where


def show(table: DataFrame) -> Figure:
    sheet, axes = plots.figure(2, 3, panel=(4.2, 3.2), sharex=True, sharey="col")
    squared = "(standardised units²)"
    for (update, rows), panels in zip(table.groupby("update", sort=False), (axes[:3], axes[3:]), strict=True):
        rows = rows.assign(max_updated=rows["max_updated"].abs())
        maxima = rows.melt(["sampler", "seed", "picks"], ["max_updated", "max_direct"], "kind")
        maxima["kind"] = maxima["kind"].map({"max_updated": "updated", "max_direct": "equation 5.10"})
        plots.curves(panels[0], rows, "picks", "correlation", legend=False)
        plots.curves(panels[1], rows, "picks", "absolute_error", legend=False)
        plots.curves(panels[2], maxima, "picks", "value", variants={"kind": "{}"})
        panels[0].set(ylabel="Correlation with equation 5.10", ylim=(-1.05, 1.05))
        panels[1].set(ylabel=f"Largest absolute error\n{squared}", yscale="log")
        panels[2].set(ylabel=f"Size of the largest variance\n{squared}", yscale="log")
        for ax in panels:
            ax.set(xlabel="Picks", title=f"Update {update}")
    return sheet


def claims(table: DataFrame) -> Iterator[Claim]:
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
