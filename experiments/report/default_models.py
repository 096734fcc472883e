"""The default models and the searches: their tables and plots, and our own targets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tfal import plots
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, above, below, between, by_seed, where

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame, Series

Halves = Mapping[str, Sequence[str]]

LAB_HALVES = {
    "tuning": ("direct_arylation", "crossed_barrel", "hplc", "photo_pce10", "concrete", "yacht"),
    "held-out": ("buchwald_hartwig", "suzuki_miyaura", "agnp", "oer_plate_3496", "energy", "power"),
}
CLASS_HALVES = {
    "tuning": ("letter", "spambase", "segment", "credit_g", "phoneme"),
    "held-out": ("pendigits", "splice", "vehicle", "mammography", "adult"),
}


def ratio(rows: DataFrame, rival: str) -> Series:
    """For each seed, the geometric mean of the default's error over a rival's."""
    logarithms = rows.assign(log=np.log(rows["error"]))
    return np.exp(by_seed(logarithms, "log", learner="default") - by_seed(logarithms, "log", learner=rival))


def overconfidence(rows: DataFrame, learner: str = "default") -> Series:
    """Each seed's mean confidence less its accuracy."""
    return by_seed(rows, "confidence", learner=learner) + by_seed(rows, "error", learner=learner) - 1


def parts(table: DataFrame, halves: Halves) -> dict[str, DataFrame]:
    """All tables, and each half that has any."""
    found = {f"the {half} tables": table[table["dataset"].isin(names)] for half, names in halves.items()}
    return {"all tables": table} | {name: rows for name, rows in found.items() if len(rows)}


def show_tables(table: DataFrame, halves: Halves) -> str:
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
        for name, rows in [*parts(table, halves).items(), *table.groupby("dataset", sort=False)]
    ]
    return text.markdown(header, lines)


def lab_targets(table: DataFrame) -> Iterator[Claim]:
    for name, rows in parts(table, LAB_HALVES).items():
        yield below(
            f"Target: RMSE 17% below the dropout network's, {name} (ratio)", ratio(rows, "dropout"), 0.83, "none"
        )
        coverage = by_seed(rows, "coverage", learner="default")
        yield between(f"Target: 90% intervals cover 85 to 95%, {name}", "none", coverage, 0.85, 0.95)
    each = dict(list(table.groupby("dataset")))
    worst = max(each, key=lambda name: ratio(each[name], "dropout").mean())
    yield below(
        f"Target: no table is more than 5% worse (ratio on {worst})", ratio(each[worst], "dropout"), 1.05, "none"
    )
    coverages = {name: by_seed(rows, "coverage", learner="default") for name, rows in each.items()}
    least = min(coverages, key=lambda name: coverages[name].mean())
    yield above(f"Target: the intervals cover 75% on every table (on {least})", coverages[least], 0.75, "none")


def class_targets(table: DataFrame) -> Iterator[Claim]:
    for name, rows in parts(table, CLASS_HALVES).items():
        claim = f"Target: an error rate 10% below the dropout network's, {name} (ratio)"
        yield below(claim, ratio(rows, "dropout"), 0.9, "none")
        yield between(f"Target: confidence within 0.05 of accuracy, {name}", "none", overconfidence(rows), -0.05, 0.05)


def show_search(table: DataFrame) -> Figure:
    sheet, (left, right) = plots.figure(1, 2, panel=(5.2, 3.8))
    plots.curves(left, table, "labels", "best", legend=False)
    plots.curves(right, table, "labels", "top_found")
    left.set(xlabel="Experiments", ylabel="Best result so far (the table's unit)")
    right.set(xlabel="Experiments", ylabel="Rows found among the table's best 5%")
    return sheet


def final(table: DataFrame, column: str) -> Series:
    return by_seed(where(table, labels=table["labels"].max()), column, sampler="expected_improvement")


def arylation_targets(table: DataFrame) -> Iterator[Claim]:
    yield above("Target: a mean best yield of 94 in the end", final(table, "best"), 94, "BayBE 90.7, chemists 93.7")


def barrel_targets(table: DataFrame) -> Iterator[Claim]:
    enough = (final(table, "top_found") >= 18).astype(float)
    yield above("Target: a median of 18 of the best 30 designs (share of campaigns with 18)", enough, 0.5, "18")
