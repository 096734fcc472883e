"""The protocol values and the units that the regression experiments have in common."""

import math
from dataclasses import dataclass, field, make_dataclass
from typing import Any

from tfal import rules
from tfal.reproduce.items import Unit
from tfal.reproduce.protocol import code, ours, thesis

DRAWS = ("joint", "independent")
SAMPLERS = rules.names("regression")
APRIL = "Validates on April, not the thesis's May, and trains on January to March."

_SECONDS_A_STEP = 6e-5


@dataclass(frozen=True)
class Setup:
    """What the thesis uses unless it notes otherwise (6.3). A script's protocols add and override values."""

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


def data(name: str, labels: int, *, pool: int = 0, picks: int = 0, validation: int = 100, month: int = 4) -> Any:
    """Which rows a unit gets."""
    rows = {"name": name, "labels": labels, "pool": pool, "picks": picks, "validation": validation}
    return rows | ({"validation_month": month} if name == "airline" else {})


def training_cost(labels: int, fit: dict[str, Any]) -> float:
    steps = fit["epochs"] * math.ceil(labels / fit["batch_size"])
    return 0.1 + steps * _SECONDS_A_STEP


def first_network(rows: Any, model: dict[str, Any], fit: dict[str, Any], seed: int, evaluations: int = 1) -> Unit:
    values = {"data": rows, "model": model, "fit": fit, "evaluations": evaluations}
    return Unit("network", values, seed, cost=training_cost(rows["labels"], fit))


def network(p: Setup, seed: int, *, validation: int = 100, evaluations: int = 1, **model: Any) -> Unit:
    """A thesis network trained on the initial labels: the BNN, unless ``model`` names another."""
    model = model or {"name": "BNN", "bayesian": p.bayesian, "prior_std": p.prior_std}
    model = {"hidden": p.hidden, "learning_rate": p.learning_rate, "standardise": False} | model
    rows = data(p.dataset, p.labels, validation=validation, month=p.validation_month)
    return first_network(rows, model, {"epochs": p.epochs, "batch_size": p.minibatch}, seed, evaluations)


def after(
    start: Unit,
    work: str,
    columns: dict[str, Any],
    *,
    pool: int,
    picks: int = 1,
    cost: float = 1.0,
    alone: bool = False,
    **values: Any,
) -> Unit:
    """Work that starts from a trained network, on a pool from which it takes up to ``picks`` rows."""
    if picks > pool:
        raise ValueError(f"the protocol picks {picks} rows from a pool of {pool}")
    values = {**start.values, "data": start.values["data"] | {"pool": pool, "picks": picks}, **values}
    return Unit(work, values, start.seed, start, columns, cost, alone)


def learning(
    start: Unit, work: str, columns: dict[str, Any], *, pool: int, per_round: int, rounds: int, **values: Any
) -> Unit:
    """Work that runs algorithm 1 from a trained network."""
    sizes = [start.values["data"]["labels"] + per_round * (i + 1) for i in range(rounds)]
    cost = sum(training_cost(size, start.values["fit"]) for size in sizes)
    batches = [per_round] * rounds
    return after(start, work, columns, pool=pool, picks=sum(batches), cost=cost, batches=batches, **values)


def sampler(name: str, **available: Any) -> dict[str, Any]:
    """A sampler's name with those options that it has, so that the others do not change its key."""
    options = {option: value for option, value in available.items() if option in rules.OPTIONS[name]}
    return {"sampler": name, "sampler_options": options}


def overridden(protocol: Any, **fields: Any) -> Any:
    """A protocol like the given one, with other fields."""
    marked = [(name, Any, value) for name, value in fields.items()]
    return make_dataclass(type(protocol).__name__, marked, bases=(type(protocol),), frozen=True)()


def like(protocol: Any, name: str, value: Any) -> Any:
    """A field with the origin and meaning of the protocol's, and another value."""
    return field(default=value, metadata=protocol.__dataclass_fields__[name].metadata)


def with_both_draws(protocol: Any) -> Any:
    """The protocol of an ablation: joint draws, and those of the author's published code."""
    return overridden(protocol, draws=ours(DRAWS, "one function for all rows, or not", choices=DRAWS))
