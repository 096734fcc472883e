"""Beyond the thesis: the default models on real tables, and searches for the best conditions.

The defaults were tuned on the tables of the half ``tuning`` only, and on other seeds than these.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tfal
from tfal import simulation
from tfal.cli import script
from tfal.datasets import tables
from tfal.experiments.report import default_models as report
from tfal.experiments.report.default_models import CLASS_HALVES, LAB_HALVES
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import Protocol, ours
from tfal.reproduce.units import Problem, Result, Row, Rows, Unit

LAB = LAB_HALVES["tuning"] + LAB_HALVES["held-out"]
CLASSES = CLASS_HALVES["tuning"] + CLASS_HALVES["held-out"]
LEARNERS = ("default", "default-random", "dropout")
"""The default model with the default sampler or with random labels, and release 0.1's default model and sampler."""
MINIMISED = ("agnp", "perovskite", "photo_pce10", "oer_plate_3496")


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
class Search(Protocol):
    """Direct arylation (Shields et al., 2021), from the names of base, ligand and solvent alone."""

    seeds: int = ours(50, "campaigns")
    dataset: str = ours("direct_arylation", "the table; replicates are averaged", choices=tables.NAMES["lab"])
    batch: int = ours(5, "experiments in each round")
    rounds: int = ours(8, "batches")


@functools.cache
def _table(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The inputs as an array of records, which keeps the text columns, and the target or its classes' numbers."""
    table = tables.load(name)
    *inputs, target = table
    if name not in tables.NAMES["classes"]:
        table = table.groupby(inputs, sort=False, as_index=False).mean()
    y = np.unique(table[target], return_inverse=True)[1] if name in tables.NAMES["classes"] else table[target]
    columns = [np.asarray(table[c], float if table[c].dtype.kind in "fi" else str) for c in inputs]
    return np.asarray(np.rec.fromarrays(columns)), np.asarray(y)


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

    def rows(self, seed: int) -> Rows:
        x, y = self.whole()
        held_out, pool = np.split(
            np.random.default_rng(seed).permutation(len(y)), [len(y) // 4 * bool(self.validation)]
        )
        held_out, pool = held_out[: self.validation], pool[: self.pool]
        return Rows(x[pool], y[pool], x[held_out], y[held_out])


def learning_curve(
    rows: Rows, seed: int, start: None, *, learner: str, labels: Sequence[int], measured_at: Sequence[int]
) -> Result:
    """The errors on the held-out rows at some of the numbers of labels."""
    import pandas as pd

    from tfal.encoding import Encoding

    x, x_validation = pd.DataFrame(rows.x), pd.DataFrame(rows.x_validation)
    classes = int(max(rows.y.max(), rows.y_validation.max())) + 1 if rows.y.dtype.kind == "i" else None
    model = tfal.defaults.model("classification" if classes else "regression", seed, classes=classes)
    sampler = "random" if learner == "default-random" else None
    if learner == "dropout":  # With the inputs encoded as that release's command did.
        x, x_validation = map(Encoding.of(x).apply, (x, x_validation))
        regressor = tfal.models.DropoutNet(seed=seed, learning_rate=3e-3, decay=True)
        model, sampler = (
            (tfal.models.DropoutClassifier(classes, seed=seed), "balance") if classes else (regressor, "lcmd")
        )
    loop, table = tfal.ActiveLearner(model, x, sampler, seed), []
    loop.tell(range(labels[0]), rows.y[: labels[0]])
    for before, count in itertools.pairwise([labels[0], *labels]):
        if count > before:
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


def campaign(rows: Rows, seed: int, start: None, *, sampler: str, maximize: bool, batch: int, rounds: int) -> Result:
    """What ``tfal simulate --maximize`` replays: the best value after each round, and how many top rows are found."""
    import pandas as pd

    from tfal.tables.advice import SEEKER_DRAWS
    from tfal.tables.replay import replay

    model, options = tfal.defaults.model(seed=seed), {"maximize": maximize, "n_draws": SEEKER_DRAWS}
    order = replay(model, pd.DataFrame(rows.x), rows.y, sampler, options, [batch] * rounds, seed)
    top = np.argsort(-rows.y if maximize else rows.y, kind="stable")[: len(rows.y) // 20]
    found = [order[:count] for count in range(batch, len(order) + 1, batch)]
    best = np.max if maximize else np.min
    return Result([{"labels": len(f), "best": best(rows.y[f]), "top_found": int(np.isin(f, top).sum())} for f in found])


def plan_search(p: Search, seed: int) -> Iterator[Unit]:
    data = SharedTable(p.dataset, p.batch * p.rounds, 10**6, 0)
    for sampler, cost in (("random", 0.01), ("expected_improvement", 0.5 * p.rounds)):
        work = partial(campaign, sampler=sampler, maximize=p.dataset not in MINIMISED, batch=p.batch, rounds=p.rounds)
        yield Unit("campaign", work, data, seed, columns={"sampler": sampler}, cost=cost)


RATIOS = (
    "Errors are geometric means over {seeds} seeds and {measured_at} labels; ± is the standard deviation over seeds."
)

ITEMS = [
    Item(
        "default-regression",
        "beyond",
        "The default regressor at a lab's size",
        Lab(),
        {"seeds": 1},
        plan,
        partial(report.show_tables, halves=LAB_HALVES),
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
        partial(report.show_tables, halves=CLASS_HALVES),
        report.class_targets,
        RATIOS,
    ),
    Item(
        "search-arylation",
        "beyond",
        "Seeking the highest yield of direct arylation",
        Search(),
        {"seeds": 5},
        plan_search,
        report.show_search,
        report.arylation_targets,
        "{spread} Batches of {batch}.",
    ),
    Item(
        "search-barrel",
        "beyond",
        "Seeking the toughest crossed barrels",
        Search(seeds=20, dataset="crossed_barrel", rounds=20),
        {"seeds": 3},
        plan_search,
        report.show_search,
        report.barrel_targets,
        "{spread} Batches of {batch}.",
    ),
]

if __name__ == "__main__":
    raise SystemExit(script(__doc__, ITEMS))
