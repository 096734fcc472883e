"""Chapter 1: active learning on a toy problem (figures 1.1 to 1.4).

The thesis does not publish its function. ``tfal.datasets.toy`` is ours, chosen to fit its description.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.reproduce import plans, text
from tfal.reproduce.claims import Claim, above, below, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import code, ours, thesis


@dataclass(frozen=True)
class Toy:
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
    noise_variance: float = ours(0.1, "GPA's λ, as in chapter 6")
    model: str = ours(
        "DropoutNet",
        "a simple feed-forward network, with dropout for GPA",
        choices=("BNN", "NCP", "DropoutNet"),
    )


def plan(p: Toy, seed: int) -> Iterator[Unit]:
    model = {"name": p.model, "hidden": p.hidden, "learning_rate": p.learning_rate, "standardise": False}
    fit = {"epochs": p.epochs, "batch_size": p.minibatch}
    start = plans.first_network(plans.data("toy", p.labels), model, fit, seed)
    for sampler in ("random", "gpa"):
        yield plans.learning(
            start,
            "toy",
            {"sampler": sampler},
            pool=p.pool,
            per_round=p.per_round,
            rounds=p.rounds,
            detail=seed == 0,
            **plans.sampler(sampler, n_draws=p.n_draws, noise_variance=p.noise_variance),
        )


def show(table: Any, panels: list[tuple[str, int]], marked: bool = True) -> Any:
    """One panel for each sampler and round."""
    sheet, axes = plots.figure(len(panels), panel=(9.5, 3.2), sharex=True, sharey=True)
    for ax, (sampler, step) in zip(axes, panels, strict=True):
        run, colour = where(table, sampler=sampler, seed=0), plots.colour(sampler) if step else "black"
        pool, labels = run[run["part"].isin(["pool", "label"])], where(run, part="label")
        known, line = labels[labels["round"] <= step], where(run, part="prediction", round=step)
        ax.scatter(pool["x"], pool["y"], s=7, color="#d5d5d5", linewidths=0, label="Pool")
        ax.plot(line["x"], line["y"], color=colour, label="Prediction")
        ax.scatter(known["x"], known["y"], s=14, color="black", zorder=3, label="Labelled")
        if marked:
            first, coming = where(labels, round=1), where(labels, round=step + 1)
            ax.scatter(first["x"], first["y"], s=110, facecolors="none", edgecolors=colour, label="Picked in round 1")
            ax.scatter(coming["x"], coming["y"], s=60, marker="x", color=colour, label=f"Picked in round {step + 1}")
        errors = by_seed(table, "rmse", part="error", sampler=sampler, round=step)
        who = plots.name(sampler) if step else "First training"
        title = f"{who}, {len(known)} labels: RMSE {errors[0]:.2f} (all seeds: {text.over_seeds(errors)})"
        ax.set(xlabel="x (no unit)", ylabel="y (no unit)")
        ax.set_title(title, fontsize=10)
        ax.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    return sheet


def rmse(table: Any, sampler: str, labels: int) -> Any:
    return by_seed(table, "rmse", part="error", sampler=sampler, labels=labels)


def random_claims(table: Any) -> Iterator[Claim]:
    yield near("RMSE of random at 25 labels", 0.66, rmse(table, "random", 25), 0.15)


def gpa_claims(table: Any) -> Iterator[Claim]:
    yield near("RMSE of GPA at 25 labels", 0.22, rmse(table, "gpa", 25), 0.1)
    yield above(
        "GPA is better than random at 25 labels (difference)",
        rmse(table, "random", 25) - rmse(table, "gpa", 25),
    )
    picks = where(table, part="label", sampler="gpa", round=1)
    central = by_seed(picks.assign(central=picks["x"].abs() <= 1.5), "central")
    yield above("Most of GPA's first picks are central (share with |x| ≤ 1.5)", central, 0.5)


def final_claims(table: Any) -> Iterator[Claim]:
    yield near("RMSE of GPA at 35 labels", 0.17, rmse(table, "gpa", 35), 0.1)
    gain = rmse(table, "random", 25) - rmse(table, "random", 35)
    yield below("Random does not improve from 25 to 35 labels (gain in RMSE)", gain, 0.03)


def figure(number: int, title: str, panels: list[tuple[str, int]], claims: Any = lambda table: ()) -> Item:
    draw = partial(show, panels=panels, marked=number in (2, 3))
    note = (
        "The function is ours: the thesis's is not published. "
        "Drawn: the first of {seeds} seeds. RMSE is on the remaining pool."
    )
    deviation = "The toy function is ours, as the thesis's is not published."
    return Item(f"fig-1.{number}", "1", title, Toy(), {"seeds": 3}, plan, draw, claims, note, deviation)


ITEMS = [
    figure(1, "The toy problem after the first training", [("random", 0)]),
    figure(2, "Random selection on the toy problem", [("random", 1), ("random", 3)], random_claims),
    figure(3, "GPA on the toy problem", [("gpa", 1), ("gpa", 3)], gpa_claims),
    figure(4, "Random and GPA after five rounds", [("random", 5), ("gpa", 5)], final_claims),
]

if __name__ == "__main__":
    raise SystemExit(script("1"))
