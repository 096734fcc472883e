"""Beyond the thesis: which sampler saves most labels, how the defaults were chosen, and what stopping saves."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import tfal
from tfal import simulation
from tfal.experiments.common.learners import (
    APRIL,
    SECONDS_A_STEP,
    ModelRecipe,
    SamplerChoice,
    TableRows,
    initial_learner,
)
from tfal.experiments.report import label_efficiency as report
from tfal.experiments.report.label_efficiency import HALVES
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import OWN, Protocol, ours
from tfal.reproduce.units import Result, Rows, Unit

DATASETS = HALVES["tuning"] + HALVES["held-out"]
SAMPLERS = ("random", "variance", "gpa", "gpa-pool-only", "bait", "lcmd")
TUNING_SEED = 100
"""Tuning starts from this seed, so it shares none with the benchmark."""

# Each variant changes the base in one respect: its sampler, the sampler's options, or the model.
VARIANTS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "base": ("lcmd", {}, {}),
    "random": ("random", {}, {}),
    "gpa": ("gpa", {}, {}),
    "bait": ("bait", {}, {}),
    "exact-kernel": ("lcmd", {"kernel": "exact"}, {}),
    "gradient-kernel": ("lcmd", {"kernel": "gradient", "n_draws": 256}, {}),
    "ensemble-of-3": ("lcmd", {}, {"members": 3}),
    "dropout": ("lcmd", {}, {"name": "DropoutNet"}),
    "200-wide": ("lcmd", {}, {"hidden": (200, 200)}),
    "rate-0.001-no-decay": ("lcmd", {}, {"learning_rate": 1e-3, "decay": False}),
    "rate-0.001": ("lcmd", {}, {"learning_rate": 1e-3}),
    "rate-0.01": ("lcmd", {}, {"learning_rate": 1e-2}),
    "1000-steps": ("lcmd", {}, {"steps": 1000}),
    "12000-steps": ("lcmd", {}, {"steps": 12_000}),
}
STOPS = {
    "none": {},
    "noise-0.1": {"stop_at_noise": 0.1},
    "noise-0.03": {"stop_at_noise": 0.03},
    "quantile-0.99": {"stop_at_quantile": 0.99},
    "quantile-0.9": {"stop_at_quantile": 0.9},
}


@dataclass(frozen=True)
class Common(Protocol):
    seeds: int = ours(5, "runs, each with its own initial labels and network")
    datasets: tuple[str, ...] = ours(DATASETS, "the data", choices=DATASETS)
    budgets: tuple[int, ...] = ours((50, 250), "initial labels, and as many again in each round", least=2)
    rounds: int = ours(7, "active learning rounds")
    pool: int = ours(10_000, "unlabelled rows")
    validation: int = ours(5000, "validation rows")
    hidden: tuple[int, ...] = ours((100, 100), "widths of the hidden layers")
    learning_rate: float = ours(3e-3, "of Adam, falling linearly to zero in each training")
    steps: int = ours(4000, "steps of each training")


@dataclass(frozen=True)
class Tuning(Common):
    seeds: int = ours(2, f"runs, from seed {TUNING_SEED}")
    datasets: tuple[str, ...] = ours(HALVES["tuning"])
    variants: tuple[str, ...] = ours(tuple(VARIANTS), "compared", choices=tuple(VARIANTS))


@dataclass(frozen=True)
class Benchmark(Common):
    """The model is the dropout network that was release 0.1's default."""

    model: str = ours("DropoutNet", "the network", choices=("DropoutNet", "BNN", "NCP"))
    n_draws: int = ours(100, "Monte Carlo draws S", least=2)
    noise_variance: float = ours(0.1, "λ of GPA and BAIT")
    samplers: tuple[str, ...] = ours(SAMPLERS, "compared", choices=(*SAMPLERS, OWN))


@dataclass(frozen=True)
class Stopping(Benchmark):
    datasets: tuple[str, ...] = ours(("housing", "weather"))
    budgets: tuple[int, ...] = ours((250,), "initial labels, and the most in each round", least=2)
    samplers: tuple[str, ...] = ours(("random", "gpa"), "run without a rule")
    stops: tuple[str, ...] = ours(tuple(STOPS)[1:], "GPA's stopping rules", choices=tuple(STOPS))


def errors_by_round(
    rows: Rows,
    seed: int,
    start: None,
    *,
    model: ModelRecipe,
    fit: Mapping[str, object],
    choice: SamplerChoice,
    batches: Sequence[int],
) -> Result:
    """Algorithm 1 from an untrained model, with the validation errors after each round."""
    learner, table = initial_learner(model.build(seed), rows, seed, choice, trained=False), []
    learner.fit_options = dict(fit)
    for step, _ in enumerate(simulation.rounds(learner, rows.y, batches)):
        errors = simulation.errors(learner.model.predict(rows.x_validation), rows.y_validation)
        table.append({"round": step, "labels": len(learner.labelled), **errors})
    return Result(table)


class EnsembleRecipe(ModelRecipe):
    """An ensemble of ``members`` such models, each with a seed of its own."""

    def build(self, seed: int, start: Result | None = None) -> Any:
        arguments: dict[str, Any] = dict(self.arguments)
        count = arguments.pop("members")
        return tfal.models.Ensemble([ModelRecipe(self.name, **arguments).build(seed * count + i) for i in range(count)])


def arm(
    p: Common, seed: int, columns: dict[str, str], choice: SamplerChoice, changes: dict[str, Any]
) -> Iterator[Unit]:
    """One sampler and model on every data set and budget. Equal models train the same first network."""
    base = {"name": "BNN", "hidden": p.hidden, "learning_rate": p.learning_rate, "decay": True, "steps": p.steps}
    arguments: dict[str, Any] = base | changes
    model = EnsembleRecipe(**arguments) if "members" in changes else ModelRecipe(**arguments)
    cost = (p.rounds + 1) * (0.1 + arguments["steps"] * changes.get("members", 1) * SECONDS_A_STEP)
    for dataset, budget in itertools.product(p.datasets, p.budgets):
        work = partial(errors_by_round, model=model, fit={}, choice=choice, batches=[budget] * p.rounds)
        data = TableRows(dataset, budget, p.pool, budget * p.rounds, p.validation)
        yield Unit("errors", work, data, seed, columns=columns | {"dataset": dataset, "budget": budget}, cost=cost)


def plan_tuning(p: Tuning, seed: int) -> Iterator[Unit]:
    for name in p.variants:
        sampler, options, changes = VARIANTS[name]
        columns = {"variant": name, "sampler": sampler}
        yield from arm(p, TUNING_SEED + seed, columns, SamplerChoice(sampler, options), changes)


def benchmark_arm(p: Benchmark, seed: int, sampler: str, stop: str) -> Iterator[Unit]:
    """One sampler with one stopping rule. With the suffix ``-pool-only`` it does not condition on the labelled rows."""
    name, condition = sampler.removesuffix("-pool-only"), not sampler.endswith("-pool-only")
    options = {"n_draws": p.n_draws, "noise_variance": p.noise_variance, "condition": condition, **STOPS[stop]}
    return arm(p, seed, {"sampler": sampler, "stop": stop}, SamplerChoice.of(name, **options), {"name": p.model})


def plan_benchmark(p: Benchmark, seed: int) -> Iterator[Unit]:
    for sampler in p.samplers:
        yield from benchmark_arm(p, seed, sampler, "none")


def plan_stopping(p: Stopping, seed: int) -> Iterator[Unit]:
    yield from plan_benchmark(p, seed)
    for stop in p.stops:
        yield from benchmark_arm(p, seed, "gpa", stop)


QUICK = {"seeds": 1, "budgets": (50,), "rounds": 3, "pool": 2000, "steps": 1000}
LOGS = (
    "Logarithms are natural, of errors in target standard deviations, averaged over the rounds after the first "
    "training; ± is the standard deviation over {seeds} seeds."
)
SHARES = " Labels: the median share of the whole budget that the mean curve needs, and in how many cases it gets there."

ITEMS = [
    Item(
        "label-efficiency",
        "beyond",
        "Six samplers on six real data sets",
        Benchmark(),
        QUICK,
        plan_benchmark,
        report.show_benchmark,
        report.targets,
        LOGS + SHARES,
        APRIL,
    ),
    Item(
        "label-efficiency-curves",
        "beyond",
        "The learning curves of that benchmark",
        Benchmark(),
        QUICK,
        plan_benchmark,
        report.show_curves,
        note="{spread} The RMSE axes are cut above.",
        deviation=APRIL,
    ),
    Item(
        "label-efficiency-tuning",
        "beyond",
        "Choosing the defaults on half of the data sets",
        Tuning(),
        QUICK | {"datasets": ("housing",)},
        plan_tuning,
        report.show_tuning,
        note=LOGS + " The base is LCMD on the sampled kernel of a BNN with layers {hidden}, trained for {steps} steps "
        "from the rate {learning_rate}.",
    ),
    Item(
        "stopping",
        "beyond",
        "What GPA's stopping rules save",
        Stopping(),
        QUICK,
        plan_stopping,
        report.show_stopping,
        note="After {rounds} rounds; mean ± standard deviation over {seeds} seeds. "
        "RMSE is in target standard deviations.",
    ),
]
