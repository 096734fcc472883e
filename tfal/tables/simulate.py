"""``tfal simulate``: would active learning have saved labels on this table?"""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from tfal import plots, simulation
from tfal._internal.files import atomic
from tfal.tables.advice import MIN_LABELS, check_sampler_names, chosen_sampler
from tfal.tables.messages import counted, say, warn
from tfal.tables.output import check_destinations, standard_output
from tfal.tables.problem import Problem, read_problem
from tfal.tables.replay import Search
from tfal.tables.request import Request
from tfal.tables.targets import Targets

ROUNDS = 6
MIN_SETTINGS = 3 * MIN_LABELS
_DEFAULT_LABELS = 300


def simulate(
    request: Request, samplers: Sequence[str], *, seeds: int, labels: int | None, out: Path, batch: int | None = None
) -> None:
    assert request.table
    check_sampler_names(samplers)
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, and {out} is a file")
    if out.exists():
        check_destinations([out / "curves.csv", out / "curves.png"], [request.table])
    problem = read_problem(request)
    names = [chosen_sampler(problem, name) for name in dict.fromkeys(samplers)] or [chosen_sampler(problem, None)]
    if not (others := [name for name in names if name != "random"]):
        raise ValueError("name a sampler to compare with random")
    if len(problem.pool):
        warn(f"left out {counted(len(problem.pool), 'row')} with no result; a simulation needs the answers.")
    if batch and not problem.goals.seeking:
        raise ValueError("--batch is for a search: pass --maximize or --minimize too")
    run = Search(problem, labels, batch) if problem.goals.seeking else _Learning(problem, labels, seeds)
    out.mkdir(parents=True, exist_ok=True)

    say(f"Simulating {run.counts[0]} to {run.counts[-1]} labels with {counted(seeds, 'seed')}.")
    records = (
        {"sampler": name, "seed": seed, "labels": count} | figures
        for seed in range(seeds)
        for name in ["random", *others]
        for count, figures in zip(run.counts, run.curve(name, seed), strict=True)
    )
    total = seeds * (len(others) + 1) * len(run.counts)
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
    ax.set(xlabel="Labels (measured rows)", ylabel=run.axis_label)
    plots.save(
        sheet,
        out / "curves.png",
        title=f"Active learning on {problem.source.title}",
        note=plots.spread_note(curves),
    )
    say(f"Wrote {out / 'curves.csv'} and {out / 'curves.png'}.")
    with standard_output() as file:
        file.writelines(f"{run.verdict(curves, name)}\n" for name in others)


class _Learning:
    """The error on held-out rows as the labels grow."""

    def __init__(self, problem: Problem, labels: int | None, seeds: int) -> None:
        self._problem, self._splits = problem, [split(problem, seed) for seed in range(seeds)]
        self.counts = _label_counts(min(len(pool) for pool, _ in self._splits), labels)
        self.axis_label, self.verdict = _axis_label(problem.targets), verdict

    def curve(self, sampler: str, seed: int) -> Iterator[dict[str, float]]:
        return _curve(self._problem, *self._splits[seed], sampler, self.counts, seed)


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
    model, answers, truth = problem.new_model(seed), targets.labels(pool), targets.labels(test)
    learner = ActiveLearner(model, problem.inputs.iloc[pool], sampler=sampler, seed=seed)
    learner.tell(np.arange(counts[0]), answers[: counts[0]])
    for _ in simulation.rounds(learner, answers, np.diff(counts).tolist()):
        predicted = model.predict(problem.inputs.iloc[test])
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
