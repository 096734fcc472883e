"""Section 6.5: SchNet on QM9 (figure 6.12)."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tfal
from tfal import simulation
from tfal.datasets import qm9
from tfal.datasets.split import Array
from tfal.experiments.common.checkpoints import checkpoint, resumed_learner
from tfal.experiments.common.learners import RANDOM, Epochs, ModelRecipe, PoolRows, SamplerChoice, initial_learner
from tfal.experiments.report import section_6_5 as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import OWN, Protocol, code, ours, thesis
from tfal.reproduce.script import main
from tfal.reproduce.units import Result, Row, Rows, Unit

LAST_LAYER = "-last-layer"
SAMPLERS = ("random", "variance", "gpa", "bait", "lcmd", f"gpa{LAST_LAYER}")


@dataclass(frozen=True)
class Molecules(Protocol):
    """The "author's code" is SchNetPack 0.3, whose defaults the thesis uses."""

    seeds: int = ours(3, "runs, each with its own split and network; the thesis has one")
    labels: int = thesis(1000, "initial molecules", least=2)
    per_round: int = thesis(1000, "molecules added in each round")
    rounds: int = thesis(6, "active learning rounds")
    pool: int = thesis(15_000, "unlabelled molecules")
    validation: int = thesis(5000, "validation molecules")
    epochs: int = thesis(200, "epochs of each training")
    samplers: tuple[str, ...] = thesis(
        ("random", "gpa"), "compared; gpa has algorithm 5's picks", choices=(*SAMPLERS, OWN)
    )
    gpa_batch: int = thesis(10, "GPA's batch size M")
    noise_variance: float = thesis(0.1, "GPA's λ, in eV²")
    n_draws: int = thesis(25, "Monte Carlo draws S", least=2)
    dropout_rate: float = thesis(0.3, "for selection only")
    features: int = code(128, "of each atom, and filters")
    interactions: int = code(3, "interaction blocks")
    cutoff: float = code(5.0, "in ångström")
    gaussians: int = code(25, "distance features", least=2)
    minibatch: int = code(100, "molecules in a training step")
    learning_rate: float = code(1e-4, "of Adam, at the start of each training")
    rate_schedule: str = code(
        "plateau", "the rate falls by a fifth after 25 epochs without gain, or linearly", choices=("plateau", "linear")
    )
    evaluations: int = ours(20, "validation errors taken during each training")
    checkpoint: int = ours(100_000, "molecules trained on between checkpoints")


@dataclass(frozen=True)
class OtherChoices(Molecules):
    """Our search for a sampler that chooses better molecules than GPA on dropout draws."""

    samplers: tuple[str, ...] = ours(("random", "lcmd", f"gpa{LAST_LAYER}"), "compared")


_load_qm9 = functools.cache(qm9.load)


@dataclass(frozen=True)
class MoleculeRows(PoolRows):
    """QM9, shuffled anew for each seed."""

    def whole(self) -> Sequence[NDArray[Any]]:
        return _load_qm9()

    def check(self) -> None:
        self.pool_size(len(self.whole()[1]) - self.validation)

    def cut_from(self, whole: Sequence[NDArray[Any]], seed: int) -> Rows:
        x, y = whole
        held_out, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [self.validation])
        rows = rest[: self.labels + self.pool_size(len(rest))]
        return Rows(x[rows], y[rows], x[held_out], y[held_out], self.labels)


class LastLayerDraws:
    """A SchNet whose draws have the covariance φ(x) · φ(x') of its last layer's features φ, in place of dropout's."""

    def __init__(self, network: "tfal.models.SchNet") -> None:
        self._network = network

    def __getattr__(self, name: str) -> Any:
        return getattr(self._network, name)

    def draws(self, x: Array, n_draws: int, *, seed: int = 0) -> Array:
        """One draw more than there are features, whatever ``n_draws`` is. Their sample covariance is exact."""
        from scipy.linalg import helmert

        features = self._network.last_layer(x)
        count = features.shape[1]
        return math.sqrt(count) * helmert(count + 1).T @ features.T


def stage(
    rows: Rows,
    seed: int,
    start: Result | None,
    *,
    model: ModelRecipe,
    fit: Epochs,
    plateau: bool,
    evaluate_every: int,
    choice: SamplerChoice,
    round: int,
    batch: int,
    part: tuple[int, int],
) -> Result:
    """Train for the epochs ``range(*part)`` of a round. The round's first part adds ``batch`` labels before that."""
    network = model.build(seed, start)
    if start:
        sampler = choice.own or choice.sampler.removesuffix(LAST_LAYER)
        drawing = LastLayerDraws(network) if choice.sampler.endswith(LAST_LAYER) else network
        learner = resumed_learner(drawing, rows, seed, start, sampler, choice.in_units(network.target_scale))
    else:
        learner = initial_learner(network, rows, seed, trained=False)
    table: list[Row] = []

    def record(epoch: int, loss: float) -> None:
        table.append({"labels": len(learner.labelled), "epoch": round * fit.epochs + epoch, "train_mse": loss})
        if epoch % evaluate_every == 0 or epoch == fit.epochs:
            errors = simulation.errors(network.predict(rows.x_validation), rows.y_validation)
            table[-1] |= {"mse": errors["rmse"] ** 2, "mae": errors["mae"] * qm9.KCAL_PER_MOL}
        if epoch == fit.epochs:
            table[-1]["linear_mae"] = linear_error(rows, learner.labelled) * qm9.KCAL_PER_MOL

    validation = (rows.x_validation, rows.y_validation) if plateau else None
    learner.fit_options = asdict(fit) | {"part": part, "callback": record, "validation": validation}
    learner.fit_options["elements"] = list(qm9.REFERENCES)  # A small first set may lack fluorine.
    if part[0]:
        network.fit(rows.x[learner.labelled], learner.labels, **learner.fit_options)
    else:
        list(simulation.rounds(learner, rows.y, [batch] if batch else []))
    return checkpoint(learner, start, table)


def linear_error(rows: Rows, labelled: NDArray[np.intp]) -> float:
    """The validation MAE of least squares on the counts of each element."""

    def counts(atoms: Array) -> Array:
        return (atoms[..., :1] == list(qm9.REFERENCES)).sum(axis=1)

    weights = np.linalg.lstsq(counts(rows.x[labelled]), rows.y[labelled])[0]
    return simulation.errors(counts(rows.x_validation) @ weights, rows.y_validation)["mae"]


def stages(p: Molecules, seed: int, sampler: str) -> Unit:
    """The last of a run's chain of units. The first training is the same for all samplers."""
    data = MoleculeRows("qm9", p.labels, p.pool, p.rounds * p.per_round, p.validation)
    layers = {"features": p.features, "interactions": p.interactions, "cutoff": p.cutoff, "gaussians": p.gaussians}
    plateau, every = p.rate_schedule == "plateau", math.ceil(p.epochs / p.evaluations)
    model = ModelRecipe("SchNet", **layers, learning_rate=p.learning_rate, decay=not plateau, rate=p.dropout_rate)
    train = partial(stage, model=model, fit=Epochs(p.epochs, p.minibatch), plateau=plateau, evaluate_every=every)
    options = {"n_draws": p.n_draws, "noise_variance": p.noise_variance, "batch_size": p.gpa_batch}
    choice = replace(SamplerChoice.of(sampler.removesuffix(LAST_LAYER), **options), sampler=sampler)
    unit = None
    for number in range(p.rounds + 1):
        labels = p.labels + number * p.per_round
        one_round = partial(
            train, round=number, choice=choice if number else RANDOM, batch=p.per_round if number else 0
        )
        length = math.ceil(p.checkpoint / labels)
        for first in range(0, p.epochs, length):
            last = min(first + length, p.epochs)
            work, cost = partial(one_round, part=(first, last)), 5e-4 * labels * (last - first)
            unit = Unit("energy-stage", work, data, seed, unit, {"sampler": sampler}, cost)
    assert unit
    return unit


def plan(p: Molecules, seed: int) -> Iterator[Unit]:
    return (stages(p, seed, sampler) for sampler in p.samplers)


DESKTOP = {
    "features": 64,
    "epochs": 100,
    "minibatch": 32,
    "learning_rate": 1e-3,
    "rate_schedule": "linear",
    "evaluations": 5,
}
QUICK = {
    **{"seeds": 2, "labels": 250, "per_round": 250, "pool": 3000, "validation": 1000},
    **{"epochs": 8, "features": 32, "learning_rate": 3e-3, "evaluations": 2},
}
TRAINING = (
    "{features} features; {epochs} epochs a round in batches of {minibatch}, from the rate {learning_rate} "
    "({rate_schedule}). {spread}"
)

ITEMS = [
    Item(
        "fig-6.12",
        "6.5",
        "SchNet on QM9, with random selection and with GPA",
        Molecules(),
        QUICK,
        plan,
        report.show,
        report.claims,
        f"{TRAINING} Nothing is smoothed.",
        "Our QM9 lacks the 3,054 uncharacterised molecules that the thesis had.",
        desktop=DESKTOP,
    ),
    Item(
        "ablation-fig-6.12",
        "ablation",
        "Figure 6.12 with other ways to choose the molecules",
        OtherChoices(),
        QUICK | {"seeds": 1},
        plan,
        report.show_other_choices,
        report.other_choices_claims,
        TRAINING,
        desktop=DESKTOP | {"rounds": 4},
    ),
]

if __name__ == "__main__":
    raise SystemExit(main(__doc__, "6.5"))
