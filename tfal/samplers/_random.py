"""Random selection, the baseline of every comparison."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import generator
from tfal.samplers.checks import check_picks, checked_draws
from tfal.samplers.placement import beside_the_pool
from tfal.samplers.selection import Selection


@beside_the_pool
def random(pool: ArrayLike, n: int, *, seed: int = 0) -> Selection:
    """Pick ``n`` points uniformly without replacement, from draws ``[S, points]`` or ``[S, points, outputs]``.

    The draws need no spread, and all scores are zero.
    """
    points = checked_draws(pool, "pool").shape[1]
    check_picks(n, points)
    return Selection(generator(seed).permutation(points)[:n].copy(), np.zeros(n))
