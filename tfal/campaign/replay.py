"""Replay a search for the best row on a table whose results are all known."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfal import plots
from tfal._internal.messages import counted
from tfal._internal.rules import Sampler
from tfal.campaign.problem import MIN_LABELS, Problem
from tfal.campaign.selection import sampler_options

_RUNS, _BATCH = 50, 5


def replay(
    model: Any,
    inputs: pd.DataFrame,
    y: np.ndarray,
    sampler: str | Sampler,
    options: Mapping[str, Any],
    batches: Sequence[int],
    seed: int,
) -> np.ndarray:
    """The rows in the order in which a campaign measures them.

    As in ``tfal suggest``, the batches are spread out until there are enough labels for a model. Random selection
    is random from the start.
    """
    from tfal.campaign.spread import spread_out
    from tfal.learner import ActiveLearner
    from tfal.models.inputs.encoding import Encoding

    if sampler == "random":
        return np.random.default_rng(seed).permutation(len(y))[: sum(batches)]
    learner, order = ActiveLearner(model, inputs, sampler, seed, sampler_options=options), list[int]()
    x = Encoding.of(inputs).apply(inputs)
    for size in batches:
        if len(order) < MIN_LABELS or not np.ptp(learner.labels, axis=0).all():
            rows = spread_out(x, learner.labelled, learner.available, size, seed)[0]
        else:
            rows = learner.ask(size).indices
        learner.tell(rows, y[rows])
        order += rows.tolist()
    return np.array(order)


class Search:
    """The best value so far, round by round. Replicates count as one run, with their mean as its result."""

    def __init__(self, problem: Problem, labels: int | None, batch: int | None) -> None:
        if len(problem.goals.sought) > 1:
            raise ValueError("a replay has one best value to find: name one target after --maximize or --minimize")
        self._problem, self._goal, settings = problem, problem.goals.sought[0], problem.settings
        self._sign = 1 if problem.goals.maximize[self._goal] else -1
        self._inputs = problem.inputs.iloc[np.unique(settings, return_index=True)[1]]
        self._y = pd.DataFrame(problem.values).groupby(settings).mean().to_numpy()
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
        model, options = self._problem.new_model(seed), sampler_options(self._problem, sampler)
        order = replay(model, self._inputs, self._y, sampler, options, np.diff([0, *self.counts]).tolist(), seed)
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
        return (
            f"{plots.name(sampler)} found a best value of {last.mean():.4g} in {self.counts[-1]} runs, on average, and "
            f"random picks {last_random.mean():.4g}; the table's best is {optimum:.4g}. "
            + (f"It matched that result of random picks after {reached[0]} runs. " if len(reached) else "")
            + f"It was ahead in {(sign * (last - last_random) > 0).sum()} of {counted(len(last), 'seed')}."
        )
