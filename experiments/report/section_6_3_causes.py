"""The ablations of section 6.3: their tables, and what each changes against its control."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tfal._internal.hints import DataFrame, Series
from tfal.experiments.report.section_6_3 import process_lead, whole_table
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, above, by_seed, where

TABLES = {"housing": "table-6.2", "airline": "table-6.3"}
NETWORKS = {"all": "every kernel", "output": "the output kernel"}
ARMS = ("control", "no retraining", "fixed divisor")


def networks(table: DataFrame) -> Iterator[tuple[str, dict[str, Claim]]]:
    """For each table and network, its name and each arm's mean gap to the table."""
    for (dataset, bayesian), rows in table.groupby(["dataset", "bayesian"], sort=False):
        gaps = {arm: whole_table(where(rows, arm=arm), TABLES[dataset]) for arm in ARMS}
        yield f"{TABLES[dataset].replace('table-', 'Table ')}, {NETWORKS[bayesian]} Bayesian", gaps


def show_retraining(table: DataFrame) -> str:
    lines = [[name, *(gap.summary for gap in gaps.values())] for name, gaps in networks(table)]
    return text.markdown(["Mean gap to the thesis's cells", *ARMS], lines)


def retraining_claims(table: DataFrame) -> Iterator[Claim]:
    for name, gaps in networks(table):
        for arm in ARMS[1:]:
            yield replace(gaps[arm], text=f"{name}, {arm}: mean gap")
            closer = np.subtract(gaps["control"].values, gaps[arm].values)
            yield above(f"{name}, {arm}: closer than the control (difference of the gaps)", closer, published="none")


def show_kernels(table: DataFrame) -> str:
    lines = []
    for (kernel, noise), rows in table.groupby(["kernel", "process_noise"], sort=False):
        cells = [whole_table(rows, "table-6.4").summary, text.over_seeds(process_lead(rows))]
        defined = rows["correlation"].notna().all()
        lines.append([kernel, f"{noise:g}", *(cells if defined else ["undefined"] * 2)])
    return text.markdown(["Kernel", "Noise", "Mean gap to table 6.4", "GPA's lead in correlation [0.28]"], lines)


def kernel_claims(table: DataFrame) -> Iterator[Claim]:
    for (kernel, noise), rows in table.groupby(["kernel", "process_noise"], sort=False):
        if rows["correlation"].isna().any():  # The process's variance is the same everywhere.
            continue
        name = f"The {kernel} kernel with noise {noise:g}"
        yield replace(whole_table(rows, "table-6.4"), text=f"{name}: mean gap", fitted=True)
        yield above(
            f"{name}: GPA is closer to the process than the sample variance is (difference)", process_lead(rows)
        )


def factor(table: DataFrame, passes: str) -> Series:
    rows = where(table, passes=passes)
    return by_seed(rows, "seconds", sampler="rebuilding_gpa") / by_seed(rows, "seconds", sampler="fast_gpa")


def show_passes(table: DataFrame) -> str:
    lines = []
    for passes, rows in table.groupby("passes", sort=False):
        times = [by_seed(rows, "seconds", sampler=name) for name in ("fast_gpa", "rebuilding_gpa")]
        lines.append([passes, *map(text.over_seeds, [*times, factor(table, passes)])])
    return text.markdown(["Forward passes", "Fast GPA (s)", "Batch GPA, rebuilding for each pick (s)", "Factor"], lines)


def passes_claims(table: DataFrame) -> Iterator[Claim]:
    control, changed = factor(table, "one for all draws"), factor(table, "one for each draw")
    yield above("With a pass for each draw, Batch GPA over Fast GPA (time ratio)", changed, 25, "more than 25")
    yield above("A pass for each draw raises the factor (difference)", changed - control, published="none")
