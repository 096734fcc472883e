"""Checks on the samplers' arguments. Each raises ``ValueError`` and names the cause."""

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import whole_number
from tfal._internal.tensorflow import tf
from tfal.samplers.placement import Values, extremes, placed

# BAIT sums fourth powers of the draws, which must stay within float64.
_LARGEST = 1e70


class EqualDraws(ValueError):
    """The draws have no spread to select by."""


def checked_draws(draws: ArrayLike, name: str, *, single: bool = False) -> Values:
    """Return finite draws as ``[S, points, outputs]``, on the current device and without a copy if they lie there.

    With ``single``, one draw is enough.
    """
    return _draws_and_extremes(draws, name, single=single)[0]


def _draws_and_extremes(draws: ArrayLike, name: str, *, single: bool = False) -> tuple[Values, tuple[float, float]]:
    array: Values = draws if tf.is_tensor(draws) else np.asarray(draws)
    shape, dtype = tuple(array.shape), array.dtype
    real = (dtype.is_floating or dtype.is_integer or dtype.is_bool) if tf.is_tensor(array) else dtype.kind in "fiub"
    if not real:
        raise ValueError(f"{name} must hold real numbers, not {dtype.name}")
    if len(shape) not in (2, 3) or shape[2:] == (0,):
        raise ValueError(f"{name} must have the shape [S, points] or [S, points, outputs], not {shape}")
    if single and not shape[0]:
        raise ValueError(f"{name} needs at least one draw on its first axis")
    if not single and shape[0] < 2:
        raise ValueError(f"{name} needs at least two draws on its first axis for a variance, not {shape[0]}")
    array = placed(array)
    ends = extremes(array) if shape[1] else (0.0, 0.0)
    if not all(abs(end) < _LARGEST for end in ends):
        broken = np.argwhere(~np.isfinite(array))
        if not len(broken):
            raise ValueError(f"{name} has values beyond {_LARGEST:g}, which would overflow; rescale the draws")
        draw, point = broken[0][:2]
        raise ValueError(f"{name} has NaN or infinite values, the first in draw {draw} at point {point}")
    if len(shape) == 2:
        array = tf.expand_dims(array, 2) if tf.is_tensor(array) else array[:, :, None]
    return array, ends


def checked_labelled(labelled: ArrayLike | None, pool: Values) -> Values:
    """Return the labelled points' draws in the checked pool's layout; ``None`` and ``[]`` mean no points."""
    if labelled is None or tuple(np.shape(labelled)) == (0,):
        return pool[:, :0]
    array = checked_draws(labelled, "labelled")
    if array.shape[::2] != pool.shape[::2]:
        raise ValueError(
            f"the shapes of pool and labelled do not match: pool has {len(pool)} draws of {pool.shape[2]} "
            f"output(s), labelled has {len(array)} draws of {array.shape[2]}; use the same draws for both"
        )
    return array


def checked_pool(pool: ArrayLike, n: int) -> Values:
    """Return the pool's draws as ``[S, points, outputs]``, if they can rank ``n`` of its points."""
    return checked_pool_and_extremes(pool, n)[0]


def checked_pool_and_extremes(pool: ArrayLike, n: int) -> tuple[Values, tuple[float, float]]:
    """``checked_pool``, with the least and the greatest value, which the check has had to find anyway."""
    array, ends = _draws_and_extremes(pool, "pool")
    check_picks(n, array.shape[1])
    if array.shape[1] and all(tf.reduce_all(array[draw] == array[0]) for draw in range(1, len(array))):
        raise EqualDraws(
            "the pool's draws have no spread: all are equal, so the model shows no uncertainty to select by; "
            "use a Bayesian network, dropout, or an ensemble whose members disagree"
        )
    return array, ends


def check_picks(n: int, points: int) -> None:
    """Require a number of picks that a pool of ``points`` can supply."""
    whole_number("n", n, 0)
    if n > points:
        raise ValueError(f"n = {n} is larger than the pool, which has {points} points")
