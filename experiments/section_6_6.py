"""Section 6.6 and appendix A.2: the satellite's Hamilton-Jacobi-Bellman equation."""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.datasets.satellite.states import SEQUENCES
from tfal.reproduce import plans, text
from tfal.reproduce.claims import Claim, above, below, between, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import code, ours, thesis

METHODS = ("gpa", "random", "gradient_norm")
SAMPLERS = (*METHODS, "lcmd", "bait", "variance")
SPARSE_GRID = 0.0037
"""Kang and Wilcox's validation error, from about 45,000 points."""

FINAL = {"train_mae": "training MAE", "mae": "validation MAE", "iterations": "iterations", "labels": "labels"}
PUBLISHED = {  # The columns of FINAL, for each of METHODS.
    "6.5": ((0.002, 0.0024, 54569, 989), (0.002, 0.0034, 45610, 577), (0.0017, 0.0036, 52802, 726)),
    "6.6": ((0.0027, 0.0028, 46190), (0.0017, 0.0029, 40123), (0.0019, 0.0043, 41682)),
    "A.1": ((0.0028, 0.0031, 52860.5, 759), (0.0018, 0.0028, 50841, 901.5), (0.0013, 0.0027, 54681.5, 1007)),
    "A.2": ((0.004, 0.0038, 51467, 618.5), (0.0019, 0.0026, 51600.5, 897.5), (0.0018, 0.0038, 52912, 807.5)),
    "A.3": ((0.0038, 0.0038, 44318), (0.002, 0.0037, 38679.5), (0.0016, 0.0041, 46844.5)),
    "A.4": ((0.0036, 0.0037, 42424.5), (0.0021, 0.0034, 36949.5), (0.002, 0.0038, 42527.5)),
}
PICKS = {"gradient_norm": "mean ‖∇V‖", **{f"omega{i}_squared": f"mean ω{i}²" for i in (1, 2, 3)}}
PUBLISHED_PICKS = ((10.4, 0.29, 0.30, 0.30), (7.8, 0.21, 0.19, 0.19), (12.1, 0.23, 0.25, 0.36))


@dataclass(frozen=True)
class Fixed:
    """The "author's code" is that of Nakamura-Zimmerer, Gong and Kang, which the thesis builds on."""

    seeds: int = thesis(5, "runs, each with its own states and network")
    labels: int = thesis(64, "initial labels", least=2)
    rounds: int = thesis(4, "active learning rounds, after the first training")
    schedule: str = thesis("fixed", "how many labels a round adds", choices=("fixed", "adaptive"))
    factor: float = thesis(1.75, "fixed schedule: the labels' growth in each round", least=1)
    size_tolerance: float = code(1e-3, "adaptive schedule: ε")
    size_subset: float = code(0.125, "adaptive schedule: the share of labels whose gradients' variance counts")
    sequences: tuple[str, ...] = thesis(("uniform",), "of states", choices=SEQUENCES)
    samplers: tuple[str, ...] = thesis(METHODS, "compared; gradient_norm is the thesis's 'paper'", choices=SAMPLERS)
    candidates: int = thesis(10, "for each new label")
    validation: int = thesis(5000, "validation states")
    hidden: tuple[int, ...] = code((64, 64, 64), "widths of the hidden layers")
    gradient_weight: float = code(10.0, "of the gradient's error in the loss", least=0)
    iterations: int = code(100_000, "the most of L-BFGS in one training")
    dropout_rate: float = ours(0.1, "for selection only")
    n_draws: int = ours(100, "Monte Carlo draws S, as in section 6.3", least=2)
    noise_variance: float = ours(0.1, "GPA's λ, as in sections 6.3 and 6.5, in the squared unit of V")


ADAPTIVE = {"schedule": thesis("adaptive", "how many labels a round adds", choices=("fixed", "adaptive"))}
APPENDIX_SEEDS = ours(2, "runs; the appendix's counts end in .5, so they are no means of five")


def appendix(*sequences: str, **more: Any) -> Any:
    chosen = thesis((*sequences, "uniform"), "of states, with uniform ones to compare", choices=SEQUENCES)
    return plans.overridden(Fixed(), seeds=APPENDIX_SEEDS, sequences=chosen, **more)


@dataclass(frozen=True)
class WithDefault(Fixed):
    samplers: tuple[str, ...] = ours((*METHODS, "lcmd"), "compared; lcmd is tfal's default", choices=SAMPLERS)


@dataclass(frozen=True)
class Feedback(Fixed):
    samplers: tuple[str, ...] = ours(("lcmd",), "whose networks steer", choices=SAMPLERS)
    starts: int = ours(100, "validation states to steer from")


def plan(p: Fixed, seed: int, parts: tuple[str, ...] = ("round",)) -> Iterator[Unit]:
    adaptive = {"tolerance": p.size_tolerance, "subset": p.size_subset}
    schedule = {"factor": p.factor} if p.schedule == "fixed" else adaptive
    # Room for the picks and for failed solves. A short run has room to double, whatever its schedule.
    growth = 2 if p.schedule == "adaptive" else max(p.factor, 2 ** (4 / max(p.rounds, 4)))
    most = int(p.labels * min(growth, 100) ** min(p.rounds, 100)) + 200
    if most * p.candidates > 2**20 or max(p.rounds, growth) > 100:
        raise ValueError("a run may have at most 100 rounds and 2²⁰ candidates: lower rounds, factor or candidates")
    model = {"name": "ValueNet", "hidden": p.hidden, "gradient_weight": p.gradient_weight, "rate": p.dropout_rate}
    for sequence in p.sequences:
        data = plans.data("satellite", p.labels, pool=p.labels + 200, validation=p.validation) | {"sequence": sequence}
        common = {"data": data, "model": model, "fit": {"iterations": p.iterations}}
        start = Unit("value-network", common, seed, cost=10)
        for sampler in p.samplers:
            chosen: dict[str, Any] = {"sampler": sampler, "sampler_options": {}}
            if sampler != "gradient_norm":
                chosen = plans.sampler(sampler, n_draws=p.n_draws, noise_variance=p.noise_variance)
            values = common | chosen | {"schedule": schedule, "rounds": p.rounds, "candidates": p.candidates}
            values["data"] = data | {"pool": most * p.candidates}
            columns = {"sampler": sampler, "sequence": sequence}
            yield Unit("value-curve", values, seed, start, columns, cost=80, parts=parts)


def plan_feedback(p: Feedback, seed: int) -> Iterator[Unit]:
    for curve in plan(p, seed, () if seed == 0 else ("cost",)):
        values = {"data": curve.values["data"], "model": curve.values["model"], "starts": p.starts}
        yield dataclasses.replace(curve, work="feedback", values=values, after=curve, cost=5)


def last_round(table: Any) -> Any:
    return where(table, round=table["round"].max())


def final(table: Any, sampler: str, column: str = "mae") -> Any:
    return by_seed(last_round(table), column, sampler=sampler)


def show_final(table: Any) -> str:
    columns = FINAL | {"relative_mae": "validation MAE over mean V", "failed_solves": "failed solves"}
    groups = last_round(table).groupby(["sequence", "sampler"], sort=False)
    lines = [[plots.name(name), kind, *(text.over_seeds(rows[c]) for c in columns)] for (kind, name), rows in groups]
    return text.markdown(["sampler", "states", *columns.values()], lines)


def mean_picks(table: Any) -> Any:
    """Over all rounds' picks, for each sampler and seed."""
    weighted = table.assign(**{column: table[column] * table["count"] for column in PICKS})
    sums = weighted.groupby(["sampler", "seed"], sort=False)[[*PICKS, "count"]].sum()
    return sums.div(sums["count"], axis=0).reset_index()


def show_picks(table: Any) -> str:
    groups = mean_picks(table).groupby("sampler", sort=False)
    lines = [[plots.name(sampler), *(text.over_seeds(rows[c]) for c in PICKS)] for sampler, rows in groups]
    return text.markdown(["sampler", *PICKS.values()], lines)


def show_curves(table: Any) -> Any:
    sheet, (left, right) = plots.figure(1, 2, panel=(5.6, 4.6), sharey=True)
    for (sampler, _, _), run in table.groupby(["sampler", "sequence", "seed"], sort=False):
        ends, colour = where(run, part="round"), plots.colour(sampler)
        left.plot(run["iterations"], run["train_mae"], color=colour, alpha=0.3, linewidth=0.8)
        left.plot(ends["iterations"], ends["mae"], "x", color=colour, markersize=5)
        right.plot(ends["labels"], ends["mae"], "x-", color=colour, linewidth=0.6, markersize=5, label=sampler)
    for ax in (left, right):
        grid = ax.axhline(SPARSE_GRID, color="black", linestyle="--", linewidth=1)
    lines = {plots.name(name): line for line, name in zip(*right.get_legend_handles_labels(), strict=True)}
    right.legend([*lines.values(), grid], [*lines, "Sparse grid, 45,000 points"], frameon=False, fontsize=9)
    left.set(yscale="log", xlabel="L-BFGS iterations", ylabel="MAE of V (units of cost)")
    right.set(xscale="log", xlabel="Labels")
    plots.plain_logarithmic(right.xaxis)
    return sheet


def show_states(table: Any) -> Any:
    import numpy as np

    table, angles = where(table, seed=table["seed"].min()), ["phi", "theta", "psi"]
    across = table["sampler"].nunique()
    sheet, axes = plots.figure(table["sequence"].nunique(), across, panel=(3.6, 3.1), sharex=True, sharey=True)
    panels = iter(axes)
    for sequence, row in table.groupby("sequence", sort=False):
        centred = row[angles] - row[angles].mean()
        first, second = (centred @ axis for axis in np.linalg.svd(centred, full_matrices=False)[2][:2])
        for sampler, rows in row.groupby("sampler", sort=False):
            ax, colours = next(panels), {"cmap": "coolwarm", "vmin": -np.pi / 4, "vmax": np.pi / 4}
            dots = ax.scatter(first[rows.index], second[rows.index], 12, rows["omega3"], **colours)
            ax.set(title=f"{plots.name(sampler)}, {sequence}", xlabel="First component of the angles (rad)")
            ax.set_ylabel("Second component (rad)")
            ax.label_outer()
    sheet.colorbar(dots, ax=axes, label="Third velocity ω₃ (rad per unit of time)", shrink=0.6)
    return sheet


def excess_cost(table: Any) -> Any:
    costs = where(table, part="cost")
    return costs.assign(excess=100 * (costs["cost"] / costs["optimal_cost"] - 1))


def show_feedback(table: Any) -> Any:
    sheet, axes = plots.figure(2, 2, panel=(5.2, 3.2))
    paths, costs = where(table, part="path", sampler=table["sampler"].iloc[0]), excess_cost(table)
    panels = {
        "Angle (rad)": {"phi": "φ", "theta": "θ", "psi": "ψ"},
        "Angular velocity (rad per unit of time)": {f"omega{i}": f"ω{i}" for i in (1, 2, 3)},
        "Torque (model units)": {f"u{i}": f"u{i}" for i in (1, 2, 3)},
    }
    for ax, (title, columns) in zip(axes, panels.items(), strict=False):
        learned, optimal = (where(paths, law=law) for law in ("learned", "optimal"))
        for (column, label), colour in zip(columns.items(), ("#332288", "#44AA99", "#999933"), strict=True):
            ax.plot(learned["time"], learned[column], color=colour, linewidth=2.2, label=f"{label}, learned")
        ax.plot(optimal["time"], optimal[list(columns)], ":", color="black", linewidth=1)[0].set_label("Optimal")
        ax.set(xlabel="Time (model units)", ylabel=title)
        ax.legend(frameon=False, fontsize=9)
    shown = costs.iloc[0]
    axes[0].set_title(f"Cost {shown['cost']:.5f}; optimum {shown['optimal_cost']:.5f}", fontsize=10)
    for sampler, rows in costs.groupby("sampler", sort=False):
        axes[3].plot(rows["optimal_cost"], rows["excess"], ".", color=plots.colour(sampler), alpha=0.5)
    axes[3].set(xlabel="Optimal cost V of the initial state", ylabel="Cost above the optimum (%)", yscale="log")
    return sheet


def table_claims(table: Any, number: str) -> Iterator[Claim]:
    """An error may be off by half, and a count by a quarter."""
    table, uniform = where(table, sequence=table["sequence"].iloc[0]), where(table, sequence="uniform")
    if number.startswith("A"):
        ratio = by_seed(last_round(table), "mae") / by_seed(last_round(uniform), "mae")
        yield above("Quasi-random states bring no significant gain (mean MAE over that of uniform ones)", ratio, 0.85)
    for sampler, published in zip(METHODS, PUBLISHED[number], strict=True):
        for (column, title), value in zip(FINAL.items(), published, strict=False):
            tolerance = value / (2 if "mae" in column else 4)
            yield near(f"{sampler}: {title}", value, final(table, sampler, column), tolerance)


def grid_claims(table: Any, samplers: tuple[str, ...]) -> Iterator[Claim]:
    for sampler in samplers:
        yield below(f"{sampler} ends below the sparse grid's error", final(table, sampler), SPARSE_GRID)


def adaptive_claims(table: Any) -> Iterator[Claim]:
    yield from grid_claims(table, METHODS)
    gain = 100 * (1 - final(table, "gpa") / final(table, "random"))
    yield near("GPA's validation MAE is almost 30% below random's (%)", 30, gain, 15)
    more = final(table, "gpa", "labels") / final(table, "random", "labels")
    yield above("The rule gives GPA more labels than random (ratio)", more, 1, "1.71")
    worse = final(table, "gradient_norm") / final(table, "random")
    yield above("Gradient norm ends above random (ratio of validation MAE)", worse, 1, "1.06")


def fixed_claims(table: Any) -> Iterator[Claim]:
    def over_random(sampler: str, column: str) -> Any:
        return final(table, sampler, column) / final(table, "random", column)

    yield from grid_claims(table, ("gpa", "random"))
    gpa = over_random("gpa", "mae")
    yield between("GPA's gain over random is insignificant (ratio of validation MAE)", "0.97", gpa, 0.85, 1.15)
    worse = over_random("gradient_norm", "mae")
    yield above("Gradient norm ends above random (ratio of validation MAE)", worse, 1, "1.48")
    yield above("GPA's training takes more iterations (ratio to random)", over_random("gpa", "iterations"), 1, "1.15")
    honest = over_random("gpa", "train_mae") / gpa
    yield above("GPA's training error is more realistic (its share of the validation error, over random's)", honest, 1)


def pick_claims(table: Any) -> Iterator[Claim]:
    means = mean_picks(table)
    for sampler, published in zip(METHODS, PUBLISHED_PICKS, strict=True):
        for (column, title), value in zip(PICKS.items(), published, strict=True):
            yield near(f"{sampler}: {title}", value, by_seed(means, column, sampler=sampler), 0.15 * value)


def state_claims(table: Any) -> Iterator[Claim]:
    def explained(rows: Any) -> float:
        """The share of ω₃'s variance that a linear fit on the angles explains."""
        import numpy as np

        inverse = np.linalg.pinv(rows[["omega3", "phi", "theta", "psi"]].corr())
        return 1 - 1 / inverse[0, 0]

    shares = table.groupby(["sampler", "sequence", "seed"]).apply(explained).rename("share").reset_index()
    lead = by_seed(shares, "share", sampler="gradient_norm") - by_seed(shares, "share", sampler="gpa")
    yield above("Gradient norm's picks tie ω₃ to the angles, unlike GPA's (difference in R²)", lead, 0.1)
    speeds = table.assign(speed=table["omega3"].abs())
    faster = by_seed(speeds, "speed", sampler="gpa") / by_seed(speeds, "speed", sampler="random")
    yield above("GPA's picks have a higher |ω₃| than random ones (ratio)", faster, 1)


def default_claims(table: Any) -> Iterator[Claim]:
    ratio = final(table, "lcmd") / final(table, "random")
    yield below("Target: the default sampler ends below random (ratio of validation MAE)", ratio, 1, "none")


def feedback_claims(table: Any) -> Iterator[Claim]:
    excess = by_seed(excess_cost(table), "excess")
    yield below("Target: the learned law costs at most 1% more than the optimum (mean, %)", excess, 1, "none")


QUICK = {"seeds": 2, "labels": 24, "iterations": 1000}
TABLE = "Mean ± standard deviation over {seeds} seeds. Errors are of V, and iterations are summed over all trainings."
CURVES = "Crosses: validation error of each of {seeds} seeds. Faint lines: training error."


def table_item(number: str, title: str, protocol: Any) -> Item:
    claims = functools.partial(table_claims, number=number)
    quick = QUICK | ({"seeds": 1} if number.startswith("A") else {})
    return Item(f"table-{number}", "6.6", title, protocol, quick, plan, show_final, claims, TABLE)


def item(name: str, title: str, protocol: Any, parts: tuple[str, ...], *rest: Any, **quick: Any) -> Item:
    return Item(name, "6.6", title, protocol, QUICK | quick, functools.partial(plan, parts=parts), *rest)


Adaptive = plans.overridden(Fixed(), **ADAPTIVE)
ERRORS = ("training", "round")
ITEMS = [
    table_item("6.5", "The satellite, with the adaptive number of labels", Adaptive),
    item(
        "fig-6.13", "Errors with the adaptive number of labels", Adaptive, ERRORS, show_curves, adaptive_claims, CURVES
    ),
    table_item("6.6", "The satellite, on the fixed schedule", Fixed()),
    item("fig-6.14", "Errors on the fixed schedule", Fixed(), ERRORS, show_curves, fixed_claims, CURVES),
    item(
        "table-6.7",
        "The states that each sampler picks",
        Fixed(),
        ("picks",),
        show_picks,
        pick_claims,
        "Mean ± standard deviation over {seeds} seeds. The gradient is the network's, at the time of the pick.",
    ),
    item(
        "fig-6.15",
        "The last round's picks",
        appendix("lattice", "sobol"),
        ("state",),
        show_states,
        state_claims,
        "The first seed. Each row has its own principal components.",
        seeds=1,
    ),
    table_item("A.1", "Lattice states, adaptive number of labels", appendix("lattice", **ADAPTIVE)),
    table_item("A.2", "Sobol states, adaptive number of labels", appendix("sobol", **ADAPTIVE)),
    table_item("A.3", "Lattice states, fixed schedule", appendix("lattice")),
    table_item("A.4", "Sobol states, fixed schedule", appendix("sobol")),
    Item(
        "satellite-default",
        "beyond",
        "The default sampler on the satellite",
        WithDefault(),
        QUICK,
        plan,
        show_final,
        default_claims,
        TABLE,
    ),
    Item(
        "satellite-feedback",
        "beyond",
        "The learned feedback law steers the satellite to rest",
        Feedback(),
        QUICK,
        plan_feedback,
        show_feedback,
        feedback_claims,
        "Paths: the first validation state and the first seed. Dots: {starts} states for each of {seeds} seeds.",
    ),
]

if __name__ == "__main__":
    raise SystemExit(script(ITEMS))
