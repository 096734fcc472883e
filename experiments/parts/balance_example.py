"""The BALanCe poster's numerical example: hypotheses i and j differ on the share |2¹⁻ⁱ - 2¹⁻ʲ| of the inputs."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tfal import ActiveLearner, simulation
from tfal.datasets.split import Array
from tfal.experiments.report import balance_example as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import Protocol, ours
from tfal.reproduce.units import Problem, Result, Rows, Unit

SAMPLERS = ("random", "bald", "balance")
GRID = 256


@dataclass(frozen=True)
class Thresholds(Protocol):
    seeds: int = ours(1, "only random selection depends on the seed; each hypothesis is the true one in turn")
    hypotheses: tuple[int, ...] = ours((4, 8, 16, 32, 64), "sizes n of the class", least=2)
    sigma: float = ours(0.125, "the target error rate σ, which is also BALanCe's threshold")
    samplers: tuple[str, ...] = ours(SAMPLERS, "compared", choices=SAMPLERS)


def thresholds(hypotheses: int) -> Array:
    """Hypothesis i labels x with 1 if x > 2¹⁻ⁱ, so two of them differ on the poster's share of uniform inputs."""
    return 0.5 ** np.arange(hypotheses, dtype=np.float64)


@dataclass(frozen=True)
class Points(Problem):
    """The pool has one point between each two thresholds, after a first that every hypothesis labels 0."""

    hypotheses: int

    def whole(self) -> Sequence[Array]:
        return [(np.arange(GRID) + 0.5) / GRID]

    def check(self) -> None:
        if self.hypotheses > 128:
            raise ValueError(f"all pairs of hypotheses are listed, so there may be 128, not {self.hypotheses}")

    def cut_from(self, whole: Sequence[Array], seed: int) -> Rows:
        return Rows(np.r_[0, 0.75 * thresholds(self.hypotheses)[:-1]], np.empty(0), whole[0], np.empty(0))


class VersionSpace:
    """The exact posterior: all thresholds that fit the labels. Its draws are all pairs of them."""

    task = "classification"
    target_scale = 1.0

    def __init__(self, thresholds: Array) -> None:
        self.left = thresholds

    def fit(self, x: Array, y: Array) -> None:
        self.left = self.left[((x > self.left[:, None]) == y).all(axis=1)]

    def predict(self, x: Array) -> Array:
        return np.eye(2)[(x > self.left[:, None]).astype(int)].mean(axis=0)

    def draws(self, x: Array, n_draws: int, *, seed: int = 0) -> NDArray[np.float32]:
        paired = self.left[np.concatenate(np.triu_indices(len(self.left), 1))]
        return np.eye(2, dtype=np.float32)[(x > paired[:, None]).astype(np.int8)]


def queries(rows: Rows, seed: int, start: None, *, sampler: str, sigma: float) -> Result:
    """For each true hypothesis, the queries until all that remain lie within σ, and until the sampler has no more.

    BALanCe has none left as soon as they do; the others go on until one hypothesis remains.
    """
    hypotheses = thresholds(len(rows.x))
    options = {"tau": sigma, "reference": rows.x_validation} if sampler == "balance" else None
    table = []
    for truth, threshold in enumerate(hypotheses, 1):
        model, y = VersionSpace(hypotheses), (rows.x > threshold).astype(int)
        learner = ActiveLearner(model, rows.x, sampler, seed + truth, sampler_options=options)
        learner.tell([0], y[:1])
        widths = []
        for _ in simulation.rounds(learner, y, itertools.repeat(1)):
            widths.append(np.ptp(model.left))
            if widths[-1] <= (sigma if sampler == "balance" else 0):
                break
        table.append({"truth": truth, "to_sigma": sum(int(w > sigma) for w in widths), "to_end": len(widths) - 1})
    return Result(table)


def plan(p: Thresholds, seed: int) -> Iterator[Unit]:
    if not 2**-7 <= p.sigma <= 1:
        raise ValueError(f"sigma must lie between 1/128 and 1, not {p.sigma}")
    for n, sampler in itertools.product(p.hypotheses, p.samplers):
        work, columns = partial(queries, sampler=sampler, sigma=p.sigma), {"sampler": sampler, "hypotheses": n}
        yield Unit("thresholds", work, Points("thresholds", n), seed, columns=columns | {"sigma": p.sigma})


ITEMS = [
    Item(
        "balance-example",
        "balance",
        "A hypothesis class on which BALD needs log n queries",
        Thresholds(),
        {"hypotheses": (4, 8, 16, 32)},
        plan,
        report.show,
        report.claims,
        "Thresholds on [0, 1], with σ = {sigma}. Lines: mean over the true hypothesis. Bands: least to greatest.",
    )
]
