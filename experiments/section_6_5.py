"""Section 6.5: SchNet on QM9 (figure 6.12)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.reproduce import plans
from tfal.reproduce.claims import Claim, above, below, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import code, ours, thesis

PUBLISHED = {"random": 1.91, "gpa": 1.63}
SAMPLERS = ("random", "variance", "gpa", "bait", "lcmd")


@dataclass(frozen=True)
class Molecules:
    """The "author's code" is SchNetPack 0.3, whose defaults the thesis uses."""

    seeds: int = thesis(1, "runs, each with its own split and network")
    labels: int = thesis(1000, "initial molecules", least=2)
    per_round: int = thesis(1000, "molecules added in each round")
    rounds: int = thesis(6, "active learning rounds")
    pool: int = thesis(15_000, "unlabelled molecules")
    validation: int = thesis(5000, "validation molecules")
    epochs: int = thesis(200, "epochs of each training")
    samplers: tuple[str, ...] = thesis(("random", "gpa"), "compared; gpa has algorithm 5's picks", choices=SAMPLERS)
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


def stages(p: Molecules, seed: int, sampler: str) -> Unit:
    """The last of a run's chain of units. The first training is the same for all samplers."""
    network = {"features": p.features, "interactions": p.interactions, "cutoff": p.cutoff, "gaussians": p.gaussians}
    training = {"learning_rate": p.learning_rate, "decay": p.rate_schedule == "linear", "rate": p.dropout_rate}
    common = {
        "data": plans.data("qm9", p.labels, pool=p.pool, picks=p.rounds * p.per_round, validation=p.validation),
        "model": {"name": "SchNet", **network, **training},
        "fit": {"epochs": p.epochs, "batch_size": p.minibatch},
        "plateau": p.rate_schedule == "plateau",
        "evaluate_every": math.ceil(p.epochs / p.evaluations),
    }
    options = {"n_draws": p.n_draws, "noise_variance": p.noise_variance, "batch_size": p.gpa_batch}
    unit = None
    for number in range(p.rounds + 1):
        labels = p.labels + number * p.per_round
        chosen, length = plans.sampler(sampler if number else "random", **options), math.ceil(p.checkpoint / labels)
        for first in range(0, p.epochs, length):
            last = min(first + length, p.epochs)
            values = common | chosen | {"round": number, "batch": p.per_round * (number > 0), "part": (first, last)}
            unit = Unit("energy-stage", values, seed, unit, {"sampler": sampler}, cost=5e-4 * labels * (last - first))
    assert unit
    return unit


def plan(p: Molecules, seed: int) -> Iterator[Unit]:
    return (stages(p, seed, sampler) for sampler in p.samplers)


def show(table: Any) -> Any:
    sheet, (upper, lower) = plots.figure(2, panel=(9.0, 3.9), sharex=True)
    checked = table.dropna(subset="mae")
    plots.curves(upper, checked, "epoch", "mae")
    linear = where(table, sampler=table["sampler"].iloc[0]).groupby("epoch")["linear_mae"].mean().dropna()
    upper.plot(linear.index, linear, "s:", color="black", markersize=4, label="Linear fit on atom counts")
    for sampler, mae in PUBLISHED.items():
        style = {"color": plots.colour(sampler), "marker": "<", "linestyle": ""}
        upper.plot(1.015 * table["epoch"].max(), mae, label=f"Thesis, {plots.name(sampler)}: {mae}", **style)
    upper.set(yscale="log", ylabel="Validation MAE (kcal/mol)")
    upper.legend(frameon=False, fontsize=9, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 1.18))
    plots.plain_logarithmic(upper.yaxis)
    errors = table.rename(columns={"mse": "validation", "train_mse": "training"}).melt(
        ["sampler", "seed", "epoch"], ["validation", "training"], "set", "error"
    )
    plots.curves(lower, errors.dropna(), "epoch", "error", variants={"set": "{}"})
    lower.legend(frameon=False, fontsize=9, ncols=2)
    lower.set(yscale="log", xlabel="Training epochs", ylabel="Mean squared error (eV²)")
    return sheet


def claims(table: Any) -> Iterator[Claim]:
    def final(column: str, sampler: str) -> Any:
        return by_seed(table, column, sampler=sampler, epoch=table["epoch"].max())

    for sampler, (mse, train_mse) in {"random": (0.025, 0.002), "gpa": (0.013, 0.005)}.items():
        mae = final("mae", sampler)
        yield below(f"Target: {sampler} ends at a validation MAE of at most 4 kcal/mol", mae, 4, "none; our aim is 4")
        yield near(f"Final validation MAE of {sampler} (kcal/mol)", PUBLISHED[sampler], mae, PUBLISHED[sampler] / 4)
        yield near(f"Final validation MSE of {sampler} (eV²)", mse, final("mse", sampler), mse / 2)
        yield near(f"Final training MSE of {sampler} (eV²)", train_mse, final("train_mse", sampler), train_mse / 2)
    gain = {column: 100 * (1 - final(column, "gpa") / final(column, "random")) for column in ("mae", "mse")}
    yield above("GPA ends at a lower validation MAE than random (gain, %)", gain["mae"])
    yield near("GPA's gain in validation MAE is about 15%", 15, gain["mae"], 7.5)
    yield near("GPA's gain in validation MSE is 48%", 48, gain["mse"], 24)
    late = table[table["epoch"] > table["epoch"].max() * 800 / 1400]
    lead = by_seed(late, "mae", sampler="random") - by_seed(late, "mae", sampler="gpa")
    yield above("GPA leads after 800 of 1,400 epochs (mean lead in MAE over that part of the run, kcal/mol)", lead)
    random, gpa = (final("mse", sampler) / final("train_mse", sampler) for sampler in PUBLISHED)
    yield above("Random overfits more than GPA (ratio of their validation to training MSE)", random / gpa, 1, "4.8")
    starts = table[table["epoch"].isin(table.groupby("labels")["epoch"].min().iloc[1:])]
    peaks = by_seed(starts, "train_mse", sampler="gpa") / by_seed(starts, "train_mse", sampler="random")
    yield above("New labels raise the training error more under GPA (ratio in each round's first epoch)", peaks, 1)


DESKTOP = {
    "seeds": 3,
    "features": 64,
    "epochs": 100,
    "minibatch": 32,
    "learning_rate": 1e-3,
    "rate_schedule": "linear",
    "evaluations": 5,
}
QUICK = {"seeds": 2, "labels": 250, "per_round": 250, "pool": 3000, "validation": 1000, "epochs": 8, "features": 32}

ITEMS = [
    Item(
        "fig-6.12",
        "6.5",
        "SchNet on QM9, with random selection and with GPA",
        Molecules(),
        QUICK | {"learning_rate": 3e-3, "evaluations": 2},
        plan,
        show,
        claims,
        "{features} features; {epochs} epochs a round in batches of {minibatch}, from the rate {learning_rate} "
        "({rate_schedule}). Full scale has 128, 200, 100 and 0.0001 (plateau). "
        "{spread} Nothing is smoothed.",
        desktop=DESKTOP,
    )
]

if __name__ == "__main__":
    raise SystemExit(script("6.5"))
