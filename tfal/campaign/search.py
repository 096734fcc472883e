"""The candidates that a space gives in one round."""

import numpy as np
import pandas as pd

from tfal._internal.messages import counted, say
from tfal.campaign.goals import Goals
from tfal.campaign.space import Space

SMALL_GRID = 10_000
"""A grid of up to this many candidates is taken whole."""
PICKS_OF_A_SAMPLE = 1024
"""A sample has four candidates for each pick, and for at least so many picks."""
NEAR_THE_BEST = 2048
_BEST_ROWS = 5


def candidates_of(space: Space, runs: pd.DataFrame, goals: Goals, picks: int, seed: int) -> pd.DataFrame:
    """The whole grid if it is small. Otherwise a sample, and more candidates near the best of the runs."""
    # Each round has other runs, and so gets other candidates.
    seed = int(np.random.SeedSequence((seed, len(runs))).generate_state(1)[0])
    if space.size <= SMALL_GRID:
        candidates, how = space.sample(SMALL_GRID, seed), "the whole grid"
    else:
        candidates, how = (
            space.sample(4 * max(PICKS_OF_A_SAMPLE, picks), seed, at_least=picks + len(runs)),
            "a quasi-random sample",
        )
        measured = runs.dropna(subset=goals.names)
        if goals.sought and len(measured):
            best = goals.best(measured[goals.names].to_numpy(float))
            near = space.near(measured.iloc[best[:_BEST_ROWS] if len(goals.sought) == 1 else best], NEAR_THE_BEST, seed)
            candidates, how = pd.concat([candidates, near]).drop_duplicates(), f"{how}, and more near the best runs"
    say(f"Made {counted(len(candidates), 'candidate')} from the space: {how}.")
    return candidates
