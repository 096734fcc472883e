"""The candidates that a space gives in one round: a sample, and with a goal, better ones that are bred from it."""

from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.messages import counted, say
from tfal.campaign.goals import Goals
from tfal.campaign.space import Space

SMALL_GRID = 10_000
"""A grid of up to this many candidates is taken whole."""
PICKS_OF_A_SAMPLE = 1024
"""A sample has four candidates for each pick, and for at least so many picks."""
_DRAWS, _GENERATIONS, _CHILDREN, _PROMISING = 64, 6, 400, 16


def round_seed(seed: int, runs: pd.DataFrame) -> int:
    """Each round has other runs, and so gets other candidates."""
    return int(np.random.SeedSequence((seed, len(runs))).generate_state(1)[0])


def candidates_of(space: Space, runs: pd.DataFrame, picks: int, seed: int) -> pd.DataFrame:
    """The whole grid if it is small, and otherwise a sample."""
    seed = round_seed(seed, runs)
    if space.size <= SMALL_GRID:
        candidates, how = space.sample(SMALL_GRID, seed), "the whole grid"
    else:
        count = 4 * max(PICKS_OF_A_SAMPLE, picks)
        candidates, how = space.sample(count, seed, at_least=picks + len(runs)), "a quasi-random sample"
    say(f"Made {counted(len(candidates), 'candidate')} from the space: {how}.")
    return candidates


def bred(space: Space, goals: Goals, model: Any, runs: pd.DataFrame, pool: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Further candidates, which climb the model's prediction and its draws. No sample would reach an end or a corner.

    A generation's parents are the best point of each draw and of the prediction, and those with the highest expected
    improvement over the ``runs``. The best of all that was tried always stay among them.
    """
    rng, known = np.random.default_rng(seed), len(runs)
    rows = pd.concat([runs, pool], ignore_index=True)
    values = _functions(model, goals, rows, seed)
    means = values[0]
    best, span = means.max(axis=0), np.where(np.ptp(means, axis=0) > 0, np.ptp(means, axis=0), 1)
    weights = rng.dirichlet(np.ones(len(goals.sought)), len(values))[:, None]  # Each draw seeks its own trade-off.
    for _ in range(_GENERATIONS):
        weighted = weights * (values - best) / span
        merits = weighted.min(axis=2) + 0.05 * weighted.sum(axis=2)
        level = merits[:, :known].max(axis=1, keepdims=True) if known else merits.mean()
        promising = np.argsort(-np.maximum(merits - level, 0).mean(axis=0), kind="stable")[:_PROMISING]
        parents = np.r_[merits.argmax(axis=1), promising, np.full(_PROMISING, merits[0].argmax())]
        children = rows.iloc[np.resize(parents, _CHILDREN)].reset_index(drop=True)
        children[space.names] = space.moved(children, rng)
        rows = pd.concat([rows, children], ignore_index=True)
        values = np.concatenate([values, _functions(model, goals, children, seed)], axis=1)
    return rows[space.names][known + len(pool) :]


def _functions(model: Any, goals: Goals, rows: pd.DataFrame, seed: int) -> np.ndarray:
    """``[1 + draws, rows, goals]``: the prediction and the same draws as ever, signed so that higher is better."""
    draws = model.draws(rows, _DRAWS, seed=seed)
    values = np.concatenate([model.predict(rows)[None], draws]).reshape(len(draws) + 1, len(rows), -1)
    return values[:, :, goals.sought] * [1 if goals.maximize[i] else -1 for i in goals.sought]
