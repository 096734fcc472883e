"""The ablations of figures 6.8 and 6.9: their plots, and what each changes against its control."""

from collections.abc import Iterator

from tfal import plots
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.experiments.report import section_6_4 as figures
from tfal.experiments.report.section_6_4 import EARLY, rmse
from tfal.reproduce.claims import Claim, above, where


def show_arms(table: DataFrame, changed: str) -> Figure:
    sheet, axes = plots.figure(1, 2, panel=(5.0, 4.0), sharey=True)
    for ax, arm, title in zip(axes, ("control", "changed"), ("Control", changed), strict=True):
        plots.curves(ax, figures.round_ends(where(table, arm=arm)), "labels", "rmse")
        ax.set(title=title, xlabel="Labels", yscale="log")
        plots.fine_logarithmic(ax.yaxis)
    axes[0].set_ylabel(f"Validation RMSE {figures.UNIT}")
    return sheet


def effect(text: str, control: Series, changed: Series) -> Claim:
    return above(f"{text} (changed less control)", changed - control, published="none")


def airline_claims(table: DataFrame) -> Iterator[Claim]:
    arms = [where(table, arm=arm) for arm in ("control", "changed")]
    yield from figures.airline_claims(arms[1])
    for sampler in ("gpa", "variance"):
        leads = (rmse(arm, "random", EARLY) - rmse(arm, sampler, EARLY) for arm in arms)
        yield effect(f"The change raises the early lead of {sampler}", *leads)
    yield effect("The change raises GPA's final RMSE", *(rmse(arm, "gpa") for arm in arms))


def housing_claims(table: DataFrame) -> Iterator[Claim]:
    arms = [where(table, arm=arm) for arm in ("control", "changed")]
    yield from figures.housing_claims(arms[1])
    rises = (rmse(arm, "variance") - rmse(arm, "variance", (2,)) for arm in arms)
    yield effect("The change makes the variance sampler's RMSE rise after round 2", *rises)
    leads = (rmse(arm, "variance") - rmse(arm, "gpa") for arm in arms)
    yield effect("The change raises GPA's final lead over the variance sampler", *leads)
