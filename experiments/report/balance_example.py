"""The poster's numerical example: its plot, and what the poster says of it."""

import math
from collections.abc import Iterator

from tfal import plots
from tfal._internal.hints import DataFrame, Figure
from tfal.reproduce.claims import Claim, above, below, by_seed, near, where


def show(table: DataFrame) -> Figure:
    sheet, axes = plots.figure(1, 2, panel=(5.0, 4.0), sharey=True)
    titles = {"to_end": "Until the sampler has nothing left to ask", "to_sigma": "Until the rest lie within σ"}
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        plots.curves(ax, table, "hypotheses", column)
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set(xlabel="Hypotheses n", ylabel="Queries", title=title, yscale="log")
        plots.plain_logarithmic(ax.yaxis)
    return sheet


def claims(table: DataFrame) -> Iterator[Claim]:
    n, sigma = table["hypotheses"].max(), table["sigma"].iloc[0]
    largest = where(table, hypotheses=n)
    bald, balance = (by_seed(largest, "to_end", sampler=name) for name in ("bald", "balance"))
    yield near("BALD needs log₂ n queries on average to identify the hypothesis (ratio)", 1, bald / math.log2(n), 0.1)
    bound = math.log2(1 / sigma)
    yield below("BALanCe needs at most log₂(1/σ) on average", balance, bound, f"{bound:g}")
    yield above("BALD takes more queries than BALanCe (difference)", bald - balance, published="implied")
    gap = by_seed(largest, "to_sigma", sampler="bald") - by_seed(largest, "to_sigma", sampler="balance")
    yield above("BALD also needs more if both stop within σ (difference of means)", gap, published="implied")
