"""Beyond the thesis: the default models on real tables, and on a simulator.

The defaults were designed with all these tables in view, so none is held out. They were tuned on other seeds.
"""

import functools
import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tfal
from tfal import simulation
from tfal.datasets import tables
from tfal.experiments.report import default_models as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import Protocol, ours
from tfal.reproduce.units import Problem, Result, Row, Rows, Unit

LAB = (
    *("direct_arylation", "crossed_barrel", "hplc", "photo_pce10", "concrete", "yacht"),
    *("buchwald_hartwig", "suzuki_miyaura", "agnp", "oer_plate_3496", "energy", "power"),
)
CLASSES = (
    *("letter", "spambase", "segment", "credit_g", "phoneme"),
    *("pendigits", "splice", "vehicle", "mammography", "adult"),
)
LEARNERS = ("default", "default-random", "dropout")
"""The default model with the default sampler or with random labels, and release 0.1's default model and sampler."""
LARGE = ("diamonds", "kin40k", "fried", "protein", "sgemm")


@dataclass(frozen=True)
class Lab(Protocol):
    """Regression at a lab's size. Replicates are averaged first."""

    seeds: int = ours(5, "runs, each with its own split and initial labels")
    datasets: tuple[str, ...] = ours(LAB, "the tables", choices=LAB)
    learners: tuple[str, ...] = ours(LEARNERS, "compared", choices=LEARNERS)
    label_counts: tuple[int, ...] = ours(
        (10, 20, 30, 45, 60, 80), "labels after each round; the first are random", least=2
    )
    measured_at: tuple[int, ...] = ours((20, 45, 80), "the numbers of labels at which errors count")
    pool: int = ours(1200, "the most rows to choose from")
    validation: int = ours(2000, "the most rows of the held-out quarter")


@dataclass(frozen=True)
class Classes(Lab):
    datasets: tuple[str, ...] = ours(CLASSES, choices=CLASSES)
    label_counts: tuple[int, ...] = ours((20, 50, 80, 120, 160))
    measured_at: tuple[int, ...] = ours((80, 160))


@dataclass(frozen=True)
class Thousand(Lab):
    datasets: tuple[str, ...] = ours(LARGE, choices=LARGE)
    learners: tuple[str, ...] = ours(LEARNERS[:2], choices=LEARNERS)
    label_counts: tuple[int, ...] = ours((256, 512, 768, 1024))
    measured_at: tuple[int, ...] = ours((1024,))
    pool: int = ours(10_000)
    validation: int = ours(5000)


@dataclass(frozen=True)
class Uci(Protocol):
    """Training on nine tenths of a table, with no selection (Gal and Ghahramani, 2016)."""

    seeds: int = ours(5, "the first so many of Gal's splits; protein has five")
    datasets: tuple[str, ...] = ours(tables.NAMES["uci"], "the tables", choices=tables.NAMES["uci"])


@dataclass(frozen=True)
class Surrogate(Protocol):
    """The flow of water through a borehole (Harper and Gupta, 1983): eight inputs, smooth, without noise."""

    seeds: int = ours(5, "runs, each with its own Sobol points")
    label_counts: tuple[int, ...] = ours((16, 32, 64, 128, 256), "labels after each round", least=2)
    pool: int = ours(4096, "Sobol points to choose from")


@functools.cache
def _table(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The inputs as an array of records, which keeps the text columns, and the target or its classes' numbers."""
    table = tables.load(name)
    *inputs, target = table
    if name in tables.NAMES["classes"]:
        y = np.unique(table[target], return_inverse=True)[1]
    else:
        table = table.groupby(inputs, sort=False, as_index=False).mean()
        y = table[target]
    columns = [np.asarray(table[c], float if table[c].dtype.kind in "fi" else str) for c in inputs]
    return np.asarray(np.rec.fromarrays(columns)), np.asarray(y)


@functools.cache
def _table_with_splits(name: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The inputs, the target, and the test rows of each of Gal's splits. Replicates stay apart."""
    values = tables.load(name).to_numpy(float)
    return values[:, :-1], values[:, -1], np.array(tables.test_rows(name))


@dataclass(frozen=True)
class SharedTable(Problem):
    """A shuffled pool, and a held-out quarter unless ``validation`` is zero."""

    labels: int
    pool: int
    validation: int

    def whole(self) -> Sequence[NDArray[Any]]:
        return _table(self.name)

    def check(self) -> None:
        if (pool := len(self.rows(0).y)) < self.labels:
            raise ValueError(f"the protocol needs {self.labels} labels, and the pool of {self.name} has {pool} rows")

    def cut_from(self, whole: Sequence[NDArray[Any]], seed: int) -> Rows:
        x, y = whole
        order = np.random.default_rng(seed).permutation(len(y))
        held_out, pool = np.split(order, [len(y) // 4 if self.validation else 0])
        held_out, pool = held_out[: self.validation], pool[: self.pool]
        return Rows(x[pool], y[pool], x[held_out], y[held_out])


@dataclass(frozen=True)
class GalsSplits(Problem):
    """One of Gal's splits of a table. The seed is the split's number, and ``splits`` is how many must exist."""

    splits: int

    def whole(self) -> Sequence[NDArray[Any]]:
        return _table_with_splits(self.name)

    def check(self) -> None:
        if (count := len(self.whole()[2])) < self.splits:
            raise ValueError(f"{self.name} has {count} published splits, so seeds must be at most {count}")

    def cut_from(self, whole: Sequence[NDArray[Any]], seed: int) -> Rows:
        x, y, splits = whole
        test = splits[seed]
        return Rows(np.delete(x, test, axis=0), np.delete(y, test), x[test], y[test])


@dataclass(frozen=True)
class Borehole(Problem):
    """Sobol points in their order, and 2,000 uniform points to judge on. The inputs are scaled to the unit cube."""

    labels: int
    pool: int

    def whole(self) -> Sequence[NDArray[Any]]:
        return ()

    def check(self) -> None:
        if self.pool < self.labels:
            raise ValueError(f"the protocol needs {self.labels} labels, and the pool has {self.pool} points")

    def cut_from(self, whole: Sequence[NDArray[Any]], seed: int) -> Rows:
        from scipy.stats import qmc

        pool = qmc.Sobol(8, seed=seed).random_base2((self.pool - 1).bit_length())[: self.pool]
        held_out = np.random.default_rng(seed).random((2000, 8))
        return Rows(pool, water_flow(pool), held_out, water_flow(held_out))


def water_flow(u: NDArray[Any]) -> NDArray[Any]:
    """In m³ a year, for points in the unit cube."""
    low, high = np.array(
        [
            (0.05, 0.15),
            (100, 50_000),
            (63_070, 115_600),
            (990, 1110),
            (63.1, 116),
            (700, 820),
            (1120, 1680),
            (9855, 12_045),
        ]
    ).T
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = (low + u * (high - low)).T
    logarithm = np.log(reach / radius)
    resistance = logarithm * (1 + upper / lower) + 2 * length * upper / (radius**2 * conductivity)
    return 2 * np.pi * upper * (upper_head - lower_head) / resistance


def learning_curve(
    rows: Rows, seed: int, start: None, *, learner: str, labels: Sequence[int], measured_at: Sequence[int]
) -> Result:
    """The errors on the held-out rows at some of the numbers of labels."""
    import pandas as pd

    from tfal.models.inputs.encoding import Encoding

    x, x_validation = pd.DataFrame(rows.x), pd.DataFrame(rows.x_validation)
    classes = int(max(rows.y.max(), rows.y_validation.max())) + 1 if rows.y.dtype.kind == "i" else None
    model = tfal.defaults.model("classification" if classes else "regression", seed, classes=classes)
    sampler = "random" if learner == "default-random" else None
    if learner == "dropout":  # Release 0.1's defaults, with the inputs encoded as its command encoded them.
        x, x_validation = map(Encoding.of(x).apply, (x, x_validation))
        if classes:
            model, sampler = tfal.models.DropoutClassifier(classes, seed=seed), "balance"
        else:
            model, sampler = tfal.models.DropoutNet(seed=seed, learning_rate=3e-3, decay=True), "lcmd"
    loop, table = tfal.ActiveLearner(model, x, sampler, seed), []
    loop.tell(range(labels[0]), rows.y[: labels[0]])
    for before, count in itertools.pairwise([labels[0], *labels]):
        if count > before:  # The pool is shuffled, so its next rows are a random choice.
            picks = np.arange(before, count) if sampler == "random" else loop.ask(count - before).indices
            loop.tell(picks, rows.y[picks])
        if count in measured_at:
            loop.fit()
            table.append({"labels": count} | _errors(model, x_validation, rows.y_validation))
    return Result(table)


def _errors(model: Any, x: Any, y: NDArray[Any]) -> Row:
    if model.task == "classification":
        probabilities = model.predict(x)
        return {"error": np.mean(probabilities.argmax(axis=1) != y), "confidence": probabilities.max(axis=1).mean()}
    mean, std = model.predict(x, return_std=True)
    return {"error": simulation.errors(mean, y)["rmse"], "coverage": np.mean(np.abs(mean - y) <= 1.645 * std)}


def plan(p: Lab, seed: int) -> Iterator[Unit]:
    if sorted(set(p.label_counts)) != list(p.label_counts) or not set(p.measured_at) <= set(p.label_counts):
        raise ValueError("label_counts must rise, and include each of measured_at")
    for dataset, learner in itertools.product(p.datasets, p.learners):
        work = partial(learning_curve, learner=learner, labels=p.label_counts, measured_at=p.measured_at)
        data = SharedTable(dataset, p.label_counts[-1], p.pool, p.validation)
        yield Unit("table-curve", work, data, seed, columns={"dataset": dataset, "learner": learner}, cost=3)


def whole_table(rows: Rows, seed: int, start: None) -> Result:
    """The RMSE, and the mean log-density of the test labels under the predicted normal distributions."""
    from scipy.stats import norm

    model = tfal.defaults.model(seed=seed).fit(rows.x, rows.y)
    mean, std = model.predict(rows.x_validation, return_std=True)
    error = simulation.errors(mean, rows.y_validation)["rmse"]
    return Result([{"error": error, "log_likelihood": norm.logpdf(rows.y_validation, mean, std).mean()}])


def plan_uci(p: Uci, seed: int) -> Iterator[Unit]:
    for dataset in p.datasets:
        yield Unit(
            "whole-table",
            partial(whole_table),
            GalsSplits(dataset, seed + 1),
            seed,
            columns={"dataset": dataset},
            cost=15,
        )


def plain_process(rows: Rows, seed: int, start: None, *, labels: Sequence[int]) -> Result:
    """scikit-learn's Matérn 5/2 process, with a length scale for each input, on the pool's first rows."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    matern = kernels.ConstantKernel() * kernels.Matern(np.ones(rows.x.shape[1]), nu=2.5)
    model = GaussianProcessRegressor(matern + kernels.WhiteKernel(1e-2, (1e-10, 1)), normalize_y=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Some length scales hit a bound.
        means = [model.fit(rows.x[:n], rows.y[:n]).predict(rows.x_validation) for n in labels]
    errors = [simulation.errors(mean, rows.y_validation)["rmse"] for mean in means]
    return Result([{"labels": n, "error": error} for n, error in zip(labels, errors, strict=True)])


def plan_borehole(p: Surrogate, seed: int) -> Iterator[Unit]:
    data, labels = Borehole("borehole", max(p.label_counts), p.pool), sorted(set(p.label_counts))
    for learner in LEARNERS[:2]:
        work = partial(learning_curve, learner=learner, labels=labels, measured_at=labels)
        yield Unit("table-curve", work, data, seed, columns={"learner": learner}, cost=8)
    work = partial(plain_process, labels=labels)
    yield Unit("plain-process", work, data, seed, columns={"learner": "scikit-learn"}, cost=4)


RATIOS = "Ratios are geometric means at {measured_at} labels; ± is the standard deviation over {seeds} seeds."

ITEMS = [
    Item(
        "default-regression",
        "beyond",
        "The default regressor at a lab's size",
        Lab(),
        {"seeds": 1},
        plan,
        report.show_tables,
        report.lab_targets,
        RATIOS,
    ),
    Item(
        "default-classification",
        "beyond",
        "The default classifier on ten tables",
        Classes(),
        {"seeds": 1},
        plan,
        report.show_tables,
        report.class_targets,
        RATIOS,
    ),
    Item(
        "default-thousand",
        "beyond",
        "The default regressor with a thousand labels",
        Thousand(),
        {"seeds": 1, "label_counts": (256, 512), "measured_at": (512,), "pool": 3000},
        plan,
        report.show_thousand,
        note="RMSE in the target's units after the last round; ± is the standard deviation over {seeds} seeds.",
    ),
    Item(
        "default-uci",
        "beyond",
        "The default regressor on Gal's splits of seven UCI tables",
        Uci(),
        {"seeds": 1},
        plan_uci,
        report.show_uci,
        report.uci_targets,
        "Ours are means ± standard deviations over the first {seeds} splits; Gal's are means over all of them.",
    ),
    Item(
        "default-borehole",
        "beyond",
        "A surrogate of the borehole function",
        Surrogate(),
        {"seeds": 2},
        plan_borehole,
        report.show_borehole,
        report.borehole_targets,
        "{spread}",
    ),
]
