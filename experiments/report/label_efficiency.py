"""Label efficiency: the tables and plots of the benchmark, and our own targets."""

import math
from collections.abc import Iterator
from statistics import fmean, median

from tfal import plots, simulation
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, below, by_seed, where

HALVES = {"tuning": ("housing", "diamonds", "storms"), "held-out": ("airline", "weather", "hotels")}


def mean_log(rows: DataFrame, column: str) -> Series:
    """Each seed's mean natural logarithm over data sets, budgets, and the rounds after the first training."""
    later = rows[rows["round"] > 0]
    return by_seed(later.assign(log=later[column].map(math.log)), "log")


def against_random(table: DataFrame, rows: DataFrame) -> Series:
    """Each seed's change of RMSE against random selection, in percent, from the mean logarithms."""
    return 100 * (mean_log(rows, "rmse") - mean_log(where(table, sampler="random"), "rmse")).map(math.expm1)


def shares_needed(table: DataFrame, sampler: str, rival: str) -> list[float]:
    """For each data set and budget, the share of all labels with which a mean curve reaches the rival's end."""
    shares = []
    for _, case in table.groupby(["dataset", "budget"]):
        own, other = (where(case, sampler=name).groupby("labels")["rmse"].mean() for name in (sampler, rival))
        if len(own) and len(other):
            shares.append(simulation.labels_to_reach(own.index, own, other.iloc[-1]) / other.index[-1])
    return shares


def share_text(shares: list[float]) -> str:
    middle = median(shares) if shares else math.inf
    reached = f"{sum(map(math.isfinite, shares))} of {len(shares)}"
    return f"{middle:.0%} ({reached})" if math.isfinite(middle) else f"- ({reached})"


def summary(table: DataFrame) -> str:
    header = ["sampler", "log RMSE", "log MAE", "log maximum error", "RMSE against random (%)"]
    lines = [
        [
            plots.name(sampler),
            *(text.over_seeds(mean_log(rows, column)) for column in ("rmse", "mae", "max_error")),
            text.over_seeds(against_random(table, rows)),
            *(share_text(shares_needed(table, sampler, rival)) for rival in ("gpa", "random")),
        ]
        for sampler, rows in table.groupby("sampler", sort=False)
    ]
    return text.markdown([*header, "labels to GPA's final RMSE", "labels to random's"], lines)


def show_benchmark(table: DataFrame) -> str:
    parts = {
        f"The {half} sets: {', '.join(names)}": table[table["dataset"].isin(names)] for half, names in HALVES.items()
    }
    parts |= {f"All sets, {budget} labels a round": rows for budget, rows in table.groupby("budget")}
    parts |= {str(dataset).title(): rows for dataset, rows in table.groupby("dataset", sort=False)}
    return "\n\n".join(
        f"**{title}**\n\n{summary(rows)}" for title, rows in ({"All sets": table} | parts).items() if len(rows)
    )


def show_curves(table: DataFrame) -> Figure:
    cases = table.groupby(["dataset", "budget"], sort=False)
    columns = min(4, len(cases))
    sheet, axes = plots.figure(math.ceil(len(cases) / columns), columns, panel=(3.7, 3.0))
    for ax, ((dataset, budget), rows) in zip(axes, cases, strict=False):
        plots.curves(ax, rows, "labels", "rmse", legend=False)
        later = rows[rows["round"] > 0].groupby(["sampler", "labels"])["rmse"].mean()
        low = rows["rmse"].min()
        ax.set_ylim(low - 0.05 * (later.max() - low), later.max() + 0.2 * (later.max() - low))
        ax.set(xlabel="Labels", ylabel="RMSE (target standard deviations)", title=f"{dataset}, {budget} a round")
    sheet.legend(*axes[0].get_legend_handles_labels(), frameon=False, loc="outside right center")
    return sheet


def show_tuning(table: DataFrame) -> str:
    base = mean_log(where(table, variant="base"), "rmse")
    lines = [
        [
            variant,
            text.over_seeds(mean_log(rows, "rmse")),
            text.over_seeds(100 * (mean_log(rows, "rmse") - base).map(math.expm1)),
            *(text.number(mean_log(part, "rmse").mean()) for _, part in rows.groupby("dataset", sort=False)),
        ]
        for variant, rows in table.groupby("variant", sort=False)
    ]
    return text.markdown(["variant", "log RMSE", "RMSE against the base (%)", *table["dataset"].unique()], lines)


def show_stopping(table: DataFrame) -> str:
    lines = []
    for (dataset, budget), case in table.groupby(["dataset", "budget"], sort=False):
        fixed = where(case, sampler="gpa", stop="none").groupby("labels")["rmse"].mean()
        for (sampler, stop), rows in where(case, round=case["round"].max()).groupby(["sampler", "stop"], sort=False):
            needed = simulation.labels_to_reach(fixed.index, fixed, rows["rmse"].mean())
            saved = 100 * (1 - rows["labels"] / (budget * (rows["round"] + 1)))
            cells = map(text.over_seeds, (rows["labels"], saved, rows["rmse"]))
            lines.append([dataset, plots.name(sampler), stop, *cells, f"{needed:.0f}" if needed < math.inf else "-"])
    header = ["data", "sampler", "rule", "labels used", "labels saved (%)", "final RMSE"]
    return text.markdown([*header, "labels with which full batches of GPA reach it"], lines)


def targets(table: DataFrame) -> Iterator[Claim]:
    """17% is the best that Holzmüller et al. publish, on their own data; half the labels is our own aim."""
    for name, rows in (("all sets", table), ("held-out sets", table[table["dataset"].isin(HALVES["held-out"])])):
        change = against_random(rows, where(rows, sampler="lcmd"))
        yield below(f"Target: the default's RMSE is 17% below random's, {name} (%)", change, -17, "-17, on other data")
        shares = [shares_needed(one, "lcmd", "gpa") for _, one in rows.groupby("seed")]
        capped = [fmean(min(share, 1) for share in each) for each in shares if each]
        yield below(
            f"Target: the default reaches GPA's final RMSE with half the labels, {name} (mean share, 1 if never)",
            capped,
            0.5,
            "none; our aim is 0.5",
        )
