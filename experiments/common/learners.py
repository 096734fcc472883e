"""How an experiment sets up its learner: the rows, the model, the sampler, and the first training.

All samplers of an experiment start from one first network, which a unit of its own trains.
"""

import functools
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

import tfal
from tfal import ActiveLearner, simulation
from tfal._internal import own_sampler
from tfal._internal.rules import Sampler
from tfal._internal.sampler_table import SAMPLERS
from tfal.datasets import airline, housing, tables, toy
from tfal.datasets.split import Array, Split
from tfal.reproduce.units import Problem, Result, Row, Rows, Unit, Values

DRAWS = ("joint", "independent")
APRIL = "Validates on April, not the thesis's May, and trains on January to March."
SECONDS_A_STEP = 6e-5


@dataclass(frozen=True)
class PoolRows(Problem):
    """The numbers of initial labels, of pool rows, of picks from them, and of validation rows."""

    labels: int
    pool: int = 0
    picks: int = 0
    validation: int = 100

    def pool_size(self, rows: int) -> int:
        """The number of unlabelled rows among ``rows``, after checking that there are enough for all picks."""
        pool = min(self.pool, rows - self.labels)
        if pool < self.picks:
            raise ValueError(
                f"the protocol picks {self.picks} rows from a pool of {max(pool, 0)}: pool is {self.pool}, "
                f"and {self.name} has {rows} training rows, of which {self.labels} are labelled"
            )
        return pool


@dataclass(frozen=True)
class TableRows(PoolRows):
    """Rows of a regression table, with inputs and target standardised. Only Airline has a validation month."""

    validation_month: int | None = 4

    def __post_init__(self) -> None:
        if self.name != "airline":
            object.__setattr__(self, "validation_month", None)
        if self.picks > self.pool:
            raise ValueError(f"the protocol picks {self.picks} rows from a pool of {self.pool}")

    @property
    def source(self) -> object:
        return self.name, self.validation_month

    def whole(self) -> Split:
        return _table(self.name, self.validation_month)

    def check(self) -> None:
        self.pool_size(len(self.whole().x_train))

    def cut_from(self, whole: Sequence[Array], seed: int) -> Rows:
        """The labelled rows come from the front of the seed's permutation and the pool from its back.

        So neither depends on the other's size, and protocols that differ in their pool can share a network.
        """
        (x, y, x_validation, y_validation), rng = whole, np.random.default_rng(seed)
        order = rng.permutation(len(x))
        rows = np.r_[order[: self.labels], order[::-1][: self.pool_size(len(x))]]
        held_out = rng.permutation(len(x_validation))[: self.validation]
        return Rows(x[rows], y[rows], x_validation[held_out], y_validation[held_out], self.labels, self.picks)


@functools.cache
def _table(name: str, validation_month: int) -> Split:
    if name == "toy":
        return toy.load(20_000)
    if name == "housing":
        return housing.load().standardised()
    return (airline.load(validation_month) if name == "airline" else tables.split(name)).standardised()


class ModelRecipe(Values):
    """The name of a class in ``tfal.models`` and its arguments. The class itself would import TensorFlow."""

    def __init__(self, name: str, **arguments: object) -> None:
        self.name, self.arguments = name, arguments

    def stored(self) -> dict[str, object]:
        return {"name": self.name, **self.arguments}

    def build(self, seed: int, start: Result | None = None) -> Any:
        """A new model, or the one that ``start`` stored."""
        model = getattr(tfal.models, self.name)(seed=seed, **self.arguments)
        if start:
            model.set_state({k: v for k, v in start.arrays.items() if k not in ("labelled", "labels")})
        return model


@dataclass(frozen=True)
class Epochs(Values):
    """The length of one training, as ``fit`` takes it."""

    epochs: int
    batch_size: int


@dataclass(frozen=True)
class Training(Values):
    """A model, the length of each of its trainings, and the number of validation errors taken during each."""

    inline = True
    model: ModelRecipe
    fit: Epochs
    evaluations: int = 1

    def seconds(self, labels: int, batches: Sequence[int] = (0,)) -> float:
        """A rough guess of the time that it takes to add each batch to the labels and train."""
        steps = (self.fit.epochs * math.ceil(size / self.fit.batch_size) for size in labels + np.cumsum(batches))
        return sum(0.1 + count * SECONDS_A_STEP for count in steps)


@dataclass(frozen=True)
class SamplerChoice(Values):
    """A sampler's name and options. A user's own sampler travels to the worker in ``own``."""

    inline = True
    sampler: str
    sampler_options: Mapping[str, Any]
    own: Sampler | None = None

    @classmethod
    def of(cls, name: str, **available: object) -> Self:
        """Keep only the options that this sampler has, so that the others do not change its units' keys."""
        if own_sampler.is_own(name):
            return cls(name, {}, own_sampler.OwnSampler.read(name))
        known = SAMPLERS[name].options if name in SAMPLERS else ()
        return cls(name, {option: value for option, value in available.items() if option in known})

    def stored(self) -> dict[str, object]:
        return {"sampler": self.sampler, "sampler_options": self.sampler_options}

    def in_units(self, target_scale: float) -> dict[str, Any]:
        """The learner's options, for a protocol that states λ in the target's squared unit."""
        options = dict(self.sampler_options)
        if "noise_variance" in options:
            options["noise_variance"] /= target_scale**2
        return options


RANDOM = SamplerChoice("random", {})


class IndependentDraws:
    """A model whose draws have the right mean and variance at each point but no covariance between points.

    The thesis author's published code draws this way. It serves the ablation only.
    """

    def __init__(self, model: "tfal.models.BNN") -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def draws(self, x: Array, n_draws: int, *, seed: int = 0) -> Array:
        exact = self._model.exact_draws(x)
        rng = np.random.default_rng((seed, zlib.crc32(x.tobytes())))
        return rng.normal(exact.mean(axis=0), exact.std(axis=0, ddof=1), (n_draws, len(x)))


def with_draws(model: Any, draws: str) -> Any:
    """The model with one of the kinds of ``DRAWS``."""
    return IndependentDraws(model) if draws == "independent" else model


def initial_learner(
    model: Any, rows: Rows, seed: int, choice: SamplerChoice = RANDOM, fit: Epochs | None = None, *, trained: bool
) -> ActiveLearner:
    """A learner that has been told the initial labels. ``trained`` says whether the model knows them too."""
    fit_options = asdict(fit) if fit else {}
    sampler = choice.own or choice.sampler
    learner = ActiveLearner(model, rows.x, sampler, seed, fit_options, sampler_options=choice.sampler_options)
    learner.tell(np.arange(rows.labels), rows.y[: rows.labels], trained=trained)
    return learner


class ErrorTrace:
    """The validation errors during a learner's trainings, added to those of ``start``."""

    def __init__(self, learner: ActiveLearner, rows: Rows, training: Training, start: Result | None) -> None:
        self._learner, self._data, self._training = learner, rows, training
        self.rows: list[Row] = list(start.rows) if start else []

    def fit_options(self, epochs: int) -> dict[str, Any]:
        """Options with which the next ``fit`` runs for ``epochs`` and records its errors here."""
        before, fit = self.rows[-1]["epoch"] if self.rows else 0, self._training.fit

        def record(done: int) -> None:
            errors = simulation.errors(self._learner.model.predict(self._data.x_validation), self._data.y_validation)
            self.rows.append({"labels": len(self._learner.labelled), "epoch": before + done, **errors})

        every = math.ceil(fit.epochs / self._training.evaluations)
        return {"epochs": epochs, "batch_size": fit.batch_size, "callback": record, "callback_every": every}


def train_first_network(rows: Rows, seed: int, start: None, *, training: Training) -> Result:
    model = training.model.build(seed)
    learner = initial_learner(model, rows, seed, trained=False)
    trace = ErrorTrace(learner, rows, training, start)
    learner.fit_options = trace.fit_options(training.fit.epochs)
    learner.fit()
    return Result(trace.rows, model.get_state())


def first_network(data: TableRows, training: Training, seed: int) -> Unit:
    """The unit that trains on the initial labels."""
    work = functools.partial(train_first_network, training=training)
    return Unit("network", work, data, seed, cost=training.seconds(data.labels))
