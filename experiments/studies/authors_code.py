"""Figure 6.9's first rounds with the settings of the author's published code, to set beside that code's own results."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tfal import simulation
from tfal.experiments import section_6_4 as figures
from tfal.experiments.common import learners
from tfal.experiments.common.learners import Epochs, SamplerChoice, TableRows, Training
from tfal.experiments.report import authors_code as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import code, ours
from tfal.reproduce.units import Result, Rows, Unit


@dataclass(frozen=True)
class AuthorsSettings(figures.Housing):
    """The author's code has only these two samplers, and draws each point independently."""

    rounds: int = ours(3, "active learning rounds; the author's code takes minutes for each")
    samplers: tuple[str, ...] = code(("random", "gpa"))
    draws: tuple[str, ...] = code(("independent",))
    noise_variance: float = code(0.01, "GPA's λ")
    gpa_batch: int = code(10, "GPA's batch size M")


def timed_curve(
    rows: Rows, seed: int, start: None, *, training: Training, choice: SamplerChoice, batches: list[int], draws: str
) -> Result:
    """Each round's validation RMSE, and the CPU time of its selection and its training, compilation included."""
    model = learners.with_draws(training.model.build(seed), draws)
    learner, table = learners.initial_learner(model, rows, seed, choice, training.fit, trained=False), []
    for size in [0, *batches]:
        began = time.process_time()
        if size:
            picks = learner.ask(size).indices
            learner.tell(picks, rows.y[picks])
        selected = time.process_time()
        learner.fit()
        seconds = {"selection_seconds": selected - began, "training_seconds": time.process_time() - selected}
        rmse = simulation.errors(model.predict(rows.x_validation), rows.y_validation)["rmse"]
        table.append({"labels": len(learner.labelled), "rmse": rmse} | seconds)
    return Result(table)


def plan(p: AuthorsSettings, seed: int) -> Iterator[Unit]:
    batches = [p.per_round] * p.rounds
    data = TableRows(p.dataset, p.labels, p.pool, sum(batches), p.validation)
    training = Training(figures.network(p, p.models[0]), Epochs(p.epochs, p.minibatch))
    for sampler in p.samplers:
        choice = SamplerChoice.of(sampler, n_draws=p.n_draws, noise_variance=p.noise_variance, batch_size=p.gpa_batch)
        work = partial(timed_curve, training=training, choice=choice, batches=batches, draws=p.draws[0])
        yield Unit(
            "timed-curve", work, data, seed, columns={"sampler": sampler}, cost=training.seconds(p.labels, batches)
        )


ITEMS = [
    Item(
        "ablation-authors-code",
        "ablation",
        "The author's code and tfal on the same rows and settings",
        AuthorsSettings(),
        {"seeds": 2},
        plan,
        report.show,
        report.claims,
        "{spread} The author's numbers are stored, and always those of the full protocol.",
    )
]
