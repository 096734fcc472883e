"""The plots and claims of our ablations of BALanCe."""

from collections.abc import Iterator

from tfal import plots
from tfal._internal.hints import Axes, DataFrame, Figure
from tfal.experiments.report import balance as panels
from tfal.reproduce.claims import Claim, above, by_seed, near, where

AT_80_LABELS = {"random": 0.832, "balance": 0.896}
"""The accuracies in the authors' figure of their logged trials."""
AT_100_LABELS = {sampler: panels.LOGGED[sampler][1] for sampler in AT_80_LABELS}
TITLES = {
    "nothing": "Everything reduced",
    "network": "The authors' network",
    "training": "The authors' training and test",
    "pairs": "The authors' 100 pairs",
    "pool": "The authors' pool",
}


def show_reductions(table: DataFrame) -> Figure:
    parts = table["restored"].unique()
    sheet, axes = plots.figure(1, len(parts), panel=(2.9 if len(parts) > 2 else 4.0, 3.8), sharey=True)
    for ax, part in zip(axes, parts, strict=True):
        plots.curves(ax, where(table, restored=part), "labels", "accuracy", legend=False)
        _mark_the_authors_results(ax, {80: AT_80_LABELS})
        ax.set_title(TITLES[part], fontsize=10)
        ax.set_xlabel("Labels, with the initial ones")
    axes[0].set_ylabel("Test accuracy")
    axes[0].legend(frameon=False, fontsize=8, loc="lower right")
    return sheet


def show_unreduced(table: DataFrame) -> Figure:
    sheet = panels.show(table, "accuracy")
    _mark_the_authors_results(sheet.axes[0], {80: AT_80_LABELS, 100: AT_100_LABELS})
    sheet.axes[0].legend(frameon=False, fontsize=9)
    return sheet


def _mark_the_authors_results(ax: Axes, by_labels: dict[int, dict[str, float]]) -> None:
    for sampler in AT_80_LABELS:
        label, accuracies = f"Authors: {plots.name(sampler)}", [logged[sampler] for logged in by_labels.values()]
        ax.plot(list(by_labels), accuracies, "D", color=plots.colour(sampler), markeredgecolor="white", label=label)


def reduction_claims(table: DataFrame) -> Iterator[Claim]:
    late = table[table["labels"] >= 60]  # One label count alone is too noisy for three seeds.
    reduced = by_seed(late, "accuracy", sampler="balance", restored="nothing")
    for part in table["restored"].unique():
        balance, random = (by_seed(late, "accuracy", sampler=name, restored=part) for name in ("balance", "random"))
        if part != "nothing":
            yield above(
                f"{TITLES[part]}: BALanCe gains (mean accuracy from 60 labels on)", balance - reduced, 0, "none"
            )
        yield above(f"{TITLES[part]}: BALanCe leads random (likewise)", balance - random, 0, "implied")
        at_80 = by_seed(table, "accuracy", sampler="balance", restored=part, labels=80)
        yield near(f"{TITLES[part]}: BALanCe's accuracy at 80 labels", AT_80_LABELS["balance"], at_80, 0.02)


def unreduced_claims(table: DataFrame) -> Iterator[Claim]:
    yield from panels.leads(table)
    for labels, logged in {80: AT_80_LABELS, 100: AT_100_LABELS}.items():
        found = {sampler: by_seed(table, "accuracy", sampler=sampler, labels=labels) for sampler in logged}
        for sampler, accuracy in logged.items():
            yield near(f"{sampler}: accuracy at {labels} labels", accuracy, found[sampler], 0.02)
        lead, logged_lead = found["balance"] - found["random"], logged["balance"] - logged["random"]
        yield above(f"BALanCe's lead over random at {labels} labels", lead, 0, f"{logged_lead:.3f}")
