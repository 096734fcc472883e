"""Chapter 1: active learning on a toy problem (figures 1.1 to 1.4).

The thesis does not publish its function. ``tfal.datasets.toy`` is ours, chosen to fit its description.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tfal import simulation
from tfal.experiments.common import learners
from tfal.experiments.common.learners import Epochs, ModelRecipe, SamplerChoice, TableRows, Training
from tfal.experiments.report import chapter_1 as report
from tfal.reproduce.items import Claims, Item
from tfal.reproduce.protocol import Protocol, code, ours, thesis
from tfal.reproduce.script import main
from tfal.reproduce.units import Result, Row, Rows, Unit


@dataclass(frozen=True)
class Toy(Protocol):
    seeds: int = ours(10, "runs behind the claims; the thesis has one, and the pictures show the first")
    labels: int = thesis(10, "initial labels", least=2)
    pool: int = thesis(1000, "unlabelled points")
    per_round: int = thesis(5, "labels added in each round")
    rounds: int = thesis(5, "active learning rounds", least=5)
    hidden: tuple[int, ...] = thesis((100, 100), "widths of the hidden layers")
    epochs: int = thesis(2500, "epochs of each training")
    minibatch: int = code(16, "rows in a training step")
    learning_rate: float = ours(1e-3, "of Adam, as in section 6.3")
    n_draws: int = ours(100, "Monte Carlo draws S, as in chapter 6", least=2)
    noise_variance: float = code(0.01, "GPA's λ")
    model: str = ours(
        "DropoutNet", "a simple feed-forward network, with dropout for GPA", choices=("BNN", "NCP", "DropoutNet")
    )


def toy_rounds(
    rows: Rows,
    seed: int,
    start: Result,
    *,
    training: Training,
    choice: SamplerChoice,
    batches: Sequence[int],
    detail: bool,
) -> Result:
    """Each round's error on the remaining pool; with ``detail`` also its prediction and the pool's points."""
    learner = learners.initial_learner(
        training.model.build(seed, start), rows, seed, choice, training.fit, trained=True
    )
    x, y, grid = rows.x, rows.y, np.linspace(rows.x.min(), rows.x.max(), 250)
    table: list[Row] = []
    for step, new in enumerate(simulation.rounds(learner, y, batches)):
        rest, at = learner.available, {"round": step, "labels": len(learner.labelled)}
        rmse = simulation.errors(learner.model.predict(x[rest]), y[rest])["rmse"]
        table.append({"part": "error", **at, "rmse": rmse})
        table += [{"part": "label", **at, "x": x[i, 0], "y": y[i]} for i in new]
        if detail:
            line = zip(grid, learner.model.predict(grid[:, None]), strict=True)
            table += [{"part": "prediction", **at, "x": point, "y": value} for point, value in line]
    if detail:
        table += [{"part": "pool", "x": x[i, 0], "y": y[i]} for i in learner.available]
    return Result(table)


def plan(p: Toy, seed: int) -> Iterator[Unit]:
    model = ModelRecipe(p.model, hidden=p.hidden, learning_rate=p.learning_rate, standardise=False)
    training, batches = Training(model, Epochs(p.epochs, p.minibatch)), [p.per_round] * p.rounds
    start = learners.first_network(TableRows("toy", p.labels), training, seed)
    data = TableRows("toy", p.labels, p.pool, sum(batches))
    for sampler in ("random", "gpa"):
        choice = SamplerChoice.of(sampler, n_draws=p.n_draws, noise_variance=p.noise_variance)
        work = partial(toy_rounds, training=training, choice=choice, batches=batches, detail=seed == 0)
        yield Unit("toy", work, data, seed, start, {"sampler": sampler}, training.seconds(p.labels, batches))


def figure(number: int, title: str, panels: list[tuple[str, int]], claims: Claims = lambda table: ()) -> Item:
    draw = partial(report.show, panels=panels, marked=number in (2, 3))
    note = (
        "The function is ours: the thesis's is not published. "
        "Drawn: the first of {seeds} seeds. RMSE is on the remaining pool."
    )
    deviation = "The toy function is ours, as the thesis's is not published."
    return Item(f"fig-1.{number}", "1", title, Toy(), {"seeds": 3}, plan, draw, claims, note, deviation)


ITEMS = [
    figure(1, "The toy problem after the first training", [("random", 0)]),
    figure(2, "Random selection on the toy problem", [("random", 1), ("random", 3)]),
    figure(3, "GPA on the toy problem", [("gpa", 1), ("gpa", 3)], report.gpa_claims),
    figure(4, "Random and GPA after five rounds", [("random", 5), ("gpa", 5)]),
]

if __name__ == "__main__":
    raise SystemExit(main(__doc__, "1"))
