"""Checks on the samplers' arguments. Each raises ``ValueError`` and names the cause."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._checks import whole_number

# BAIT sums fourth powers of the draws, which must stay within float64.
_LARGEST = 1e70


def checked_draws(draws: ArrayLike, name: str, *, single: bool = False) -> np.ndarray:
    """Return finite draws as ``[S, points, outputs]``; a view, where they already are an array.

    With ``single``, one draw is enough.
    """
    array = np.asarray(draws)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim not in (2, 3) or array.shape[2:] == (0,):
        raise ValueError(f"{name} must have the shape [S, points] or [S, points, outputs], not {array.shape}")
    if single and not len(array):
        raise ValueError(f"{name} needs at least one draw on its first axis")
    if not single and len(array) < 2:
        raise ValueError(f"{name} needs at least two draws on its first axis for a variance, not {len(array)}")
    if array.size and not -_LARGEST < float(array.min()) <= float(array.max()) < _LARGEST:
        broken = np.argwhere(~np.isfinite(array))
        if not len(broken):
            raise ValueError(f"{name} has values beyond {_LARGEST:g}, which would overflow; rescale the draws")
        draw, point = broken[0][:2]
        raise ValueError(f"{name} has NaN or infinite values, the first in draw {draw} at point {point}")
    return array if array.ndim == 3 else array[:, :, None]


def checked_labelled(labelled: ArrayLike | None, pool: np.ndarray) -> np.ndarray:
    """Return the labelled points' draws in the checked pool's layout; ``None`` and ``[]`` mean no points."""
    if labelled is None or np.shape(labelled) == (0,):
        return pool[:, :0]
    array = checked_draws(labelled, "labelled")
    if array.shape[::2] != pool.shape[::2]:
        raise ValueError(
            f"the shapes of pool and labelled do not match: pool has {len(pool)} draws of {pool.shape[2]} "
            f"output(s), labelled has {len(array)} draws of {array.shape[2]}; use the same draws for both"
        )
    return array


def checked_pool(pool: ArrayLike, n: int) -> np.ndarray:
    """Return the pool's draws as ``[S, points, outputs]``, if they can rank ``n`` of its points."""
    array = checked_draws(pool, "pool")
    check_picks(n, array.shape[1])
    if array.size and all(np.array_equal(draw, array[0]) for draw in array[1:]):
        raise ValueError(
            "the pool's draws have no spread: all are equal, so the model shows no uncertainty to select by; "
            "use a Bayesian network, dropout, or an ensemble whose members disagree"
        )
    return array


def check_picks(n: int, points: int) -> None:
    """Require a number of picks that a pool of ``points`` can supply."""
    whole_number("n", n, 0)
    if n > points:
        raise ValueError(f"n = {n} is larger than the pool, which has {points} points")
