"""Tables 6.1 to 6.4 under several readings of what the thesis leaves open.

These runs have seeds of their own, so that the reading of the tables is not chosen on the runs that they report.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tfal.experiments import section_6_3 as tables
from tfal.experiments.common.learners import APRIL, Training
from tfal.experiments.report import section_6_3_readings as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import Protocol, ours
from tfal.reproduce.units import Result, Rows, Unit


@dataclass(frozen=True)
class Readings(Protocol):
    """All other values are those of the four tables."""

    seeds: int = ours(1, "runs of each reading")
    first_seed: int = ours(100, "the tables themselves start at 0", least=0)
    bayesian: tuple[str, ...] = ours(("output", "all"), "the BNN's Bayesian kernels", choices=("output", "all"))
    prior_std: tuple[float, ...] = ours((0.1, 1.0), "of the output kernel's prior; the author's code has 0.1")
    learning_rate: tuple[float, ...] = ours(
        (1e-3, 1e-4), "the thesis's, and that of the author's code; all but the first run with the first prior alone"
    )
    noise_variance: tuple[float, ...] = ours((0.1, 0.01, 0.001), "λ of table 6.1, which the thesis does not state")
    process_noise: tuple[str, ...] = ours(tables.PROCESS_NOISES, tables.PROCESS_NOISE, choices=tables.PROCESS_NOISES)
    epochs_share: float = ours(1.0, "of the tables' epochs")
    pool: int = ours(2000, "table 6.1 runs on Housing alone, and on this many of its 10,000 rows", least=20)
    n_draws: int = ours(5000, "the draws that give table 6.1's reference variance", least=4)


def convergence(
    rows: Rows, seed: int, start: Result, *, training: Training, n_draws: int, noise_variances: Sequence[float]
) -> Result:
    """Table 6.1 for several λ, from the same draws."""
    pool, labelled = tables.pool_and_labelled(training.model.build(seed, start), rows, n_draws, seed)
    counts = [count for count in tables.Convergence.draw_counts if count < n_draws]
    return Result(
        [
            {"noise_variance": noise, **row}
            for noise in noise_variances
            for row in tables.errors_by_draws(pool, labelled, counts, noise)
        ]
    )


def four_tables(p: Readings, seed: int, reading: dict[str, Any]) -> Iterator[tuple[Unit, dict[str, str]]]:
    """The units of one reading, each with the columns that tell it from the others."""

    def protocol(table: Any, **values: object) -> Any:
        return table(epochs=max(1, round(p.epochs_share * table.epochs)), **reading, **values)

    first = protocol(tables.Convergence, dataset="housing", pool=p.pool)
    work = partial(convergence, training=tables.training_of(first), n_draws=p.n_draws, noise_variances=p.noise_variance)
    start = tables.trained_bnn(first, seed)
    yield Unit("convergence-by-noise", work, tables.rows_of(first), seed, start, cost=20), {"table": "table-6.1"}
    for name, dataset in (("table-6.2", "housing"), ("table-6.3", "airline")):
        for unit in tables.plan_regularisation(protocol(tables.Regularisation, dataset=dataset), seed):
            yield unit, {"table": name}
    for noise in p.process_noise:
        for unit in tables.plan_process(protocol(tables.AgainstProcess, process_noise=noise), seed):
            yield unit, {"table": "table-6.4", "process_noise": noise}


def plan(p: Readings, seed: int) -> Iterator[Unit]:
    for bayesian, prior_std, rate in itertools.product(p.bayesian, p.prior_std, p.learning_rate):
        if prior_std == p.prior_std[0] or rate == p.learning_rate[0]:
            reading = {"bayesian": bayesian, "prior_std": prior_std, "learning_rate": rate}
            for unit, columns in four_tables(p, p.first_seed + seed, reading):
                yield replace(unit, columns=reading | columns)


ITEMS = [
    Item(
        "ablation-readings",
        "ablation",
        "Tables 6.1 to 6.4 under each reading of the network",
        Readings(),
        {"epochs_share": 0.05, "n_draws": 1000},
        plan,
        report.show,
        note="A gap is the absolute difference between the thesis's cell and our mean over the seeds ({seeds}).",
        deviation=APRIL,
    )
]
