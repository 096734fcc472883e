"""Beyond the thesis: which sampler saves most labels, how the defaults were chosen, and what stopping saves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from tfal import plots, simulation
from tfal.cli.reproduce import script
from tfal.reproduce import plans, text
from tfal.reproduce.claims import Claim, below, by_seed, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import ours

HALVES = {"tuning": ("housing", "diamonds", "storms"), "held-out": ("airline", "weather", "hotels")}
DATASETS = HALVES["tuning"] + HALVES["held-out"]
SAMPLERS = ("random", "variance", "gpa", "gpa-pool-only", "bait", "lcmd")
TUNING_SEED = 100
"""Tuning starts from this seed, so it shares none with the benchmark."""

# Each variant changes the base in one respect: its sampler, the sampler's options, or the model.
VARIANTS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "base": ("lcmd", {}, {}),
    "random": ("random", {}, {}),
    "gpa": ("gpa", {}, {}),
    "bait": ("bait", {}, {}),
    "exact-kernel": ("lcmd", {"kernel": "exact"}, {}),
    "gradient-kernel": ("lcmd", {"kernel": "gradient", "n_draws": 256}, {}),
    "ensemble-of-3": ("lcmd", {}, {"members": 3}),
    "dropout": ("lcmd", {}, {"name": "DropoutNet"}),
    "200-wide": ("lcmd", {}, {"hidden": (200, 200)}),
    "rate-0.001-no-decay": ("lcmd", {}, {"learning_rate": 1e-3, "decay": False}),
    "rate-0.001": ("lcmd", {}, {"learning_rate": 1e-3}),
    "rate-0.01": ("lcmd", {}, {"learning_rate": 1e-2}),
    "1000-steps": ("lcmd", {}, {"steps": 1000}),
    "12000-steps": ("lcmd", {}, {"steps": 12_000}),
}
STOPS = {
    "none": {},
    "noise-0.1": {"stop_at_noise": 0.1},
    "noise-0.03": {"stop_at_noise": 0.03},
    "quantile-0.99": {"stop_at_quantile": 0.99},
    "quantile-0.9": {"stop_at_quantile": 0.9},
}


@dataclass(frozen=True)
class Common:
    seeds: int = ours(5, "runs, each with its own initial labels and network")
    datasets: tuple[str, ...] = ours(DATASETS, "the data", choices=DATASETS)
    budgets: tuple[int, ...] = ours((50, 250), "initial labels, and as many again in each round", least=2)
    rounds: int = ours(7, "active learning rounds")
    pool: int = ours(10_000, "unlabelled rows")
    validation: int = ours(5000, "validation rows")
    hidden: tuple[int, ...] = ours((100, 100), "widths of the hidden layers")
    learning_rate: float = ours(3e-3, "of Adam, falling linearly to zero in each training")
    steps: int = ours(4000, "steps of each training")


@dataclass(frozen=True)
class Tuning(Common):
    seeds: int = ours(2, f"runs, from seed {TUNING_SEED}")
    datasets: tuple[str, ...] = ours(HALVES["tuning"], "the data", choices=DATASETS)
    variants: tuple[str, ...] = ours(tuple(VARIANTS), "compared", choices=tuple(VARIANTS))


@dataclass(frozen=True)
class Benchmark(Common):
    """The model is that of ``tfal.defaults``."""

    model: str = ours("DropoutNet", "the network", choices=("DropoutNet", "BNN", "NCP"))
    n_draws: int = ours(100, "Monte Carlo draws S", least=2)
    noise_variance: float = ours(0.1, "λ of GPA and BAIT")
    samplers: tuple[str, ...] = ours(SAMPLERS, "compared", choices=SAMPLERS)


@dataclass(frozen=True)
class Stopping(Benchmark):
    datasets: tuple[str, ...] = ours(("housing", "weather"), "the data", choices=DATASETS)
    budgets: tuple[int, ...] = ours((250,), "initial labels, and the most in each round", least=2)
    samplers: tuple[str, ...] = ours(("random", "gpa"), "run without a rule", choices=SAMPLERS)
    stops: tuple[str, ...] = ours(tuple(STOPS)[1:], "GPA's stopping rules", choices=tuple(STOPS))


def arm(
    p: Common,
    seed: int,
    columns: dict[str, Any],
    sampler: str,
    options: dict[str, Any],
    changes: dict[str, Any],
) -> Iterator[Unit]:
    """One sampler and model on every data set and budget. Equal models train the same first network."""
    model: dict[str, Any] = {
        "name": "BNN",
        "hidden": p.hidden,
        "learning_rate": p.learning_rate,
        "decay": True,
        "steps": p.steps,
    }
    model |= changes
    cost = (p.rounds + 1) * (0.1 + model["steps"] * model.get("members", 1) * 6e-5)
    for dataset in p.datasets:
        for budget in p.budgets:
            values = {
                "data": plans.data(dataset, budget, pool=p.pool, picks=budget * p.rounds, validation=p.validation),
                "model": model,
                "fit": {},
                "batches": [budget] * p.rounds,
                "sampler": sampler,
                "sampler_options": options,
            }
            yield Unit("errors", values, seed, columns=columns | {"dataset": dataset, "budget": budget}, cost=cost)


def plan_tuning(p: Tuning, seed: int) -> Iterator[Unit]:
    for name in p.variants:
        yield from arm(p, TUNING_SEED + seed, {"variant": name, "sampler": VARIANTS[name][0]}, *VARIANTS[name])


def benchmark_arm(p: Benchmark, seed: int, sampler: str, stop: str) -> Iterator[Unit]:
    name = sampler.removesuffix("-pool-only")
    options = {"n_draws": p.n_draws, "noise_variance": p.noise_variance, "condition": name == sampler, **STOPS[stop]}
    chosen = plans.sampler(name, **options)["sampler_options"]
    return arm(p, seed, {"sampler": sampler, "stop": stop}, name, chosen, {"name": p.model})


def plan_benchmark(p: Benchmark, seed: int) -> Iterator[Unit]:
    for sampler in p.samplers:
        yield from benchmark_arm(p, seed, sampler, "none")


def plan_stopping(p: Stopping, seed: int) -> Iterator[Unit]:
    yield from plan_benchmark(p, seed)
    for stop in p.stops:
        yield from benchmark_arm(p, seed, "gpa", stop)


def mean_log(rows: Any, column: str) -> Any:
    """Each seed's mean natural logarithm over data sets, budgets, and the rounds after the first training."""
    later = rows[rows["round"] > 0]
    return by_seed(later.assign(log=later[column].map(math.log)), "log")


def against_random(table: Any, rows: Any) -> Any:
    """Each seed's change of RMSE against random selection, in percent, from the mean logarithms."""
    return 100 * (mean_log(rows, "rmse") - mean_log(where(table, sampler="random"), "rmse")).map(math.expm1)


def shares_needed(table: Any, sampler: str, rival: str) -> list[float]:
    """For each data set and budget, the share of all labels with which a mean curve reaches the rival's end."""
    shares = []
    for _, case in table.groupby(["dataset", "budget"]):
        own, other = (where(case, sampler=name).groupby("labels")["rmse"].mean() for name in (sampler, rival))
        if len(own) and len(other):
            shares.append(simulation.labels_to_reach(own.index, own, other.iloc[-1]) / other.index[-1])
    return shares


def share_text(shares: list[float]) -> str:
    middle = median(shares) if shares else math.inf
    reached = f"{sum(map(math.isfinite, shares))} of {len(shares)}"
    return f"{middle:.0%} ({reached})" if math.isfinite(middle) else f"- ({reached})"


def summary(table: Any) -> str:
    header = ["sampler", "log RMSE", "log MAE", "log maximum error", "RMSE against random (%)"]
    lines = [
        [
            plots.name(sampler),
            *(text.over_seeds(mean_log(rows, column)) for column in ("rmse", "mae", "max_error")),
            text.over_seeds(against_random(table, rows)),
            *(share_text(shares_needed(table, sampler, rival)) for rival in ("gpa", "random")),
        ]
        for sampler, rows in table.groupby("sampler", sort=False)
    ]
    return text.markdown([*header, "labels to GPA's final RMSE", "labels to random's"], lines)


def show_benchmark(table: Any) -> str:
    parts = {
        f"The {half} sets: {', '.join(names)}": table[table["dataset"].isin(names)] for half, names in HALVES.items()
    }
    parts |= {f"All sets, {budget} labels a round": rows for budget, rows in table.groupby("budget")}
    parts |= {str(dataset).title(): rows for dataset, rows in table.groupby("dataset", sort=False)}
    return "\n\n".join(
        f"**{title}**\n\n{summary(rows)}" for title, rows in ({"All sets": table} | parts).items() if len(rows)
    )


def show_curves(table: Any) -> Any:
    cases = table.groupby(["dataset", "budget"], sort=False)
    columns = min(4, len(cases))
    sheet, axes = plots.figure(math.ceil(len(cases) / columns), columns, panel=(3.7, 3.0))
    for ax, ((dataset, budget), rows) in zip(axes, cases, strict=False):
        plots.curves(ax, rows, "labels", "rmse")
        ax.get_legend().remove()
        later = rows[rows["round"] > 0].groupby(["sampler", "labels"])["rmse"].mean()
        low = rows["rmse"].min()
        ax.set_ylim(low - 0.05 * (later.max() - low), later.max() + 0.2 * (later.max() - low))
        ax.set(xlabel="Labels", ylabel="RMSE (target standard deviations)", title=f"{dataset}, {budget} a round")
    sheet.legend(*axes[0].get_legend_handles_labels(), frameon=False, loc="outside right center")
    return sheet


def show_tuning(table: Any) -> str:
    base = mean_log(where(table, variant="base"), "rmse")
    lines = [
        [
            variant,
            text.over_seeds(mean_log(rows, "rmse")),
            text.over_seeds(100 * (mean_log(rows, "rmse") - base).map(math.expm1)),
            *(text.number(mean_log(part, "rmse").mean()) for _, part in rows.groupby("dataset", sort=False)),
        ]
        for variant, rows in table.groupby("variant", sort=False)
    ]
    return text.markdown(["variant", "log RMSE", "RMSE against the base (%)", *table["dataset"].unique()], lines)


def show_stopping(table: Any) -> str:
    lines = []
    for (dataset, budget), case in table.groupby(["dataset", "budget"], sort=False):
        fixed = where(case, sampler="gpa", stop="none").groupby("labels")["rmse"].mean()
        for (sampler, stop), rows in where(case, round=case["round"].max()).groupby(["sampler", "stop"], sort=False):
            needed = simulation.labels_to_reach(fixed.index, fixed, rows["rmse"].mean())
            saved = 100 * (1 - rows["labels"] / (budget * (rows["round"] + 1)))
            cells = map(text.over_seeds, (rows["labels"], saved, rows["rmse"]))
            lines.append([dataset, plots.name(sampler), stop, *cells, f"{needed:.0f}" if needed < math.inf else "-"])
    header = ["data", "sampler", "rule", "labels used", "labels saved (%)", "final RMSE"]
    return text.markdown([*header, "labels with which full batches of GPA reach it"], lines)


def targets(table: Any) -> Iterator[Claim]:
    """17% is the best that Holzmüller et al. publish, on their own data; half the labels is our own aim."""
    for name, rows in (
        ("all sets", table),
        ("held-out sets", table[table["dataset"].isin(HALVES["held-out"])]),
    ):
        change = against_random(rows, where(rows, sampler="lcmd"))
        yield below(f"Target: the default's RMSE is 17% below random's, {name} (%)", change, -17, "-17, on other data")
        shares = [shares_needed(one, "lcmd", "gpa") for _, one in rows.groupby("seed")]
        capped = [fmean(min(share, 1) for share in each) for each in shares if each]
        yield below(
            f"Target: the default reaches GPA's final RMSE with half the labels, {name} (mean share, 1 if never)",
            capped,
            0.5,
            "none; our aim is 0.5",
        )


QUICK = {"seeds": 1, "budgets": (50,), "rounds": 3, "pool": 2000, "steps": 1000}
LOGS = (
    "Logarithms are natural, of errors in target standard deviations, averaged over the rounds after the first "
    "training; ± is the standard deviation over {seeds} seeds."
)
SHARES = " Labels: the median share of the whole budget that the mean curve needs, and in how many cases it gets there."

ITEMS = [
    Item(
        "label-efficiency",
        "beyond",
        "Six samplers on six real data sets",
        Benchmark(),
        QUICK,
        plan_benchmark,
        show_benchmark,
        targets,
        LOGS + SHARES,
        plans.APRIL,
    ),
    Item(
        "label-efficiency-curves",
        "beyond",
        "The learning curves of that benchmark",
        Benchmark(),
        QUICK,
        plan_benchmark,
        show_curves,
        note="{spread} The RMSE axes are cut above.",
        deviation=plans.APRIL,
    ),
    Item(
        "label-efficiency-tuning",
        "beyond",
        "Choosing the defaults on half of the data sets",
        Tuning(),
        QUICK | {"datasets": ("housing",)},
        plan_tuning,
        show_tuning,
        note=LOGS + " The base is LCMD on the sampled kernel of a BNN with layers {hidden}, trained for {steps} steps "
        "from the rate {learning_rate}.",
    ),
    Item(
        "stopping",
        "beyond",
        "What GPA's stopping rules save",
        Stopping(),
        QUICK,
        plan_stopping,
        show_stopping,
        note="After {rounds} rounds; mean ± standard deviation over {seeds} seeds. "
        "RMSE is in target standard deviations.",
    ),
]

if __name__ == "__main__":
    raise SystemExit(script(ITEMS))
