"""The BALanCe poster's numerical example: hypotheses i and j differ on the share |2¹⁻ⁱ - 2¹⁻ʲ| of the inputs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.reproduce.claims import Claim, above, below, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import ours

SAMPLERS = ("random", "bald", "balance")


@dataclass(frozen=True)
class Thresholds:
    seeds: int = ours(1, "only random selection depends on the seed; each hypothesis is the true one in turn")
    hypotheses: tuple[int, ...] = ours((4, 8, 16, 32, 64), "sizes n of the class", least=2)
    sigma: float = ours(0.125, "the target error rate σ, which is also BALanCe's threshold")
    samplers: tuple[str, ...] = ours(SAMPLERS, "compared", choices=SAMPLERS)


def plan(p: Thresholds, seed: int) -> Iterator[Unit]:
    if not 2**-7 <= p.sigma <= 1:
        raise ValueError(f"sigma must lie between 1/128 and 1, not {p.sigma}")
    for n in p.hypotheses:
        for sampler in p.samplers:
            values = {"data": {"name": "thresholds", "hypotheses": n}, "sampler": sampler, "sigma": p.sigma}
            yield Unit("thresholds", values, seed, columns={"sampler": sampler, "hypotheses": n, "sigma": p.sigma})


def show(table: Any) -> Any:
    sheet, axes = plots.figure(1, 2, panel=(5.0, 4.0), sharey=True)
    titles = {"to_end": "Until the sampler has nothing left to ask", "to_sigma": "Until the rest lie within σ"}
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        plots.curves(ax, table, "hypotheses", column)
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set(xlabel="Hypotheses n", ylabel="Queries", title=title, yscale="log")
        plots.plain_logarithmic(ax.yaxis)
    return sheet


def claims(table: Any) -> Iterator[Claim]:
    n, sigma = table["hypotheses"].max(), table["sigma"].iloc[0]
    largest = where(table, hypotheses=n)
    bald, balance = (by_seed(largest, "to_end", sampler=name) for name in ("bald", "balance"))
    yield near("BALD needs log₂ n queries on average to identify the hypothesis (ratio)", 1, bald / math.log2(n), 0.1)
    bound = math.log2(1 / sigma)
    yield below("BALanCe needs at most log₂(1/σ) on average", balance, bound, f"{bound:g}")
    gap = by_seed(largest, "to_sigma", sampler="bald") - by_seed(largest, "to_sigma", sampler="balance")
    yield above("BALD also needs more if both stop within σ (difference of means)", gap, published="implied")


ITEMS = [
    Item(
        "balance-example",
        "balance",
        "A hypothesis class on which BALD needs log n queries",
        Thresholds(),
        {"hypotheses": (4, 8, 16, 32)},
        plan,
        show,
        claims,
        "Thresholds on [0, 1], with σ = {sigma}. Lines: mean over the true hypothesis. Bands: least to greatest.",
    )
]

if __name__ == "__main__":
    raise SystemExit(script("balance-example"))
