"""Section 6.4: the complete active learning framework (figures 6.8 to 6.11)."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tfal import simulation
from tfal._internal import rules
from tfal.experiments.common import learners
from tfal.experiments.common.learners import DRAWS, Epochs, ErrorTrace, ModelRecipe, SamplerChoice, TableRows, Training
from tfal.experiments.report import section_6_4 as report
from tfal.reproduce.items import Claims, Item
from tfal.reproduce.protocol import OWN, Protocol, code, ours, thesis
from tfal.reproduce.script import main
from tfal.reproduce.units import Result, Rows, Unit

MODELS = ("BNN", "NCP", "DET")
BASELINES = ("random", "variance", "infogain")
"""These use no covariance between points. They run once, with neither fine-tuning nor independent draws."""

MORE_SEEDS = "runs, each with its own initial labels and network; the thesis's five settle too little"


@dataclass(frozen=True)
class Housing(Protocol):
    """The thesis's protocol for figure 6.9, from which the section's others derive."""

    seeds: int = thesis(5, "runs, each with its own initial labels and network")

    dataset: str = thesis("housing", "the data", choices=("housing", "airline"))
    validation_month: int = ours(4, "Airline only: April; the thesis has 5, May", choices=(2, 3, 4, 5))
    labels: int = thesis(500, "initial labels", least=2)
    per_round: int = thesis(250, "labels added in each round")
    rounds: int = thesis(10, "active learning rounds")
    pool: int = thesis(14_448, "unlabelled rows, or all that there are")
    validation: int = thesis(6_192, "validation rows")

    models: tuple[str, ...] = thesis(("BNN",), "networks", choices=MODELS)
    hidden: tuple[int, ...] = thesis((100, 100), "widths of the hidden layers")
    bayesian: str = code("output", "the BNN's Bayesian kernels", choices=("output", "all"))
    prior_std: float = code(0.1, "of the output kernel's prior")
    dropout_rate: float = ours(0.1, "DET only")
    ncp_input_std: float = code(0.1, "NCP only: the noise on the inputs")
    ncp_weight: float = code(0.1, "NCP only: the weight of its prior")
    ncp_kl_weight: float = code(1.0, "NCP only: the weight of the weights' KL", least=0)

    epochs: int = thesis(1000, "epochs of each training")
    fine_tune_epochs: tuple[int, ...] = thesis((0,), "of a round's epochs, those on the new rows alone", least=0)
    minibatch: int = thesis(16, "rows in a training step")
    learning_rate: float = code(1e-4, "of Adam")
    evaluations: int = ours(20, "validation errors taken during each training")

    samplers: tuple[str, ...] = thesis((*BASELINES, "gpa"), "compared", choices=(*rules.names("regression"), OWN))
    n_draws: int = thesis(100, "Monte Carlo draws S", least=2)
    draws: tuple[str, ...] = thesis(("joint",), "one function for all rows, or not", choices=DRAWS)
    noise_variance: float = ours(
        0.1, "GPA's λ, as in section 6.3; this section gives none, and the author's code has 0.01"
    )
    gpa_batch: int = ours(1, "GPA's batch size M; the thesis names Fast GPA but no M, and the author's code has 10")
    temperature: float = ours(0.5, "of information gain's softmax, as in Hafner et al.'s code")


@dataclass(frozen=True)
class Airline(Housing):
    """Figure 6.8."""

    seeds: int = ours(20, MORE_SEEDS)
    dataset: str = thesis("airline")
    labels: int = thesis(50)
    per_round: int = thesis(50)
    pool: int = thesis(25_000)
    validation: int = thesis(10_000)
    models: tuple[str, ...] = thesis(("NCP",))
    hidden: tuple[int, ...] = thesis((50, 50))
    gpa_batch: int = thesis(5, "GPA's batch size M")


@dataclass(frozen=True)
class FineTuning(Housing):
    """Figure 6.10. Its runs without fine-tuning are those of figure 6.9."""

    seeds: int = ours(20, MORE_SEEDS)
    fine_tune_epochs: tuple[int, ...] = thesis((0, 200))
    samplers: tuple[str, ...] = ours(("random", "gpa"), "GPA, and random as a baseline")


@dataclass(frozen=True)
class ThreeModels(Housing):
    """Figure 6.11."""

    labels: int = thesis(50)
    per_round: int = thesis(50)
    models: tuple[str, ...] = thesis(MODELS)
    samplers: tuple[str, ...] = ours(("random", "gpa"), "GPA, and random as a baseline")


@dataclass(frozen=True)
class Ablation(Housing):
    """Figure 6.9, also with the draws of the author's published code."""

    samplers: tuple[str, ...] = ours(("random", "variance", "gpa"))
    draws: tuple[str, ...] = ours(DRAWS)


@dataclass(frozen=True)
class AllBayesian(Housing):
    """Figure 6.9 with the network as the tables of section 6.3 read it."""

    seeds: int = ours(3, "runs, each with its own initial labels and network")
    bayesian: str = thesis("all")
    samplers: tuple[str, ...] = ours(("random", "variance"), "the sampler whose error should rise, and the baseline")


def network(p: Housing, model: str) -> ModelRecipe:
    """One of the three networks of section 6.1. The data is already standardised."""
    recipe = partial(ModelRecipe, hidden=p.hidden, learning_rate=p.learning_rate, standardise=False)
    if model == "BNN":
        return recipe("BNN", bayesian=p.bayesian, prior_std=p.prior_std)
    if model == "NCP":
        contrast = {"input_noise_std": p.ncp_input_std, "prior_weight": p.ncp_weight}
        return recipe("NCP", prior_std=p.prior_std, kl_weight=p.ncp_kl_weight, **contrast)
    return recipe("DropoutNet", rate=p.dropout_rate)


def learning_curve(
    rows: Rows,
    seed: int,
    start: Result,
    *,
    training: Training,
    choice: SamplerChoice,
    batches: Sequence[int],
    fine_tune_epochs: int,
    draws: str,
) -> Result:
    """Algorithm 1 from the first network: pick a batch, label it, and train on from the present weights."""
    model = learners.with_draws(training.model.build(seed, start), draws)
    learner = learners.initial_learner(model, rows, seed, choice, trained=True)
    trace = ErrorTrace(learner, rows, training, start)

    def before_fit(new: NDArray[np.intp]) -> None:
        if fine_tune_epochs:
            options = trace.fit_options(fine_tune_epochs)
            model.fit(rows.x[new], rows.y[new], total_labels=len(learner.labelled), **options)
        learner.fit_options = trace.fit_options(training.fit.epochs - fine_tune_epochs)

    for _ in simulation.rounds(learner, rows.y, batches, before_fit=before_fit):
        pass
    return Result(trace.rows)


def plan(p: Housing, seed: int) -> Iterator[Unit]:
    """For each model, one first network, and from it one learning curve for each sampler."""
    if max(p.fine_tune_epochs) >= p.epochs:
        raise ValueError(f"fine_tune_epochs ({max(p.fine_tune_epochs)}) must be fewer than epochs ({p.epochs})")
    batches = [p.per_round] * p.rounds
    initial = TableRows(p.dataset, p.labels, validation=p.validation, validation_month=p.validation_month)
    with_pool = replace(initial, pool=p.pool, picks=sum(batches))
    for model, sampler in itertools.product(p.models, p.samplers):
        training = Training(network(p, model), Epochs(p.epochs, p.minibatch), p.evaluations)
        start = learners.first_network(initial, training, seed)
        choice = SamplerChoice.of(
            sampler,
            n_draws=p.n_draws,
            noise_variance=p.noise_variance,
            batch_size=p.gpa_batch,
            temperature=p.temperature,
        )
        variants = [(0, "joint")] if sampler in BASELINES else itertools.product(p.fine_tune_epochs, p.draws)
        for tuning, draws in variants:
            work = partial(
                learning_curve, training=training, choice=choice, batches=batches, fine_tune_epochs=tuning, draws=draws
            )
            columns = {"sampler": sampler, "model": model, "fine_tune_epochs": tuning, "draws": draws}
            yield Unit("curve", work, with_pool, seed, start, columns, training.seconds(p.labels, batches))


def simple_predictors(rows: Rows, seed: int, start: None) -> Result:
    """Our addition to figure 6.8: the errors of a constant and of least squares, fitted to all labels of the pool."""
    x, x_validation = (np.column_stack([part, np.ones(len(part))]) for part in (rows.x, rows.x_validation))
    predictions = {"constant": rows.y.mean(), "least squares": x_validation @ np.linalg.lstsq(x, rows.y)[0]}
    return Result([{"predictor": name, **simulation.errors(p, rows.y_validation)} for name, p in predictions.items()])


def plan_with_simple_predictors(p: Housing, seed: int) -> Iterator[Unit]:
    yield from plan(p, seed)
    data = TableRows(p.dataset, p.labels, p.pool, validation=p.validation, validation_month=p.validation_month)
    yield Unit("simple-predictors", partial(simple_predictors), data, seed, cost=0.1)


def figure(name: str, title: str, protocol: Housing, quick: Mapping[str, object], claims: Claims) -> Item:
    section = "ablation" if isinstance(protocol, Ablation | AllBayesian) else "6.4"
    note = "Lines: mean of {seeds} seeds. Bands: one standard error."
    show = partial(report.show, random_apart=isinstance(protocol, FineTuning | ThreeModels))
    if protocol.dataset == "housing":
        return Item(name, section, title, protocol, quick, plan, show, claims, note)
    note += " Validation month: {validation_month}."
    return Item(name, section, title, protocol, quick, plan_with_simple_predictors, show, claims, note, learners.APRIL)


QUICK = {"seeds": 3, "epochs": 100, "evaluations": 5}
QUICK_TUNING = QUICK | {"fine_tune_epochs": (0, 20)}
QUICK_FEW_LABELS = {"seeds": 2, "epochs": 200, "evaluations": 10}

ITEMS = [
    figure("fig-6.8", "Samplers with the NCP network on Airline", Airline(), QUICK_FEW_LABELS, report.airline_claims),
    figure("fig-6.9", "Samplers with the BNN on Housing", Housing(), QUICK, report.housing_claims),
    figure("fig-6.10", "Fine-tuning on the new labels first", FineTuning(), QUICK_TUNING, report.fine_tuning_claims),
    figure("fig-6.11", "GPA with three kinds of network", ThreeModels(), QUICK_FEW_LABELS, report.model_claims),
    figure(
        "ablation-fig-6.9",
        "Figure 6.9 with joint and with independent draws",
        Ablation(),
        QUICK,
        report.ablation_claims,
    ),
    figure(
        "ablation-all-bayesian",
        "Figure 6.9's variance sampler with every kernel Bayesian",
        AllBayesian(),
        QUICK | {"seeds": 2},
        report.variance_claims,
    ),
]

if __name__ == "__main__":
    raise SystemExit(main(__doc__, "6.4"))
