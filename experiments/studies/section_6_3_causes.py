"""Ablations that ask why tables 6.2 to 6.4 and the factor 25 differ from the thesis. Each includes its control."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import tfal
from tfal.datasets.split import Array
from tfal.experiments import section_6_3 as tables
from tfal.experiments.common.learners import APRIL, Training
from tfal.experiments.parts.section_6_3_runtimes import rebuilding_gpa
from tfal.experiments.report import section_6_3_causes as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import ours, thesis
from tfal.reproduce.units import Result, Rows, Unit

FIRST_SEED = "the ablation was chosen in trials on the first few seeds"


@dataclass(frozen=True)
class Retraining(tables.Regularisation):
    """Tables 6.2 and 6.3. The thesis's variances seem to shrink less over the rounds than ours."""

    seeds: int = ours(5)
    first_seed: int = ours(5, FIRST_SEED, least=0)
    dataset: tuple[str, ...] = thesis(("housing", "airline"))  # type: ignore[assignment]
    bayesian: tuple[str, ...] = ours(("all", "output"))  # type: ignore[assignment]


@dataclass(frozen=True)
class Kernels(tables.Setup):
    """Table 6.4, against a Gaussian process whose kernel is optimised, and against one whose kernel is fixed."""

    seeds: int = ours(5)
    first_seed: int = ours(5, FIRST_SEED, least=0)
    epochs: int = thesis(2000)
    bayesian: str = ours("all", "as in table 6.4")
    n_draws: tuple[int, ...] = thesis(tables.AgainstProcess.n_draws)  # type: ignore[assignment]
    noise_variance: tuple[float, ...] = thesis(tables.AgainstProcess.noise_variance)  # type: ignore[assignment]
    process_noises: tuple[float, ...] = ours((1e-10, 0.01, 0.1), "scikit-learn's default, and the two usual λ")


@dataclass(frozen=True)
class ForwardPasses(tables.Setup):
    """Figure 6.1's last point, with the time that the draws take."""

    seeds: int = ours(5)
    labels: int = thesis(250)
    pool: int = ours(1000, "unlabelled rows, as in figure 6.1")
    picks: int = thesis(100, "the number of picks timed")


def plan_retraining(p: Retraining, seed: int) -> Iterator[Unit]:
    for dataset, bayesian in itertools.product(p.dataset, p.bayesian):
        one = replace(p, dataset=dataset, bayesian=bayesian)  # type: ignore[arg-type]
        for control in tables.plan_regularisation(one, p.first_seed + seed):
            work, columns = control.function, {"dataset": dataset, "bayesian": bayesian}
            training = tables.training_of(one)
            untrained = replace(training, fit=replace(training.fit, epochs=0))
            arms = {
                "control": control,
                "no retraining": replace(control, function=partial(work, training=untrained), cost=2),
                "fixed divisor": replace(control, function=partial(work, kl_divisor=p.labels)),
            }
            for arm, unit in arms.items():
                yield replace(unit, columns=columns | {"arm": arm})


def against_kernels(
    rows: Rows,
    seed: int,
    start: Result,
    *,
    training: Training,
    draw_counts: Sequence[int],
    noise_variances: Sequence[float],
    process_noises: Sequence[float],
) -> Result:
    """Table 6.4 for each kernel and each noise of the process, from the same draws."""
    from tfal.experiments.parts import _gaussian_process as gaussian_process

    references = {}
    for kernel, noise in itertools.product(("optimised", "fixed"), process_noises):
        start_from = gaussian_process.unit_kernel(noise, fixed=kernel == "fixed")
        process = gaussian_process.fit(rows.x[: rows.labels], rows.y[: rows.labels], start_from)
        references[kernel, noise] = gaussian_process.variance(process, rows.x[rows.labels :])

    pool, labelled = tables.pool_and_labelled(training.model.build(seed, start), rows, max(draw_counts), seed)
    table = []
    for count, noise_variance in itertools.product(draw_counts, noise_variances):
        posterior = tables.posterior_variance(pool[:count], labelled[:count], noise_variance)
        sample = pool[:count].var(axis=0, ddof=1)
        for (kernel, noise), reference in references.items():
            table.append(
                {
                    "kernel": kernel,
                    "process_noise": noise,
                    "n_draws": count,
                    "noise_variance": noise_variance,
                    "correlation": tables.correlations(posterior, reference)["correlation"],
                    "sample_correlation": tables.correlations(sample, reference)["correlation"],
                }
            )
    return Result(table)


def plan_kernels(p: Kernels, seed: int) -> Iterator[Unit]:
    work = partial(
        against_kernels,
        training=tables.training_of(p),
        draw_counts=p.n_draws,
        noise_variances=p.noise_variance,
        process_noises=p.process_noises,
    )
    seed += p.first_seed
    yield Unit("gp-kernels", work, tables.rows_of(p), seed, tables.trained_bnn(p, seed), cost=15)


def time_with_draws(rows: Rows, seed: int, start: Result, *, gpa: tables.Sampling) -> Result:
    """The CPU time from the trained network to the picks. Fast GPA draws once, and Batch GPA for each pick."""
    model = gpa.model.build(seed, start)

    def one_for_all(seed: int) -> Array:
        return model.draws(rows.x, gpa.n_draws, seed=seed)

    def one_for_each(seed: int) -> Array:
        return np.concatenate([model.draws(rows.x, 1, seed=seed * gpa.n_draws + k) for k in range(gpa.n_draws)])

    def fast(draw: Callable[[int], Array], n: int) -> None:
        labelled, pool = np.split(draw(0), [rows.labels], axis=1)
        tfal.samplers.fast_gpa(pool, n, labelled=labelled, noise_variance=gpa.noise_variance)

    def rebuilding(draw: Callable[[int], Array], n: int) -> None:
        rebuilding_gpa(draw, rows, n, batch_size=1, noise_variance=gpa.noise_variance)

    table = []
    for passes, draw in (("one for all draws", one_for_all), ("one for each draw", one_for_each)):
        for sampler, select in (("fast_gpa", fast), ("rebuilding_gpa", rebuilding)):
            select(draw, 1)  # Compiles, and warms the caches.
            began = time.process_time()
            select(draw, rows.picks)
            table.append({"passes": passes, "sampler": sampler, "seconds": time.process_time() - began})
    return Result(table)


def plan_passes(p: ForwardPasses, seed: int) -> Iterator[Unit]:
    work = partial(time_with_draws, gpa=tables.sampling_of(p))
    yield Unit("time-with-draws", work, tables.rows_of(p, p.picks), seed, tables.trained_bnn(p, seed), cost=30)


NOTE = "Mean ± standard deviation over {seeds} seeds."
ITEMS = [
    Item(
        "ablation-retraining",
        "ablation",
        "Tables 6.2 and 6.3 without retraining, and with a fixed divisor of the KL term",
        Retraining(),
        {"seeds": 1, "epochs": 100, "bayesian": ("output",)},
        plan_retraining,
        report.show_retraining,
        report.retraining_claims,
        NOTE + " The fixed divisor is the initial number of labels, {labels}.",
        APRIL,
    ),
    Item(
        "ablation-kernel",
        "ablation",
        "Table 6.4 with an optimised and with a fixed kernel",
        Kernels(),
        tables.QUICK,
        plan_kernels,
        report.show_kernels,
        report.kernel_claims,
        NOTE + " The fixed kernel is scikit-learn's default, an RBF of size 1 and length 1.",
    ),
    Item(
        "ablation-forward-passes",
        "ablation",
        "The factor 25, with a forward pass for each draw",
        ForwardPasses(),
        {"seeds": 1, "epochs": 100},
        plan_passes,
        report.show_passes,
        report.passes_claims,
        NOTE + " Times are CPU seconds for {picks} picks, draws included, taken in turn in one process.",
    ),
]
