"""The BALanCe poster: the authors' logged results, our plots, and what the poster implies."""

from collections.abc import Iterator

import numpy as np

from tfal import plots
from tfal._internal.files import bundled
from tfal._internal.hints import DataFrame, Figure
from tfal.reproduce.claims import Claim, above, below, by_seed, near, where

STAND_INS = {
    "emnist-part-balanced": ("EMNIST-Balanced", "a balanced part of EMNIST-ByClass's test split"),
    "emnist-part-merged": ("EMNIST-ByMerge", "EMNIST-ByClass's test split with 47 merged classes"),
    "cifar-10-part": ("CINIC-10", "a part of CIFAR-10"),
}
OUR_SAMPLERS = ("margin", "herding")
"""The poster does not have these, so it makes no claim about them."""
LOGGED = {  # Medians of the authors' six logged trials: labels to 90%, and accuracy at 100, 200 and 290 labels.
    "balance": (100, 0.907, 0.945, 0.964),
    "batchbald": (160, 0.831, 0.923, 0.949),
    "random": (170, 0.868, 0.915, 0.931),
}


def show(table: DataFrame, metric: str) -> Figure:
    sheet, (ax,) = plots.figure()
    plots.curves(ax, table, "labels", metric, legend=False)
    for entry in ax.legend(frameon=False, fontsize=9).get_texts():
        if entry.get_text() in map(plots.name, OUR_SAMPLERS):
            entry.set_text(f"Our addition: {entry.get_text()}")
    ax.set(xlabel="Labels, with the initial ones", ylabel="Test accuracy" if metric == "accuracy" else "Macro F1")
    if (dataset := table["dataset"].iloc[0]) in STAND_INS:
        ax.set_title("Not {}, but {}".format(*STAND_INS[dataset]), fontsize=10, fontweight="bold")
    return sheet


def show_map(table: DataFrame) -> Figure:
    sheet, (ax,) = plots.figure(panel=(6.4, 5.0))
    rows = where(table, seed=table["seed"].min())
    sheet.colorbar(ax.scatter(rows["first"], rows["second"], 16, rows["accuracy"]), label="Test accuracy")
    ax.set(xlabel="First t-SNE coordinate (no unit)", ylabel="Second t-SNE coordinate (no unit)")
    return sheet


def leads(table: DataFrame, metric: str = "accuracy") -> Iterator[Claim]:
    """The poster's text gives no numbers; what it implies is that BALanCe leads."""
    later, place = table[table["labels"] > table["labels"].min()], ""
    if (dataset := table["dataset"].iloc[0]) in STAND_INS:
        published, used = STAND_INS[dataset]
        yield above(f"BALanCe leads on {published} itself", [], published="implied")
        place = f"On {used}: "
    for rival in [name for name in table["sampler"].unique() if name != "balance"]:
        lead = by_seed(later, metric, sampler="balance") - by_seed(later, metric, sampler=rival)
        published = "none" if rival in OUR_SAMPLERS else "implied"
        yield above(f"{place}BALanCe leads {rival} (difference in mean {metric} over the run)", lead, 0, published)


def single_pick_claims(table: DataFrame) -> Iterator[Claim]:
    """One changed pick sends a run down another path, so the small lead over BALD is judged on a second run too."""
    import pandas as pd

    yield from leads(table)
    second, found = pd.read_csv(bundled("results") / "balance-a-other-rounding.csv"), list[float]()
    for run in (table, second):
        shared = run[run["labels"].between(run["labels"].min() + 1, second["labels"].max())]
        found.extend(by_seed(shared, "accuracy", sampler="balance") - by_seed(shared, "accuracy", sampler="bald"))
    claim = "The lead over BALD holds up to 100 labels, in this run and in a stored one with other rounding"
    yield above(claim, found, published="implied")


def labels_to_90(table: DataFrame, sampler: str) -> np.ndarray:
    """For each seed; a run that never gets there counts as its last round."""

    def needed(run: DataFrame) -> float:
        return min([*run["labels"][run["accuracy"] >= 0.9], run["labels"].max()])

    return where(table, sampler=sampler).groupby("seed")[["labels", "accuracy"]].apply(needed).to_numpy().ravel()


def repeated_claims(table: DataFrame) -> Iterator[Claim]:
    yield from leads(table)
    logged = dict(LOGGED)
    if "marginal_batchbald" in set(table["sampler"]):  # The estimator that made the logs.
        logged["marginal_batchbald"] = LOGGED["batchbald"]
        later = table[table["labels"] > table["labels"].min()]
        unbiased, biased = (by_seed(later, "accuracy", sampler=name) for name in ("batchbald", "marginal_batchbald"))
        yield above("The authors' estimator costs BatchBALD accuracy (mean over the run)", unbiased - biased, 0, "none")
    for sampler, (labels, *accuracies) in logged.items():
        yield near(
            f"{sampler}: labels to 90% accuracy, or all if it never gets there",
            labels,
            labels_to_90(table, sampler),
            labels / 4,
        )
        for count, accuracy in zip((100, 200, 290), accuracies, strict=True):
            found = by_seed(table, "accuracy", sampler=sampler, labels=count)
            yield near(f"{sampler}: accuracy at {count} labels", accuracy, found, 0.02)
    if {"balance", "batchbald"} <= set(table["sampler"]):
        saved = labels_to_90(table, "batchbald") - labels_to_90(table, "balance")
        yield above("BALanCe needs fewer labels to 90% than an unbiased BatchBALD (difference)", saved, 0, "60")


def large_batch_claims(table: DataFrame) -> Iterator[Claim]:
    later = table[table["labels"] > table["labels"].min()]
    for rival in ("random", "power_balance"):
        gap = by_seed(later, "accuracy", sampler=rival) - by_seed(later, "accuracy", sampler="balance")
        yield below(f"Target: the exact batch beats {rival} (its mean accuracy less BALanCe's)", gap, 0, "none")


def map_claims(table: DataFrame) -> Iterator[Claim]:
    # Equal accuracies have no correlation, although rounding can make one of them.
    varied = (rows for _, rows in table.groupby("seed") if rows["accuracy"].nunique() > 1)
    alike = [rows["accuracy"].corr(rows["neighbour_accuracy"]) for rows in varied]
    yield above("Networks that agree are alike in accuracy (correlation with the nearest one)", alike, 0, "implied")
