"""The default models: their tables and plots, and our own targets."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfal import plots
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, above, below, between, by_seed

GAL = {
    "concrete": (4.82, -2.93),
    "energy": (0.54, -1.21),
    "kin8nm": (0.08, 1.14),
    "power": (4.01, -2.80),
    "protein": (4.27, -2.87),
    "wine_red": (0.62, -0.93),
    "yacht": (0.67, -1.25),
}
"""RMSE and log-likelihood of Gal's tuned dropout networks, from the readme of yaringal/DropoutUncertaintyExps."""


def ratio(rows: DataFrame, rival: str) -> Series:
    """For each seed, the geometric mean of the default's error over a rival's."""
    logarithms = rows.assign(log=np.log(rows["error"]))
    return np.exp(by_seed(logarithms, "log", learner="default") - by_seed(logarithms, "log", learner=rival))


def overconfidence(rows: DataFrame, learner: str = "default") -> Series:
    """Each seed's mean confidence less its accuracy."""
    return by_seed(rows, "confidence", learner=learner) + by_seed(rows, "error", learner=learner) - 1


def parts(table: DataFrame) -> list[tuple[Any, DataFrame]]:
    """All tables together, and then each alone."""
    return [("all tables", table), *table.groupby("dataset", sort=False)]


def show_tables(table: DataFrame) -> str:
    header = ["data", "error over the dropout network's", "error over that with random labels"]
    header += ["share within the 90% interval"] if "coverage" in table else ["confidence less accuracy"]
    lines = [
        [
            name,
            *(text.over_seeds(ratio(rows, rival)) for rival in ("dropout", "default-random")),
            text.over_seeds(
                by_seed(rows, "coverage", learner="default") if "coverage" in rows else overconfidence(rows)
            ),
        ]
        for name, rows in parts(table)
    ]
    return text.markdown(header, lines)


def lab_targets(table: DataFrame) -> Iterator[Claim]:
    yield below("Target: RMSE 17% below the dropout network's (ratio)", ratio(table, "dropout"), 0.83, "none")
    coverage = by_seed(table, "coverage", learner="default")
    yield between("Target: 90% intervals cover 85 to 95%", "none", coverage, 0.85, 0.95)
    each = dict(list(table.groupby("dataset")))
    worst = max(each, key=lambda name: ratio(each[name], "dropout").mean())
    yield below(
        f"Target: no table is more than 5% worse (ratio on {worst})", ratio(each[worst], "dropout"), 1.05, "none"
    )
    coverages = {name: by_seed(rows, "coverage", learner="default") for name, rows in each.items()}
    least = min(coverages, key=lambda name: coverages[name].mean())
    yield above(f"Target: the intervals cover 75% on every table (on {least})", coverages[least], 0.75, "none")


def class_targets(table: DataFrame) -> Iterator[Claim]:
    yield below("Target: an error rate 10% below the dropout network's (ratio)", ratio(table, "dropout"), 0.9, "none")
    yield between("Target: confidence within 0.05 of accuracy", "none", overconfidence(table), -0.05, 0.05)


def show_thousand(table: DataFrame) -> str:
    learners = {"default": "the default's picks", "default-random": "random labels", "dropout": "the dropout network"}
    shown = [name for name in learners if name in set(table["learner"])]
    lines = [
        [name, *(text.over_seeds(by_seed(rows, "error", learner=learner)) for learner in shown)]
        for name, rows in table.groupby("dataset", sort=False)
    ]
    return text.markdown(["data", *(learners[name] for name in shown)], lines)


def show_uci(table: DataFrame) -> str:
    lines = [
        [
            name,
            text.over_seeds(rows["error"]),
            f"{GAL[name][0]:.2f}",
            text.over_seeds(rows["log_likelihood"]),
            f"{GAL[name][1]:.2f}",
        ]
        for name, rows in table.groupby("dataset", sort=False)
    ]
    return text.markdown(["data", "RMSE", "Gal's", "log-likelihood", "Gal's"], lines)


def uci_targets(table: DataFrame) -> Iterator[Claim]:
    for name, rows in table.groupby("dataset", sort=False):
        published = GAL[name][0]
        yield below(f"Target: RMSE at or below Gal's on {name}", by_seed(rows, "error"), published, f"{published:.2f}")


def show_borehole(table: DataFrame) -> Figure:
    sheet, (ax,) = plots.figure()
    lines = {"default": "lcmd", "default-random": "sobol", "scikit-learn": "scikit_learn_sobol"}
    plots.curves(ax, table.assign(sampler=table["learner"].map(lines)), "labels", "error")
    ax.set(xscale="log", yscale="log", xlabel="Labels", ylabel="RMSE of the flow (m³ a year)")
    ax.set_xticks(counts := table["labels"].unique(), map(str, counts))
    ax.set_xticks([], minor=True)
    plots.plain_logarithmic(ax.yaxis)
    return sheet


def borehole_targets(table: DataFrame) -> Iterator[Claim]:
    claim = "Target: RMSE below that of scikit-learn's process on Sobol points (ratio)"
    yield below(claim, ratio(table, "scikit-learn"), 1, "none")
