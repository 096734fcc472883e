"""The gaps between tables 6.1 to 6.4 and ours, under each reading."""

import math

from tfal._internal.hints import DataFrame
from tfal.experiments.report.section_6_3 import whole_table
from tfal.reproduce import text
from tfal.reproduce.claims import where

READING = {"bayesian": "Bayesian kernels", "prior_std": "prior's width", "learning_rate": "learning rate"}


def gaps(rows: DataFrame) -> dict[str, float]:
    """One reading's mean gap for each table and each of that table's own open values."""
    first = where(rows, table="table-6.1").assign(dataset="housing")
    found = {
        f"6.1, λ = {noise:g}": whole_table(part, "table-6.1").mean
        for noise, part in first.groupby("noise_variance", sort=False)
    }
    for number in ("6.2", "6.3"):
        found[number] = whole_table(where(rows, table=f"table-{number}"), f"table-{number}").mean
    for name, part in where(rows, table="table-6.4").groupby("process_noise", sort=False):
        found[f"6.4, noise {name}"] = whole_table(part, "table-6.4").mean
    return found


def show(table: DataFrame) -> str:
    readings = {values: gaps(rows) for values, rows in table.groupby(list(READING), sort=False)}
    header = [*READING.values(), *next(iter(readings.values()))]
    lines = [
        [*values, *("undefined" if math.isnan(gap) else f"{gap:.3f}" for gap in found.values())]
        for values, found in readings.items()
    ]
    return f"**Mean gap to each table**\n\n{text.markdown(header, lines)}"
