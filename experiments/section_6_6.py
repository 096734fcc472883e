"""Section 6.6 and appendix A.2: the satellite's Hamilton-Jacobi-Bellman equation.

This script states the protocols. The functions that run them are in parts/section_6_6_work.py.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from tfal.datasets.satellite.states import SEQUENCES
from tfal.experiments.common.learners import ModelRecipe, SamplerChoice
from tfal.experiments.parts import section_6_6_work as work
from tfal.experiments.report import section_6_6 as report
from tfal.experiments.report.section_6_6 import METHODS
from tfal.reproduce.items import Claims, Item, Show
from tfal.reproduce.protocol import OWN, Protocol, code, ours, thesis
from tfal.reproduce.script import main
from tfal.reproduce.units import Unit

SAMPLERS = (*METHODS, "lcmd", "bait", "variance")


@dataclass(frozen=True)
class Setup(Protocol):
    """Figures 6.13 and 6.14. The "author's code" is Nakamura-Zimmerer, Gong and Kang's, which the thesis builds on."""

    seeds: int = thesis(5, "runs, each with its own states and network")
    labels: int = thesis(64, "initial labels", least=2)
    rounds: int = thesis(4, "active learning rounds, after the first training")
    schedule: str = thesis("fixed", "how many labels a round adds", choices=("fixed", "adaptive"))
    factor: float = thesis(1.75, "fixed schedule: the labels' growth in each round", least=1)
    size_tolerance: float = code(1e-3, "adaptive schedule: ε")
    size_subset: float = code(0.125, "adaptive schedule: the share of labels whose gradients' variance counts")
    sequences: tuple[str, ...] = thesis(("uniform",), "of states", choices=SEQUENCES)
    samplers: tuple[str, ...] = thesis(
        METHODS, "compared; gradient_norm is the thesis's 'paper'", choices=(*SAMPLERS, OWN)
    )
    candidates: int = thesis(10, "for each new label")
    validation: int = thesis(5000, "validation states")
    hidden: tuple[int, ...] = code((64, 64, 64), "widths of the hidden layers")
    gradient_weight: float = code(10.0, "of the gradient's error in the loss", least=0)
    iterations: int = code(100_000, "the most of L-BFGS in one training")
    dropout_rate: float = ours(0.1, "for selection only")
    n_draws: int = ours(100, "Monte Carlo draws S, as in section 6.3", least=2)
    noise_variance: float = ours(0.1, "GPA's λ, as in sections 6.3 and 6.5, in the squared unit of V")


@dataclass(frozen=True)
class Table(Setup):
    """Tables 6.5 and 6.6."""

    seeds: int = ours(10, "runs, each with its own states and network; the thesis's five settle too little")


@dataclass(frozen=True)
class Appendix(Setup):
    """Tables A.1 to A.4."""

    seeds: int = ours(5, "runs, as in section 6.6; the appendix's counts end in .5, so it had fewer")
    sequences: tuple[str, ...] = thesis(("lattice", "uniform"), "of states, with uniform ones to compare")


@dataclass(frozen=True)
class AllSequences(Appendix):
    """Figure 6.15."""

    seeds: int = ours(2, "runs behind the claims; the picture shows the first")
    sequences: tuple[str, ...] = thesis(("lattice", "sobol", "uniform"))


@dataclass(frozen=True)
class WithDefault(Setup):
    samplers: tuple[str, ...] = ours((*METHODS, "lcmd"), "compared; lcmd is tfal's default")


@dataclass(frozen=True)
class Feedback(Setup):
    samplers: tuple[str, ...] = ours(("lcmd",), "whose networks steer")
    starts: int = ours(100, "validation states to steer from")


def network(p: Setup) -> ModelRecipe:
    return ModelRecipe("ValueNet", hidden=p.hidden, gradient_weight=p.gradient_weight, rate=p.dropout_rate)


def plan(p: Setup, seed: int, parts: tuple[str, ...] = ("round",)) -> Iterator[Unit]:
    """For each sequence of states, one first network, and from it one learning curve for each sampler."""
    fixed = p.schedule == "fixed"
    schedule = work.FixedGrowth(p.factor) if fixed else work.AdaptiveGrowth(p.size_tolerance, p.size_subset)
    # The pool holds candidates for the most labels that a run can reach, and for 200 failed solves. The adaptive
    # rule at most doubles the labels in a round, and a run of up to four rounds has room for that on either schedule.
    # The limits of 100 keep the power from overflowing before the check below.
    growth = max(p.factor, 2 ** (4 / max(p.rounds, 4))) if fixed else 2
    most = int(p.labels * min(growth, 100) ** min(p.rounds, 100)) + 200
    if most * p.candidates > 2**20 or max(p.rounds, growth) > 100:
        raise ValueError("a run may have at most 100 rounds and 2²⁰ candidates: lower rounds, factor or candidates")
    model, fit = network(p), work.Iterations(p.iterations)
    curve = partial(
        work.learning_curve, model=model, fit=fit, schedule=schedule, rounds=p.rounds, candidates=p.candidates
    )
    for sequence, sampler in itertools.product(p.sequences, p.samplers):
        initial = work.StateRows("satellite", p.labels, p.labels + 200, validation=p.validation, sequence=sequence)
        start = Unit("value-network", partial(work.train_first_network, model=model, fit=fit), initial, seed, cost=10)
        arm = partial(curve, choice=SamplerChoice.of(sampler, n_draws=p.n_draws, noise_variance=p.noise_variance))
        data, columns = replace(initial, pool=most * p.candidates), {"sampler": sampler, "sequence": sequence}
        yield Unit("value-curve", arm, data, seed, start, columns, cost=80, parts=parts)


def plan_feedback(p: Feedback, seed: int) -> Iterator[Unit]:
    steer = partial(work.feedback, model=network(p), starts=p.starts)
    parts = () if seed == 0 else ("cost",)  # Only the first seed's paths are drawn.
    for curve in plan(p, seed, parts):
        yield replace(curve, work="feedback", function=steer, after=curve, cost=5)


QUICK = {"seeds": 2, "labels": 24, "iterations": 1000}
TABLE = "Mean ± standard deviation over {seeds} seeds. Errors are of V, and iterations are summed over all trainings."
BRACKETS = " The thesis's values are in brackets."
CURVES = "Crosses: validation error of each of {seeds} seeds. Faint lines: training error."


def table_item(number: str, title: str, protocol: Setup) -> Item:
    show, claims = partial(report.show_final, number=number), partial(report.table_claims, number=number)
    quick = QUICK | ({"seeds": 1} if number.startswith("A") else {})
    return Item(f"table-{number}", "6.6", title, protocol, quick, plan, show, claims, TABLE + BRACKETS)


def item(
    name: str, title: str, protocol: Setup, parts: tuple[str, ...], show: Show, claims: Claims, note: str, **quick: int
) -> Item:
    return Item(name, "6.6", title, protocol, QUICK | quick, partial(plan, parts=parts), show, claims, note)


ERRORS = ("training", "round")
SOBOL = ("sobol", "uniform")
ITEMS = [
    table_item("6.5", "The satellite, with the adaptive number of labels", Table(schedule="adaptive")),
    item(
        "fig-6.13",
        "Errors with the adaptive number of labels",
        Setup(schedule="adaptive"),
        ERRORS,
        report.show_curves,
        report.adaptive_claims,
        CURVES,
    ),
    table_item("6.6", "The satellite, on the fixed schedule", Table()),
    item("fig-6.14", "Errors on the fixed schedule", Setup(), ERRORS, report.show_curves, report.fixed_claims, CURVES),
    item(
        "table-6.7",
        "The states that each sampler picks",
        Setup(),
        ("picks",),
        report.show_picks,
        report.pick_claims,
        "Mean ± standard deviation over {seeds} seeds. The gradient is the network's, at the time of the pick."
        + BRACKETS,
    ),
    item(
        "fig-6.15",
        "The last round's picks",
        AllSequences(),
        ("state",),
        report.show_states,
        report.state_claims,
        "The first seed. Each row has its own principal components.",
        seeds=1,
    ),
    table_item("A.1", "Lattice states, adaptive number of labels", Appendix(schedule="adaptive")),
    table_item("A.2", "Sobol states, adaptive number of labels", Appendix(schedule="adaptive", sequences=SOBOL)),
    table_item("A.3", "Lattice states, fixed schedule", Appendix()),
    table_item("A.4", "Sobol states, fixed schedule", Appendix(sequences=SOBOL)),
    Item(
        "satellite-default",
        "beyond",
        "The default sampler on the satellite",
        WithDefault(),
        QUICK,
        plan,
        report.show_final,
        report.default_claims,
        TABLE,
    ),
    Item(
        "satellite-feedback",
        "beyond",
        "The learned feedback law steers the satellite to rest",
        Feedback(),
        QUICK,
        plan_feedback,
        report.show_feedback,
        report.feedback_claims,
        "Paths: the first validation state and the first seed. Dots: {starts} states for each of {seeds} seeds.",
    ),
]

if __name__ == "__main__":
    raise SystemExit(main(__doc__, *(item.name for item in ITEMS)))
