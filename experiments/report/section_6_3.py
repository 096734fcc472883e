"""Tables 6.1 to 6.4: the published numbers, our tables, and what the thesis says of them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from tfal._internal.hints import DataFrame, Series
from tfal.reproduce import text
from tfal.reproduce.claims import Claim, above, agreement, below, between, by_seed, near, where

COUNTS = (3, 5, 10, 25, 50, 100, 250, 500, 750, 1000, 2500)
LAMBDAS = (0.0001, 0.001, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0)
GP_COUNTS, GP_LAMBDAS = (3, 5, 10, 50, 100, 250, 500), (0.0001, 0.001, 0.01, 0.1, 1.0, 5.0)

ERRORS_6_1 = {
    "housing": (0.962, 0.931, 0.864, 0.692, 0.488, 0.297, 0.129, 0.064, 0.042, 0.03, 0.01),
    "airline": (0.981, 0.962, 0.916, 0.786, 0.611, 0.399, 0.183, 0.092, 0.059, 0.041, 0.012),
}
CORRELATIONS_6_1 = {
    "housing": (0.38, 0.519, 0.687, 0.883, 0.952, 0.982, 0.995, 0.998, 0.999, 0.999, 1.0),
    "airline": (0.337, 0.453, 0.625, 0.807, 0.907, 0.96, 0.988, 0.995, 0.997, 0.998, 0.999),
}
TABLE_6_2 = {
    500: (0.38, 0.44, 0.54, 0.64, 0.68, 0.79, 0.85, 0.96, 0.98),
    750: (0.15, 0.21, 0.35, 0.47, 0.52, 0.68, 0.76, 0.9, 0.94),
    1000: (0.04, 0.09, 0.23, 0.37, 0.44, 0.62, 0.71, 0.89, 0.93),
    1250: (-0.04, 0.0, 0.15, 0.31, 0.38, 0.56, 0.65, 0.86, 0.91),
    1500: (-0.12, -0.08, 0.07, 0.25, 0.34, 0.55, 0.65, 0.86, 0.91),
}
TABLE_6_3 = {
    500: (0.63, 0.72, 0.83, 0.9, 0.93, 0.98, 0.99, 1.0, 1.0),
    750: (0.45, 0.52, 0.66, 0.79, 0.84, 0.94, 0.97, 1.0, 1.0),
    1000: (0.25, 0.3, 0.44, 0.6, 0.68, 0.87, 0.93, 0.99, 1.0),
    1250: (0.19, 0.24, 0.4, 0.58, 0.66, 0.86, 0.92, 0.99, 1.0),
    1500: (0.1, 0.15, 0.32, 0.52, 0.62, 0.83, 0.9, 0.99, 0.99),
}
TABLE_6_4 = {
    3: (0.35, 0.4, 0.35, 0.4, 0.32, 0.34),
    5: (0.46, 0.42, 0.44, 0.39, 0.4, 0.45),
    10: (0.57, 0.56, 0.54, 0.58, 0.53, 0.53),
    50: (0.74, 0.73, 0.73, 0.73, 0.68, 0.61),
    100: (0.73, 0.73, 0.74, 0.75, 0.7, 0.62),
    250: (0.7, 0.71, 0.75, 0.75, 0.7, 0.64),
    500: (0.67, 0.7, 0.75, 0.76, 0.71, 0.63),
}
CORRELATION_TOLERANCE = 0.1
TABLE_TOLERANCE = 0.1
"""The largest mean gap to a table's cells that counts as agreement. No constant comes this close to any table."""
ERROR_TOLERANCE = 0.25
"""The share of a published error by which ours may differ."""


def cells(published: Mapping[int, Sequence[float]], lambdas: Sequence[float]) -> dict[tuple[int, float], float]:
    """A published grid by its row and λ."""
    return {(row, noise): v for row, values in published.items() for noise, v in zip(lambdas, values, strict=True)}


def paired(table: DataFrame, name: str) -> DataFrame:
    """Our rows of one of the four tables, with the number of their ``cell`` and the ``published`` and ``ours`` values.

    Table 6.1 is measured by its relative errors. Its correlations are near 1 in most cells, whatever the network.
    """
    published: Mapping[Any, float]
    if name == "table-6.1":
        keys = ["dataset", "n_draws"]
        published = {(data, n): v for data, values in ERRORS_6_1.items() for n, v in zip(COUNTS, values, strict=True)}
    elif name == "table-6.4":
        keys, published = ["n_draws", "noise_variance"], cells(TABLE_6_4, GP_LAMBDAS)
    else:
        keys, published = ["labels", "noise_variance"], cells(TABLE_6_2 if name == "table-6.2" else TABLE_6_3, LAMBDAS)
    found = [published.get(key) for key in table[keys].itertuples(index=False, name=None)]
    ours = table["relative_error" if name == "table-6.1" else "correlation"]
    return table.assign(cell=table.groupby(keys).ngroup(), published=found, ours=ours).dropna(subset="published")


def whole_table(table: DataFrame, name: str) -> Claim:
    return agreement("Mean gap to the table's cells", paired(table, name), TABLE_TOLERANCE)


def show_convergence(table: DataFrame) -> str:
    parts, header = [], ["draws S", "relative absolute error", "correlation"]
    for (dataset, draws), rows in table.groupby(["dataset", "draws"], sort=False):
        errors, correlations = (
            dict(zip(COUNTS, each[dataset], strict=True)) for each in (ERRORS_6_1, CORRELATIONS_6_1)
        )
        lines = [
            [
                count,
                text.beside(cell["relative_error"], errors.get(count)),
                text.beside(cell["correlation"], correlations.get(count)),
            ]
            for count, cell in rows.groupby("n_draws")
        ]
        parts.append(f"**{dataset.title()}, {draws} draws**\n\n{text.markdown(header, lines)}")
    return "\n\n".join(parts)


def show_correlations(table: DataFrame, down: str, published: Mapping[int, Sequence[float]]) -> str:
    """A grid of ``down``, which is the labels or the draws, against λ. The thesis's values stand beside the first."""
    lambdas, corner = (LAMBDAS, "labels \\ λ") if down == "labels" else (GP_LAMBDAS, "draws \\ λ")
    points = {
        "correlation": ("central 90% of the points", cells(published, lambdas)),
        "correlation_all": ("our addition: all points", {}),
    }
    return "\n\n".join(
        f"**{draws.title()} draws, {which}**\n\n{text.grid(rows, down, 'noise_variance', column, corner, beside)}"
        for draws, rows in table.groupby("draws", sort=False)
        for column, (which, beside) in points.items()
    )


def correlation_claim(claim: str, published: float, found: Series) -> Iterator[Claim]:
    """Near 1 the tolerance shrinks to half the distance, so that a constant 1 fails. A published 1 is no test."""
    if published < 1:
        yield near(claim, published, found, min(CORRELATION_TOLERANCE, (1 - published) / 2))


def cell_claims(
    table: DataFrame, published: Mapping[int, Sequence[float]], down: str, lambdas: Sequence[float], name: str
) -> Iterator[Claim]:
    for row, values in published.items():
        for noise, value in zip(lambdas, values, strict=True):
            found = by_seed(table, "correlation", noise_variance=noise, **{down: row})
            yield from correlation_claim(f"Correlation at {row} {name}, λ = {noise:g}", value, found)


def convergence_claims(table: DataFrame) -> Iterator[Claim]:
    yield whole_table(table, "table-6.1")
    for dataset in ERRORS_6_1:
        for count, error, correlation in zip(COUNTS, ERRORS_6_1[dataset], CORRELATIONS_6_1[dataset], strict=True):
            rows, place = where(table, dataset=dataset, n_draws=count), f"{dataset}, {count} draws"
            yield near(f"Relative error, {place}", error, by_seed(rows, "relative_error"), ERROR_TOLERANCE * error)
            yield from correlation_claim(f"Correlation, {place}", correlation, by_seed(rows, "correlation"))
    at_100 = {name: where(table, dataset=name, n_draws=100) for name in ERRORS_6_1}
    for dataset, rows in at_100.items():
        yield between(f"100 draws suffice on {dataset} (correlation)", "stated", by_seed(rows, "correlation"), 0.95, 1)
    gap = by_seed(at_100["airline"], "relative_error") - by_seed(at_100["housing"], "relative_error")
    yield above("Convergence is faster on Housing (Airline's error less Housing's, 100 draws)", gap)


def convergence_gain(table: DataFrame) -> Iterator[Claim]:
    for dataset in ERRORS_6_1:
        error = partial(by_seed, table, "relative_error", dataset=dataset, n_draws=100)
        ratio = error(draws="independent") / error(draws="joint")
        yield between(
            f"Joint draws have a quarter of the error at 100 draws, {dataset} (ratio)",
            "none; we expected 4",
            ratio,
            3,
            5,
        )


def regularisation_claims(table: DataFrame, name: str) -> Iterator[Claim]:
    published, largest = (TABLE_6_2, 2.0) if name == "table-6.2" else (TABLE_6_3, 0.2)
    yield whole_table(table, name)
    yield from cell_claims(table, published, "labels", LAMBDAS, "labels")
    correlation = partial(by_seed, table, "correlation")
    growth = correlation(noise_variance=LAMBDAS[-1]) - correlation(noise_variance=LAMBDAS[0])
    yield above("The correlation grows with λ (largest λ less smallest)", growth)
    change = correlation(labels=table["labels"].max()) - correlation(labels=table["labels"].min())
    yield below("The correlation falls over the rounds (last less first)", change)
    found = table.groupby("seed")["max_sample_variance"].max()
    yield between("The largest sample variance, within a factor of 3", f"{largest:g}", found, largest / 3, largest * 3)


def process_lead(table: DataFrame) -> Series:
    """How much better GPA's variance correlates with the process's than the sample variance does."""
    usual = where(table, n_draws=100, noise_variance=0.1)
    return by_seed(usual, "correlation") - by_seed(usual, "sample_correlation")


def joint_lead(table: DataFrame) -> Iterator[Claim]:
    lead = process_lead(where(table, draws="joint"))
    yield near("With joint draws, GPA's correlation is higher by 0.28", 0.28, lead, CORRELATION_TOLERANCE)


def process_claims(table: DataFrame) -> Iterator[Claim]:
    correlation = partial(by_seed, table, "correlation")
    sample = by_seed(table, "sample_correlation", n_draws=100)
    yield whole_table(table, "table-6.4")
    yield from cell_claims(table, TABLE_6_4, "n_draws", GP_LAMBDAS, "draws")
    yield near("Correlation of the sample variance with the process's", 0.47, sample, CORRELATION_TOLERANCE)
    yield above("GPA is closer to the process than the sample variance is (difference)", process_lead(table))
    yield near("GPA's correlation is higher by 0.28", 0.28, process_lead(table), CORRELATION_TOLERANCE)
    yield above("The correlation grows with the draws (500 less 3)", correlation(n_draws=500) - correlation(n_draws=3))
    best = where(table, n_draws=100).groupby("seed")["correlation"].max()
    yield below(
        "The correlation peaks at λ = 0.1 (shortfall at 100 draws)",
        best - correlation(n_draws=100, noise_variance=0.1),
        0.02,
    )
