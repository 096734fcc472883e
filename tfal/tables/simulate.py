"""``tfal simulate``: would active learning have saved labels on this table?"""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from tfal import defaults, plots, rules, simulation
from tfal._files import atomic
from tfal.sampler_table import SAMPLERS
from tfal.tables import header
from tfal.tables.messages import counted, listed, quoted, say, warn
from tfal.tables.output import check_destinations, standard_output
from tfal.tables.problem import Problem, read_problem
from tfal.tables.request import Request
from tfal.tables.suggest import MIN_LABELS
from tfal.tables.targets import Targets

ROUNDS = 6
MIN_SETTINGS = 3 * MIN_LABELS
_DEFAULT_LABELS = 300


def simulate(request: Request, samplers: Sequence[str], *, seeds: int, labels: int | None, out: Path) -> None:
    if "infogain" in samplers:
        raise ValueError("infogain needs a network that learns the observation noise, and the default does not")
    usable = [name for name in SAMPLERS if name != "infogain"]
    for name in samplers:
        if name not in usable:
            close = header.nearest(name, usable)
            raise ValueError(
                f"unknown sampler {quoted(name)}; the nearest is {close!r}. Choose from {listed(usable, 20)}"
            )
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, and {out} is a file")
    if out.exists():
        check_destinations([out / "curves.csv", out / "curves.png"], [request.table])
    problem = read_problem(request)
    task = problem.targets.task
    suitable = [name for name in usable if name in rules.names(task)]
    for name in samplers:
        if name not in suitable:
            raise ValueError(f"the sampler {name!r} does not suit {task}; choose from {listed(suitable, 20)}")
    others = [name for name in dict.fromkeys(samplers or [defaults.sampler(task)]) if name != "random"]
    if not others:
        raise ValueError("name a sampler to compare with random")
    if len(problem.pool):
        warn(f"left out {counted(len(problem.pool), 'row')} with no result; a simulation needs the answers.")
    splits = [split(problem, seed) for seed in range(seeds)]
    counts = _label_counts(min(len(pool) for pool, _ in splits), labels)
    out.mkdir(parents=True, exist_ok=True)

    say(f"Simulating {counts[0]} to {counts[-1]} labels with {counted(seeds, 'seed')}.")
    records = (
        {"sampler": name, "seed": seed, "labels": count} | errors
        for seed, (pool, test) in enumerate(splits)
        for name in ["random", *others]
        for count, errors in zip(counts, _curve(problem, pool, test, name, counts, seed), strict=True)
    )
    total = seeds * (len(others) + 1) * len(counts)
    with warnings.catch_warnings(record=True) as caught:
        curves = pd.DataFrame(tqdm(records, desc="Training", total=total, unit="fit", leave=False, disable=None))
    # The rounds repeat a sampler's warning with other numbers.
    for message in {re.sub(r"[\d.]+", "", str(each.message)): each.message for each in caught}.values():
        warn(f"in at least one round, {message}.")
    with atomic(out / "curves.csv") as draft:
        curves.to_csv(draft, index=False)
    sheet, (ax,) = plots.figure()
    plots.curves(ax, curves, "labels", curves.columns[3])
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Labels (measured rows)", ylabel=_axis_label(problem.targets))
    plots.save(
        sheet,
        out / "curves.png",
        title=f"Active learning on {problem.source.title}",
        note=plots.spread_note(curves),
    )
    say(f"Wrote {out / 'curves.csv'} and {out / 'curves.png'}.")
    with standard_output() as file:
        file.writelines(f"{verdict(curves, name)}\n" for name in others)


def split(problem: Problem, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The measured rows as a shuffled pool and a held-out quarter. Replicates stay on one side."""
    settings = problem.settings
    distinct = len(np.unique(settings))
    if distinct < MIN_SETTINGS:
        raise ValueError(f"a simulation needs {MIN_SETTINGS} distinct measured rows, and the table has {distinct}")
    if not np.ptp(problem.targets.values[problem.measured], axis=0).all():
        raise ValueError("a target has the same value in every measured row, so there is nothing to learn")
    rng = np.random.default_rng(seed)
    held_out = rng.permutation(distinct)[settings] < distinct // 4
    return rng.permutation(problem.measured[~held_out]), problem.measured[held_out]


def _label_counts(pool: int, labels: int | None) -> list[int]:
    last = labels or min(max(pool // 2, 2 * MIN_LABELS), _DEFAULT_LABELS)
    if not MIN_LABELS < last <= pool:
        raise ValueError(f"--labels must be from {MIN_LABELS + 1} to {pool}, the rows that are not held out")
    return np.unique(np.linspace(max(MIN_LABELS, last // 10), last, ROUNDS + 1).round().astype(int)).tolist()


def _curve(
    problem: Problem, pool: np.ndarray, test: np.ndarray, sampler: str, counts: list[int], seed: int
) -> Iterator[dict[str, float]]:
    """The held-out error after each round. For one seed, all samplers start from the same rows and model."""
    from tfal.learner import ActiveLearner

    targets = problem.targets
    model, answers, truth = targets.new_model(seed), targets.labels(pool), targets.labels(test)
    learner = ActiveLearner(model, problem.x[pool], sampler=sampler, seed=seed)
    learner.tell(np.arange(counts[0]), answers[: counts[0]])
    for _ in simulation.rounds(learner, answers, np.diff(counts).tolist()):
        predicted = model.predict(problem.x[test])
        if targets.classes is not None:
            yield {"accuracy": float(np.mean(predicted.argmax(axis=1) == truth))}
        elif len(targets.names) == 1:
            yield {"rmse": simulation.errors(predicted, truth)["rmse"]}
        else:
            scale = targets.values[problem.measured].std(axis=0)
            yield {"rmse": simulation.errors(predicted / scale, truth / scale)["rmse"]} | {
                f"rmse_{name}": simulation.errors(predicted[:, i], truth[:, i])["rmse"]
                for i, name in enumerate(targets.names)
            }


def _axis_label(targets: Targets) -> str:
    if targets.classes is not None:
        return f"Held-out accuracy for {targets.names[0]} (share of rows)"
    if len(targets.names) > 1:
        return "Held-out RMSE (standard deviations of each target)"
    return f"Held-out RMSE of {targets.names[0]} ({targets.units[0] or 'its own units'})"


def verdict(curves: pd.DataFrame, sampler: str) -> str:
    """The labels that the mean curves need to reach random's least error, and whether the seeds agree."""
    import scipy.stats

    metric = "accuracy" if "accuracy" in curves else "rmse"
    sign, shown = (-1, "accuracy") if metric == "accuracy" else (1, "RMSE")
    ours, random = (
        sign * curves[curves["sampler"] == name].pivot(index="labels", columns="seed", values=metric)
        for name in (sampler, "random")
    )
    goal = random.mean(axis=1).min()
    needed, usual = (np.ceil(simulation.labels_to_reach(c.index, c.mean(axis=1), goal)) for c in (ours, random))
    name, level = plots.name(sampler), f"{shown} {sign * goal:.3g}"
    last, last_random = (sign * curve.iloc[-1].mean() for curve in (ours, random))
    ending = f"With {ours.index[-1]} labels its {shown} was {last:.3g}, against {last_random:.3g}."
    if needed >= usual:
        own = f"it needed {needed:.0f}" if np.isfinite(needed) else f"it did not within {ours.index[-1]}"
        return f"{name} saved no labels: random picks reached {level} with {usual:.0f}, and {own}. {ending}"
    gains = (random - ours).mean().to_numpy()
    clear = len(gains) > 1 and gains.mean() > scipy.stats.t.ppf(0.95, len(gains) - 1) * scipy.stats.sem(gains)
    return (
        f"{name} saved {usual - needed:.0f} of {usual:.0f} labels ({1 - needed / usual:.0%}): "
        f"it reached {level} with {needed:.0f}, where random picks needed {usual:.0f}. "
        f"{ending} It was ahead in {(gains > 0).sum()} of {counted(len(gains), 'seed')}"
        + ("." if clear else "; this may be chance, so try more --seeds.")
    )
