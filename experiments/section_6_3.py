"""Section 6.3: the behaviour of the GPA samplers.

This script runs the whole section and states tables 6.1 to 6.4. The figures are stated beside it, in
section_6_3_runtimes.py, section_6_3_update.py and section_6_3_diversity.py.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tfal.cli.reproduce import script
from tfal.reproduce import plans, text
from tfal.reproduce.claims import Claim, above, below, between, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import ours, thesis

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
ERROR_TOLERANCE = 0.25
"""Relative to the published error."""


@dataclass(frozen=True)
class Variances(plans.Setup):
    draws: tuple[str, ...] = thesis(("joint",), "one function for all rows, or not", choices=plans.DRAWS)


@dataclass(frozen=True)
class Convergence(Variances):
    """Table 6.1."""

    dataset: Any = thesis(("housing", "airline"), "the data", choices=("housing", "airline"))
    labels: int = thesis(2500, "labelled rows", least=2)
    epochs: int = thesis(2000, "epochs of training")
    pool: int = thesis(10_000, "unlabelled rows, or all that there are", least=20)
    n_draws: int = thesis(5000, "the draws that give the reference variance", least=2)
    draw_counts: tuple[int, ...] = thesis(COUNTS, "the numbers of draws compared with it", least=2)
    noise_variance: float = ours(0.1, "GPA's λ, which the thesis does not state here")


@dataclass(frozen=True)
class Regularisation(Variances):
    """Table 6.2."""

    labels: int = thesis(500, "initial labels", least=2)
    per_round: int = thesis(250, "labels that GPA adds in each round")
    rounds: int = thesis(4, "active learning rounds")
    noise_variances: tuple[float, ...] = thesis(LAMBDAS, "the values of λ compared")


@dataclass(frozen=True)
class AirlineRegularisation(Regularisation):
    """Table 6.3."""

    dataset: str = thesis("airline", "the data", choices=("housing", "airline"))


@dataclass(frozen=True)
class AgainstProcess(Variances):
    """Table 6.4."""

    epochs: int = thesis(2000, "epochs of training")
    n_draws: Any = thesis(GP_COUNTS, "the numbers of draws compared", least=2)
    noise_variance: Any = thesis(GP_LAMBDAS, "the values of λ compared")


def plan_convergence(p: Convergence, seed: int) -> Iterator[Unit]:
    if max(p.draw_counts) > p.n_draws:
        raise ValueError(f"draw_counts go up to {max(p.draw_counts)}, beyond n_draws ({p.n_draws})")
    for dataset in p.dataset:
        start = plans.network(replace(p, dataset=dataset), seed)
        for draws in p.draws:
            values: dict[str, Any] = {
                "reference_draws": p.n_draws,
                "draw_counts": p.draw_counts,
                "draws": draws,
            }
            columns, cost = {"dataset": dataset, "draws": draws}, 1 + p.n_draws * p.pool * 3e-7
            yield plans.after(
                start,
                "convergence",
                columns,
                pool=p.pool,
                cost=cost,
                noise_variance=p.noise_variance,
                **values,
            )


def plan_regularisation(p: Regularisation, seed: int) -> Iterator[Unit]:
    for draws in p.draws:
        yield plans.learning(
            plans.network(p, seed),
            "regularisation",
            {"draws": draws},
            pool=p.pool,
            per_round=p.per_round,
            rounds=p.rounds,
            draws=draws,
            noise_variances=p.noise_variances,
            **plans.sampler("gpa", n_draws=p.n_draws, noise_variance=p.noise_variance),
        )


def plan_process(p: AgainstProcess, seed: int) -> Iterator[Unit]:
    for draws in p.draws:
        values: dict[str, Any] = {
            "draw_counts": p.n_draws,
            "noise_variances": p.noise_variance,
            "draws": draws,
        }
        yield plans.after(plans.network(p, seed), "gp-correlation", {"draws": draws}, pool=p.pool, cost=6, **values)


def show_convergence(table: Any) -> str:
    parts = []
    for (dataset, draws), rows in table.groupby(["dataset", "draws"], sort=False):
        cells = rows.groupby("n_draws")[["relative_error", "correlation"]].agg(text.over_seeds)
        grid = text.markdown(["draws S", "relative absolute error", "correlation"], cells.itertuples())
        parts.append(f"**{dataset.title()}, {draws} draws**\n\n{grid}")
    return "\n\n".join(parts)


def show_correlations(table: Any, down: str, corner: str) -> str:
    points = {"correlation": "central 90% of the points", "correlation_all": "all points"}
    return "\n\n".join(
        f"**{draws.title()} draws, {which}**\n\n{text.grid(rows, down, 'noise_variance', column, corner)}"
        for draws, rows in table.groupby("draws", sort=False)
        for column, which in points.items()
    )


def cell_claims(table: Any, published: dict[int, Any], down: str, lambdas: Any, name: str) -> Iterator[Claim]:
    for row, values in published.items():
        for noise, value in zip(lambdas, values, strict=True):
            found = by_seed(table, "correlation", noise_variance=noise, **{down: row})
            yield near(f"Correlation at {row} {name}, λ = {noise:g}", value, found, CORRELATION_TOLERANCE)


def convergence_claims(table: Any) -> Iterator[Claim]:
    for dataset in ERRORS_6_1:
        for count, error, correlation in zip(COUNTS, ERRORS_6_1[dataset], CORRELATIONS_6_1[dataset], strict=True):
            rows, place = where(table, dataset=dataset, n_draws=count), f"{dataset}, {count} draws"
            yield near(f"Relative error, {place}", error, by_seed(rows, "relative_error"), ERROR_TOLERANCE * error)
            yield near(f"Correlation, {place}", correlation, by_seed(rows, "correlation"), CORRELATION_TOLERANCE)
    at_100 = {name: where(table, dataset=name, n_draws=100) for name in ERRORS_6_1}
    for dataset, rows in at_100.items():
        yield above(f"100 draws suffice on {dataset} (correlation)", by_seed(rows, "correlation"), 0.95)
    gap = by_seed(at_100["airline"], "relative_error") - by_seed(at_100["housing"], "relative_error")
    yield above("Convergence is faster on Housing (Airline's error less Housing's, 100 draws)", gap)


def convergence_gain(table: Any) -> Iterator[Claim]:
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


def regularisation_claims(table: Any, published: dict[int, Any], largest: float) -> Iterator[Claim]:
    yield from cell_claims(table, published, "labels", LAMBDAS, "labels")
    correlation = partial(by_seed, table, "correlation")
    growth = correlation(noise_variance=LAMBDAS[-1]) - correlation(noise_variance=LAMBDAS[0])
    yield above("The correlation grows with λ (largest λ less smallest)", growth)
    yield below(
        "The correlation falls over the rounds (last less first)",
        correlation(labels=1500) - correlation(labels=500),
    )
    found = table.groupby("seed")["max_sample_variance"].max()
    yield between("The largest sample variance, within a factor of 3", f"{largest:g}", found, largest / 3, largest * 3)


def process_claims(table: Any) -> Iterator[Claim]:
    yield from cell_claims(table, TABLE_6_4, "n_draws", GP_LAMBDAS, "draws")
    correlation = partial(by_seed, table, "correlation")
    sample = by_seed(table, "sample_correlation", n_draws=100)
    yield near("Correlation of the sample variance with the process's", 0.47, sample, CORRELATION_TOLERANCE)
    yield above(
        "GPA is closer to the process than the sample variance is (difference)",
        correlation(n_draws=100, noise_variance=0.1) - sample,
    )
    yield above("The correlation grows with the draws (500 less 3)", correlation(n_draws=500) - correlation(n_draws=3))
    best = where(table, n_draws=100).groupby("seed")["correlation"].max()
    yield below(
        "The correlation peaks at λ = 0.1 (shortfall at 100 draws)",
        best - correlation(n_draws=100, noise_variance=0.1),
        0.02,
    )


def ablation(item: Item, more: Callable[[Any], Iterator[Claim]] = lambda table: iter(())) -> Item:
    """The item with both kinds of draws; the thesis's claims are held against the independent ones."""
    return replace(
        item,
        name=f"ablation-{item.name}",
        section="ablation",
        title=f"{item.name.replace('-', ' ').title()} with joint and with independent draws",
        protocol=plans.with_both_draws(item.protocol),
        claims=lambda table: [*item.claims(where(table, draws="independent")), *more(table)],
    )


NOTE = "Mean ± standard deviation over {seeds} seeds."
QUICK = {"seeds": 2, "epochs": 200}
BY_LABELS = partial(show_correlations, down="labels", corner="labels \\ λ")

TABLES = [
    Item(
        "table-6.1",
        "6.3",
        "Convergence of the posterior variance with the number of draws",
        Convergence(),
        QUICK | {"labels": 500, "pool": 2000},
        plan_convergence,
        show_convergence,
        convergence_claims,
        NOTE + " The correlation is over the central 90% of the variances.",
        plans.APRIL,
    ),
    Item(
        "table-6.2",
        "6.3",
        "Correlation of posterior and sample variance on Housing",
        Regularisation(),
        QUICK,
        plan_regularisation,
        BY_LABELS,
        partial(regularisation_claims, published=TABLE_6_2, largest=2),
        NOTE,
    ),
    Item(
        "table-6.3",
        "6.3",
        "Correlation of posterior and sample variance on Airline",
        AirlineRegularisation(),
        QUICK,
        plan_regularisation,
        BY_LABELS,
        partial(regularisation_claims, published=TABLE_6_3, largest=0.2),
        NOTE,
        plans.APRIL,
    ),
    Item(
        "table-6.4",
        "6.3",
        "Correlation of GPA's variance with a fitted Gaussian process's",
        AgainstProcess(),
        QUICK,
        plan_process,
        partial(show_correlations, down="n_draws", corner="draws \\ λ"),
        process_claims,
        NOTE,
    ),
]
ITEMS = [*TABLES, ablation(TABLES[0], convergence_gain), *map(ablation, TABLES[1:])]

if __name__ == "__main__":
    raise SystemExit(script("6.3"))
