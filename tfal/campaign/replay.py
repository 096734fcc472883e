"""Replay a search for the best row on a table whose results are all known."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfal import plots
from tfal._internal.messages import as_precise_as, counted, quiet
from tfal._internal.rules import Sampler
from tfal.campaign.campaign import Campaign
from tfal.campaign.problem import MIN_LABELS, Problem

_RUNS, _BATCH = 50, 5


def replay(
    table: pd.DataFrame, targets: Sequence[str], batches: Sequence[int], seed: int, **options: Any
) -> np.ndarray:
    """The positions of a complete table's rows, in the order in which a ``Campaign`` with these options runs them.

    Random selection is random from the start, where any other sampler begins with spread-out batches.
    """
    if options.get("sampler") == "random":
        return np.random.default_rng(seed).permutation(len(table))[: sum(batches)]
    table = table.reset_index(drop=True)
    candidates = table.assign(**dict.fromkeys(targets, np.nan))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "not tried in any measured run")
        campaign = Campaign(candidates[:0], targets, candidates=candidates, seed=seed, **options)
        campaign.checks_results = False
        for size in batches:
            campaign.tell(table.loc[campaign.suggest(size).index])
    return campaign.measured.index.to_numpy()


class Search:
    """The best value so far, round by round. Replicates count as one run, with their mean as its result."""

    def __init__(self, problem: Problem, labels: int | None, batch: int | None) -> None:
        if len(problem.goals.sought) > 1:
            raise ValueError("a replay has one best value to find: name one target after --maximize or --minimize")
        self._problem, self._goal, settings = problem, problem.goals.sought[0], problem.settings
        self._sign = 1 if problem.goals.maximize[self._goal] else -1
        self._y = pd.DataFrame(problem.values).groupby(settings).mean().to_numpy()
        self._table = problem.measured.iloc[np.unique(settings, return_index=True)[1]].copy()
        self._table[problem.goals.names] = self._y
        others = set(problem.goals.names) - {problem.goals.names[self._goal]}  # They have no bearing on a search.
        self._columns = {name: column for name, column in problem.columns.items() if name not in others}
        last, batch = labels or min(_RUNS, len(self._y) // 2), batch or _BATCH
        if not max(MIN_LABELS, batch) < last <= len(self._y):
            raise ValueError(
                f"a replay needs --labels above {max(MIN_LABELS, batch)}, and at most the table's {len(self._y)} "
                f"distinct measured rows; it would have {last}"
            )
        self.counts = [*range(batch, last, batch), last]
        name, unit = problem.targets[self._goal].name, problem.targets[self._goal].unit
        self.axis_label = f"{'Highest' if self._sign > 0 else 'Lowest'} {name} so far ({unit or 'its own units'})"

    def curve(self, sampler: str | Sampler, seed: int) -> Iterator[dict[str, float]]:
        problem, batches = self._problem, np.diff([0, *self.counts]).tolist()
        target = problem.goals.names[self._goal]
        options = {"maximize" if self._sign > 0 else "minimize": target, "sampler": sampler, "model": problem.model}
        with quiet():
            order = replay(self._table[list(self._columns)], [target], batches, seed, columns=self._columns, **options)
        best = self._sign * np.maximum.accumulate(self._sign * self._y[order, self._goal])
        return ({"best": best[count - 1]} for count in self.counts)

    def verdict(self, curves: pd.DataFrame, sampler: str) -> str:
        """The best value at the end, and the runs that the mean curve needs to reach random selection's."""
        ours, random = (
            curves[curves["sampler"] == name].pivot(index="labels", columns="seed", values="best")
            for name in (sampler, "random")
        )
        sign, last, last_random = self._sign, ours.iloc[-1], random.iloc[-1]
        optimum = sign * max(sign * self._y[:, self._goal])
        reached = ours.index[sign * ours.mean(axis=1) >= sign * last_random.mean()]
        ends = [
            as_precise_as(value, self._y[:, self._goal].std() / 10)
            for value in (last.mean(), last_random.mean(), optimum)
        ]
        return (
            f"{plots.name(sampler)} found a best value of {ends[0]} in {self.counts[-1]} runs, on average, and "
            f"random picks {ends[1]}; the table's best is {ends[2]}. "
            + (f"It matched that result of random picks after {reached[0]} runs. " if len(reached) else "")
            + f"It was ahead in {(sign * (last - last_random) > 0).sum()} of {counted(len(last), 'seed')}."
        )
