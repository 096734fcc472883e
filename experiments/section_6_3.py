"""Section 6.3: the behaviour of the GPA samplers.

This script runs the whole section and states tables 6.1 to 6.4. The figures are stated beside it, in
parts/section_6_3_runtimes.py, parts/section_6_3_update.py and parts/section_6_3_diversity.py.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import tfal
from tfal import simulation
from tfal.datasets.split import Array
from tfal.experiments.common import learners
from tfal.experiments.common.learners import DRAWS, Epochs, ModelRecipe, SamplerChoice, TableRows, Training
from tfal.experiments.report import section_6_3 as report
from tfal.reproduce.claims import where
from tfal.reproduce.items import Claims, Item
from tfal.reproduce.protocol import Protocol, code, fitted, ours, thesis
from tfal.reproduce.script import main
from tfal.reproduce.units import Result, Row, Rows, Unit

PROCESS_NOISES = ("fitted", "lambda", "none")
PROCESS_NOISE = "the Gaussian process's noise: fitted to the labels, 0.1 like the usual λ, or none"


@dataclass(frozen=True)
class Setup(Protocol):
    """What section 6.3 uses unless it notes otherwise."""

    seeds: int = thesis(10, "runs, each with its own initial labels and network")
    dataset: str = thesis("housing", "the data", choices=("housing", "airline"))
    validation_month: int = ours(4, "Airline only: April; the thesis has 5, May", choices=(2, 3, 4, 5))
    labels: int = thesis(1000, "initial labels", least=2)
    pool: int = thesis(5000, "unlabelled rows, or all that there are")
    hidden: tuple[int, ...] = thesis((100, 100), "widths of the hidden layers")
    epochs: int = thesis(1000, "epochs of each training")
    minibatch: int = thesis(16, "rows in a training step")
    learning_rate: float = thesis(1e-3, "of Adam")
    bayesian: str = code("output", "the BNN's Bayesian kernels", choices=("output", "all"))
    prior_std: float = code(0.1, "of the output kernel's prior")
    n_draws: int = thesis(100, "Monte Carlo draws S", least=2)
    noise_variance: float = thesis(0.1, "GPA's λ")


@dataclass(frozen=True)
class Variances(Setup):
    """The four tables share this reading. studies/section_6_3_readings.py measures the others."""

    bayesian: str = fitted("all", "as the thesis's text has it, but adopted after seeing that it fits these tables")
    draws: tuple[str, ...] = thesis(("joint",), "one function for all rows, or not", choices=DRAWS)


@dataclass(frozen=True)
class Convergence(Variances):
    """Table 6.1."""

    dataset: tuple[str, ...] = thesis(("housing", "airline"))  # type: ignore[assignment]
    labels: int = thesis(2500, "labelled rows")
    epochs: int = thesis(2000)
    pool: int = thesis(10_000, least=20)
    n_draws: int = thesis(5000, "the draws that give the reference variance")
    draw_counts: tuple[int, ...] = thesis(report.COUNTS, "the numbers of draws compared with it", least=2)
    noise_variance: float = ours(0.1, "GPA's λ, which the thesis does not state here")


@dataclass(frozen=True)
class Regularisation(Variances):
    """Table 6.2, and table 6.3 on Airline."""

    labels: int = thesis(500)
    per_round: int = thesis(250, "labels that GPA adds in each round")
    rounds: int = thesis(4, "active learning rounds")
    noise_variances: tuple[float, ...] = thesis(report.LAMBDAS, "the values of λ compared")


@dataclass(frozen=True)
class AgainstProcess(Variances):
    """Table 6.4."""

    epochs: int = thesis(2000)
    n_draws: tuple[int, ...] = thesis(report.GP_COUNTS, "the numbers of draws compared")  # type: ignore[assignment]
    noise_variance: tuple[float, ...] = thesis(report.GP_LAMBDAS, "the values of λ compared")  # type: ignore[assignment]
    process_noise: str = fitted("lambda", PROCESS_NOISE, choices=PROCESS_NOISES)


# The ablations have the network of the author's published code, and also run with its independent draws.
@dataclass(frozen=True)
class ConvergenceAblation(Convergence):
    bayesian: str = code("output")
    draws: tuple[str, ...] = ours(DRAWS)


@dataclass(frozen=True)
class RegularisationAblation(Regularisation):
    bayesian: str = code("output")
    draws: tuple[str, ...] = ours(DRAWS)


@dataclass(frozen=True)
class AgainstProcessAblation(AgainstProcess):
    process_noise: str = ours("fitted")
    bayesian: str = code("output")
    draws: tuple[str, ...] = ours(DRAWS)


def training_of(p: Setup) -> Training:
    model = ModelRecipe(
        "BNN",
        hidden=p.hidden,
        learning_rate=p.learning_rate,
        bayesian=p.bayesian,
        prior_std=p.prior_std,
        standardise=False,
    )
    return Training(model, Epochs(p.epochs, p.minibatch))


@dataclass(frozen=True, kw_only=True)
class Sampling(Training):
    """The BNN's training, with the number of draws S and the λ that GPA takes."""

    n_draws: int
    noise_variance: float


def sampling_of(p: Setup) -> Sampling:
    return Sampling(**vars(training_of(p)), n_draws=p.n_draws, noise_variance=p.noise_variance)


def rows_of(p: Setup, picks: int = 1) -> TableRows:
    return TableRows(p.dataset, p.labels, p.pool, picks, validation_month=p.validation_month)


def trained_bnn(p: Setup, seed: int) -> Unit:
    """The unit that trains the BNN on the initial labels. All of the section's work starts from it."""
    return learners.first_network(
        TableRows(p.dataset, p.labels, validation_month=p.validation_month), training_of(p), seed
    )


def pool_and_labelled(model: "tfal.models.Model", rows: Rows, n_draws: int, seed: int) -> tuple[Array, Array]:
    """The same draws on the pool and on the labelled rows, each ``[n_draws, points]``."""
    draws = model.draws(rows.x, n_draws, seed=seed)
    return np.ascontiguousarray(draws[:, rows.labels :]), np.ascontiguousarray(draws[:, : rows.labels])


def posterior_variance(pool: Array, labelled: Array, noise_variance: float) -> Array:
    """Equation 5.10 at each point of the pool."""
    from tfal.samplers import posterior

    return posterior.variance(pool, labelled=labelled, noise_variance=noise_variance)


def pearson(a: Array, b: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.corrcoef(a, b)[0, 1])


def correlations(values: Array, reference: Array) -> dict[str, float]:
    """Over all points, and over those whose ``reference`` lies in its central 90%."""
    low, high = np.quantile(reference, [0.05, 0.95])
    central = (low <= reference) & (reference <= high)
    return {"correlation": pearson(values[central], reference[central]), "correlation_all": pearson(values, reference)}


def convergence(
    rows: Rows,
    seed: int,
    start: Result,
    *,
    training: Training,
    draws: str,
    reference_draws: int,
    draw_counts: Sequence[int],
    noise_variance: float,
) -> Result:
    """Table 6.1: the posterior variance from the first S draws, against that from all of them."""
    model = learners.with_draws(training.model.build(seed, start), draws)
    pool, labelled = pool_and_labelled(model, rows, reference_draws, seed)
    return Result(errors_by_draws(pool, labelled, draw_counts, noise_variance))


def errors_by_draws(pool: Array, labelled: Array, draw_counts: Sequence[int], noise_variance: float) -> list[Row]:
    final, table = posterior_variance(pool, labelled, noise_variance), []
    for count in draw_counts:
        values = posterior_variance(pool[:count], labelled[:count], noise_variance)
        error = float(np.mean(np.abs(values - final) / final))
        table.append({"n_draws": count, "relative_error": error, **correlations(values, final)})
    return table


def plan_convergence(p: Convergence, seed: int) -> Iterator[Unit]:
    if max(p.draw_counts) > p.n_draws:
        raise ValueError(f"draw_counts go up to {max(p.draw_counts)}, beyond n_draws ({p.n_draws})")
    work = partial(
        convergence,
        training=training_of(p),
        reference_draws=p.n_draws,
        draw_counts=p.draw_counts,
        noise_variance=p.noise_variance,
    )
    for dataset, draws in itertools.product(p.dataset, p.draws):
        one, columns = replace(p, dataset=dataset), {"dataset": dataset, "draws": draws}  # type: ignore[arg-type]
        start, cost = trained_bnn(one, seed), 1 + p.n_draws * p.pool * 3e-7
        yield Unit("convergence", partial(work, draws=draws), rows_of(one), seed, start, columns, cost)


def regularisation(
    rows: Rows,
    seed: int,
    start: Result,
    *,
    training: Training,
    draws: str,
    choice: SamplerChoice,
    batches: Sequence[int],
    noise_variances: Sequence[float],
    kl_divisor: int | None = None,
) -> Result:
    """Tables 6.2 and 6.3: in each round, the posterior variance for several λ against the sample variance.

    The KL term is divided by the number of labels, unless an ablation gives a ``kl_divisor``.
    """
    model = learners.with_draws(training.model.build(seed, start), draws)
    learner, table = learners.initial_learner(model, rows, seed, choice, training.fit, trained=True), []

    def keep_divisor(new: object) -> None:
        nonlocal model
        if kl_divisor:
            state, weight = model.get_state(), len(learner.labelled) / kl_divisor
            learner.model = model = tfal.models.BNN(**model.get_config() | {"kl_weight": weight})
            model.set_state(state)

    for _ in simulation.rounds(learner, rows.y, batches, before_fit=keep_divisor):
        drawn = model.draws(rows.x, choice.sampler_options["n_draws"], seed=seed)
        pool, labelled = drawn[:, learner.available], drawn[:, learner.labelled]
        sample = pool.var(axis=0, ddof=1)
        for noise in noise_variances:
            at = {"labels": labelled.shape[1], "noise_variance": noise}
            found = correlations(posterior_variance(pool, labelled, noise), sample)
            table.append(at | found | {"max_sample_variance": float(sample.max())})
    return Result(table)


def plan_regularisation(p: Regularisation, seed: int) -> Iterator[Unit]:
    training, batches = training_of(p), [p.per_round] * p.rounds
    choice = SamplerChoice.of("gpa", n_draws=p.n_draws, noise_variance=p.noise_variance)
    work = partial(regularisation, training=training, choice=choice, batches=batches, noise_variances=p.noise_variances)
    data, start, cost = rows_of(p, sum(batches)), trained_bnn(p, seed), training.seconds(p.labels, batches)
    for draws in p.draws:
        yield Unit("regularisation", partial(work, draws=draws), data, seed, start, {"draws": draws}, cost)


def against_process(
    rows: Rows,
    seed: int,
    start: Result,
    *,
    training: Training,
    draws: str,
    draw_counts: Sequence[int],
    noise_variances: Sequence[float],
    process_noise: str = "fitted",
) -> Result:
    """Table 6.4: the posterior variance against that of a Gaussian process fitted to the labels."""
    from tfal.experiments.parts import _gaussian_process as gaussian_process

    process = gaussian_process.fit_with_noise(process_noise, rows.x[: rows.labels], rows.y[: rows.labels])
    reference = gaussian_process.variance(process, rows.x[rows.labels :])
    kernel = {"gp_length_scale": process.kernel_.k1.k2.length_scale, "gp_noise": process.kernel_.k2.noise_level}
    model = learners.with_draws(training.model.build(seed, start), draws)
    pool, labelled = pool_and_labelled(model, rows, max(draw_counts), seed)
    table = []
    for count in draw_counts:
        sample = correlations(pool[:count].var(axis=0, ddof=1), reference)
        others = {f"sample_{name}": value for name, value in sample.items()} | kernel
        for noise in noise_variances:
            values = posterior_variance(pool[:count], labelled[:count], noise)
            table.append({"n_draws": count, "noise_variance": noise} | correlations(values, reference) | others)
    return Result(table)


def plan_process(p: AgainstProcess, seed: int) -> Iterator[Unit]:
    work = partial(against_process, training=training_of(p), draw_counts=p.n_draws, noise_variances=p.noise_variance)
    if p.process_noise != "fitted":  # The function's default stays out of the units' keys.
        work = partial(work, process_noise=p.process_noise)
    start = trained_bnn(p, seed)
    for draws in p.draws:
        yield Unit("gp-correlation", partial(work, draws=draws), rows_of(p), seed, start, {"draws": draws}, cost=6)


def ablation(item: Item, protocol: Variances, more: Claims = lambda table: ()) -> Item:
    """The item with both kinds of draws; the thesis's claims are held against the independent ones."""
    return replace(
        item,
        name=f"ablation-{item.name}",
        section="ablation",
        title=f"{item.name.replace('-', ' ').title()} with joint and with independent draws",
        protocol=protocol,
        claims=lambda table: [*item.claims(where(table, draws="independent")), *more(table)],
    )


def with_fitted_reading(item: Item) -> Item:
    """The item, where agreement with the thesis's numbers is inconclusive. Its statements are judged as usual."""
    return replace(
        item,
        claims=lambda table: [replace(claim, fitted=claim.published != "stated") for claim in item.claims(table)],
        deviation=f"The reading was fitted to the thesis's numbers. {item.deviation}".strip(),
    )


NOTE = "Mean ± standard deviation over {seeds} seeds, with the thesis's value in brackets."
QUICK = {"seeds": 2, "epochs": 200}

TABLES = [
    Item(
        "table-6.1",
        "6.3",
        "Convergence of the posterior variance with the number of draws",
        Convergence(),
        QUICK | {"labels": 500, "pool": 2000},
        plan_convergence,
        report.show_convergence,
        report.convergence_claims,
        NOTE + " The correlation is over the central 90% of the variances.",
        learners.APRIL,
    ),
    Item(
        "table-6.2",
        "6.3",
        "Correlation of posterior and sample variance on Housing",
        Regularisation(),
        QUICK,
        plan_regularisation,
        partial(report.show_correlations, down="labels", published=report.TABLE_6_2),
        partial(report.regularisation_claims, name="table-6.2"),
        NOTE,
    ),
    Item(
        "table-6.3",
        "6.3",
        "Correlation of posterior and sample variance on Airline",
        Regularisation(dataset="airline"),
        QUICK,
        plan_regularisation,
        partial(report.show_correlations, down="labels", published=report.TABLE_6_3),
        partial(report.regularisation_claims, name="table-6.3"),
        NOTE,
        learners.APRIL,
    ),
    Item(
        "table-6.4",
        "6.3",
        "Correlation of GPA's variance with a fitted Gaussian process's",
        AgainstProcess(),
        QUICK,
        plan_process,
        partial(report.show_correlations, down="n_draws", published=report.TABLE_6_4),
        report.process_claims,
        NOTE,
    ),
]
ITEMS = [
    *map(with_fitted_reading, TABLES),
    ablation(TABLES[0], ConvergenceAblation(), report.convergence_gain),
    ablation(TABLES[1], RegularisationAblation()),
    ablation(TABLES[2], RegularisationAblation(dataset="airline")),
    ablation(TABLES[3], AgainstProcessAblation(), report.joint_lead),
]

if __name__ == "__main__":
    raise SystemExit(main(__doc__, "6.3"))
