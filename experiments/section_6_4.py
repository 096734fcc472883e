"""Section 6.4: the complete active learning framework (figures 6.8 to 6.11)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.reproduce import plans
from tfal.reproduce.claims import Claim, above, below, between, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import code, ours, thesis


@dataclass(frozen=True)
class Housing(plans.Setup):
    """Figure 6.9."""

    seeds: int = thesis(5, "runs, each with its own initial labels and network")
    labels: int = thesis(500, "initial labels", least=2)
    per_round: int = thesis(250, "labels added in each round")
    rounds: int = thesis(10, "active learning rounds")
    pool: int = thesis(14_448, "unlabelled rows, or all that there are")
    validation: int = thesis(6_192, "validation rows")
    learning_rate: float = code(1e-4, "of Adam")
    samplers: tuple[str, ...] = thesis(("random", "variance", "infogain", "gpa"), "compared", choices=plans.SAMPLERS)
    gpa_batch: int = thesis(1, "GPA's batch size M")
    temperature: float = ours(0.5, "of information gain's softmax, as in Hafner et al.'s code")
    models: tuple[str, ...] = thesis(("BNN",), "networks", choices=("BNN", "NCP", "DET"))
    dropout_rate: float = ours(0.1, "DET only")
    ncp_input_std: float = code(0.1, "NCP only: the noise on the inputs")
    ncp_weight: float = code(0.1, "NCP only: the weight of its prior")
    ncp_kl_weight: float = ours(0.0, "NCP only: the weight of the weights' KL, as in Hafner et al.'s code", least=0)
    fine_tune_epochs: tuple[int, ...] = thesis((0,), "of a round's epochs, those on the new rows alone", least=0)
    draws: tuple[str, ...] = thesis(("joint",), "one function for all rows, or not", choices=plans.DRAWS)
    evaluations: int = ours(20, "validation errors taken during each training")


@dataclass(frozen=True)
class Airline(Housing):
    """Figure 6.8."""

    dataset: str = thesis("airline", "the data", choices=("housing", "airline"))
    labels: int = thesis(50, "initial labels", least=2)
    per_round: int = thesis(50, "labels added in each round")
    pool: int = thesis(25_000, "unlabelled rows, or all that there are")
    validation: int = thesis(10_000, "validation rows")
    hidden: tuple[int, ...] = thesis((50, 50), "widths of the hidden layers")
    models: tuple[str, ...] = thesis(("NCP",), "networks", choices=("BNN", "NCP", "DET"))
    gpa_batch: int = thesis(5, "GPA's batch size M")


@dataclass(frozen=True)
class FineTuning(Housing):
    """Figure 6.10."""

    samplers: tuple[str, ...] = ours(("random", "gpa"), "GPA, and random as a baseline", choices=plans.SAMPLERS)
    fine_tune_epochs: tuple[int, ...] = thesis((0, 200), "of a round's epochs, those on the new rows alone", least=0)


@dataclass(frozen=True)
class ThreeModels(Housing):
    """Figure 6.11."""

    labels: int = thesis(50, "initial labels", least=2)
    per_round: int = thesis(50, "labels added in each round")
    samplers: tuple[str, ...] = ours(("random", "gpa"), "GPA, and random as a baseline", choices=plans.SAMPLERS)
    models: tuple[str, ...] = thesis(("BNN", "NCP", "DET"), "networks", choices=("BNN", "NCP", "DET"))


@dataclass(frozen=True)
class Ablation(Housing):
    """Figure 6.9, also with the draws of the author's published code."""

    samplers: tuple[str, ...] = ours(("random", "variance", "gpa"), "compared", choices=plans.SAMPLERS)
    draws: tuple[str, ...] = ours(plans.DRAWS, "one function for all rows, or not", choices=plans.DRAWS)


def plan(p: Housing, seed: int) -> Iterator[Unit]:
    if max(p.fine_tune_epochs) >= p.epochs:
        raise ValueError(f"fine_tune_epochs ({max(p.fine_tune_epochs)}) must be fewer than epochs ({p.epochs})")
    contrast = {
        "input_noise_std": p.ncp_input_std,
        "prior_weight": p.ncp_weight,
        "kl_weight": p.ncp_kl_weight,
    }
    models: dict[str, dict[str, Any]] = {
        "BNN": {},
        "NCP": {"name": "NCP", "prior_std": p.prior_std, **contrast},
        "DET": {"name": "DropoutNet", "rate": p.dropout_rate},
    }
    options = {"n_draws": p.n_draws, "noise_variance": p.noise_variance, "batch_size": p.gpa_batch}
    for model in p.models:
        start = plans.network(p, seed, validation=p.validation, evaluations=p.evaluations, **models[model])
        for sampler in p.samplers:
            # Random, variance and information gain use no covariance between points, and stay as baselines.
            baseline = sampler in ("random", "variance", "infogain")
            variants = [(0, "joint")] if baseline else [(t, d) for t in p.fine_tune_epochs for d in p.draws]
            for tuning, draws in variants:
                yield plans.learning(
                    start,
                    "curve",
                    {"sampler": sampler, "model": model, "fine_tune_epochs": tuning, "draws": draws},
                    pool=p.pool,
                    per_round=p.per_round,
                    rounds=p.rounds,
                    fine_tune_epochs=tuning,
                    draws=draws,
                    **plans.sampler(sampler, temperature=p.temperature, **options),
                )


def round_ends(table: Any) -> Any:
    """The rows taken at the end of each training, with the number of the round."""
    ends = table[table["epoch"] == table.groupby("labels")["epoch"].transform("max")]
    return ends.assign(round=ends["labels"].rank(method="dense") - 1)


def show(table: Any) -> Any:
    formats = {"fine_tune_epochs": "{} fine-tuning epochs", "draws": "{} draws"}
    variants = {name: form for name, form in formats.items() if table[name].nunique() > 1}
    models = list(table["model"].unique())
    sheet, axes = plots.figure(2, len(models), panel=(9.0 if len(models) == 1 else 4.6, 3.5), sharey="row")
    unit = "(target standard deviations)"
    for model, upper, lower in zip(models, axes, axes[len(models) :], strict=False):
        plots.curves(upper, where(table, model=model), "epoch", "rmse", variants=variants)
        plots.curves(lower, round_ends(where(table, model=model)), "labels", "median_error", variants=variants)
        upper.set(
            xlabel="Training epochs",
            ylabel=f"Validation RMSE\n{unit}",
            title=model if len(models) > 1 else "",
        )
        lower.set(xlabel="Labels", ylabel=f"Median absolute error\n{unit}")
        upper.legend(frameon=False, fontsize=9, loc="upper right")
        lower.get_legend().remove()
    # A few far-out validation rows can make a young network's RMSE several times the rest.
    later = table[table["labels"] > table["labels"].min()]
    means = later.groupby(["model", "sampler", *variants, "epoch"])["rmse"].mean()
    low, high = table["rmse"].min(), means.quantile(0.97)
    axes[0].set_ylim(low - 0.05 * (high - low), high + 0.8 * (high - low))
    return sheet


def rmse(table: Any, sampler: str, rounds: tuple[int, ...] = (10,), **arm: Any) -> Any:
    """Each seed's validation RMSE at the end of these rounds, averaged."""
    ends = round_ends(table)
    return by_seed(ends[ends["round"].isin(rounds)], "rmse", sampler=sampler, **arm)


def housing_claims(table: Any, draws: str = "joint") -> Iterator[Claim]:
    table = table[(table["sampler"] != "gpa") | (table["draws"] == draws)]
    gpa = rmse(table, "gpa")
    yield near("GPA reaches a validation RMSE of about 0.6", 0.6, gpa, 0.03)
    for other in ("random", "variance", "infogain"):
        if other in set(table["sampler"]):
            yield above(f"Final RMSE of {other} exceeds GPA's (difference)", rmse(table, other) - gpa)
    for sampler in table["sampler"].unique():
        drop = 1 - rmse(table, sampler, (1,)) / rmse(table, sampler, (0,))
        if sampler == "random":
            yield below("RMSE does not drop significantly in round 1 for random (relative drop)", drop, 0.1)
        else:
            yield above(f"RMSE drops significantly in round 1 for {sampler} (relative drop)", drop, 0.1)
    rise = rmse(table, "variance") - rmse(table, "variance", (2,))
    yield above("The variance sampler's RMSE rises after round 2 (final less round 2)", rise)


def ablation_claims(table: Any) -> Iterator[Claim]:
    yield from (claim for claim in housing_claims(table, "independent") if "GPA" in claim.text.upper())
    gap = rmse(table, "gpa", draws="independent") - rmse(table, "gpa", draws="joint")
    yield above("Joint draws give a lower final RMSE than independent ones (difference)", gap, published="implied")


def airline_claims(table: Any) -> Iterator[Claim]:
    fall = rmse(table, "gpa", (0,)) - rmse(table, "gpa")
    yield above("GPA reduces the error (first less final RMSE; this claim was added after the run)", fall)
    early = (1, 2, 3)
    for sampler in ("gpa", "variance"):
        lead = rmse(table, "random", early) - rmse(table, sampler, early)
        yield above(f"{sampler} reduces the error faster than random at first (lead in rounds 1 to 3)", lead)
    for sampler in ("gpa", "variance", "infogain"):
        ratio = rmse(table, sampler) / rmse(table, "random")
        yield between(f"Final RMSE of {sampler} is indistinguishable from random's (ratio)", "1", ratio, 0.95, 1.05)


def fine_tuning_claims(table: Any) -> Iterator[Claim]:
    gpa = where(table, sampler="gpa")
    tuned, plain = gpa[gpa["fine_tune_epochs"] > 0], where(gpa, fine_tune_epochs=0)
    yield below("Fine-tuning does not improve the final RMSE (gain)", rmse(plain, "gpa") - rmse(tuned, "gpa"), 0.01)
    ends = round_ends(table)["epoch"].unique()
    peaks = [end + epochs for end in ends for epochs in tuned["fine_tune_epochs"].unique()]
    rise = by_seed(tuned[tuned["epoch"].isin(peaks)], "rmse") - by_seed(plain[plain["epoch"].isin(peaks)], "rmse")
    yield above("Training on the new rows alone raises the validation RMSE (rise at its end)", rise)


def model_claims(table: Any) -> Iterator[Claim]:
    for model in ("BNN", "NCP", "DET"):
        arm = where(table, model=model)
        yield above(f"{model}: RMSE falls under GPA (round 1 less final)", rmse(arm, "gpa", (1,)) - rmse(arm, "gpa"))
        lead = rmse(arm, "random") - rmse(arm, "gpa")
        yield above(f"{model}: GPA works well, ending below random (difference)", lead)
    first = where(table, model="DET", sampler="gpa", labels=table["labels"].min()).groupby("seed")["rmse"]
    yield above("DET overfits in its first training (last less best RMSE)", first.last() - first.min(), 0.02)


NOTE = "{spread} The RMSE axis is cut above."
QUICK = {"seeds": 3, "epochs": 100, "evaluations": 5}
SMALL = {"seeds": 2, "epochs": 200, "evaluations": 10}

ITEMS = [
    Item(
        "fig-6.8",
        "6.4",
        "Samplers with the NCP network on Airline",
        Airline(),
        SMALL,
        plan,
        show,
        airline_claims,
        NOTE + " Validation month: {validation_month}.",
        plans.APRIL,
    ),
    Item(
        "fig-6.9",
        "6.4",
        "Samplers with the BNN on Housing",
        Housing(),
        QUICK,
        plan,
        show,
        housing_claims,
        NOTE,
    ),
    Item(
        "fig-6.10",
        "6.4",
        "Fine-tuning on the new labels first",
        FineTuning(),
        QUICK | {"fine_tune_epochs": (0, 20)},
        plan,
        show,
        fine_tuning_claims,
        NOTE,
    ),
    Item(
        "fig-6.11",
        "6.4",
        "GPA with three kinds of network",
        ThreeModels(),
        SMALL,
        plan,
        show,
        model_claims,
        NOTE,
    ),
    Item(
        "ablation-fig-6.9",
        "ablation",
        "Figure 6.9 with joint and with independent draws",
        Ablation(),
        QUICK,
        plan,
        show,
        ablation_claims,
        NOTE,
    ),
]

if __name__ == "__main__":
    raise SystemExit(script("6.4"))
