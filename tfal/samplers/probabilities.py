"""What the samplers on class probabilities ``[S, points, classes]`` share."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfal._checks import whole_number
from tfal._tensorflow import on_cpu, tf
from tfal.samplers.selection import TIE, Selection, highest

_CHUNK_NUMBERS = 2**18
_DOUBLE_ROUNDING = 1e-13
"""A bound on the absolute error of a float64 score that is a difference of entropies."""

Scorer = Callable[[Any, Any], np.ndarray]
"""``(points, dtype) -> scores``: the points are an array of positions, or None for all."""


def checked(draws: np.ndarray, name: str) -> np.ndarray:
    if draws.shape[2] < 2:
        raise ValueError(f"{name} must have the shape [S, points, classes], with at least two classes")
    ones = np.ones(draws.shape[2], np.float32)
    if draws.size and any(draw.min() < 0 or np.abs(draw @ ones - 1).max() > 1e-3 for draw in draws):
        raise ValueError(f"{name} must hold probabilities that sum to one over the classes, not logits")
    return draws


def chunks(
    probabilities: np.ndarray, points: np.ndarray | None = None, dtype: Any = np.float64, height: int = 0
) -> Iterator[tuple[Any, tf.Tensor]]:
    """A few points at a time, with their positions, so that ``[S or height, points, classes]`` stays in the cache."""
    count, total, classes = probabilities.shape
    step = max(1, _CHUNK_NUMBERS // (max(count, height) * classes))
    for start in range(0, total if points is None else len(points), step):
        part = slice(start, start + step) if points is None else points[start : start + step]
        yield part, tf.constant(np.ascontiguousarray(probabilities[:, part], dtype))


def in_either_precision(*ranks: int) -> Callable[[Callable[..., tf.Tensor]], Callable[..., tf.Tensor]]:
    """Trace a function of tensors with these ranks once for each float type, whatever their sizes."""

    def decorate(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
        @functools.cache
        def traced(*dtypes: tf.DType) -> Any:
            specs = [tf.TensorSpec([None] * rank, dtype) for rank, dtype in zip(ranks, dtypes, strict=True)]
            return tf.function(function, autograph=False, input_signature=specs)

        return lambda *tensors: traced(*(tensor.dtype for tensor in tensors))(*tensors)

    return decorate


def rounding(operations: int) -> float:
    """A bound on the relative error of a float32 result that is built from positive numbers by so many operations."""
    short_products = not on_cpu() and tf.config.experimental.tensor_float_32_execution_enabled()
    return (operations + 16) * 2.0**-23 + (2.0**-8 if short_products else 0)


def best(
    score: Scorer,
    taken: Sequence[int],
    absolute: float,
    relative: float = 0,
    *,
    ties: Callable[[np.ndarray], np.ndarray],
) -> tuple[int, float]:
    """The point with the highest float64 score, and that score.

    All points are scored in float32, which is several times faster. Only those that rounding leaves in doubt are
    scored again; ``absolute`` and ``relative`` together bound its error.

    Draws that are certain, such as a forest's, make many points tie, and the first in the file is no better than
    the others. So ``ties`` gives a second score for the positions of those points.
    """
    rough = score(None, np.float32).astype(np.float64)
    rough[list(taken)] = -np.inf
    contenders = np.flatnonzero(rough >= rough.max() - 2 * (absolute + relative * abs(rough.max())))
    exact = score(contenders, np.float64)
    tied = np.flatnonzero(exact >= exact.max() - TIE * abs(exact.max()) - min(absolute, _DOUBLE_ROUNDING))
    place = tied[highest(ties(contenders[tied]), 1)[0] if len(tied) > 1 else 0]
    return int(contenders[place]), float(exact[place])


def in_proportion(scores: np.ndarray, n: int, seed: int) -> Selection:
    """Sample without replacement in proportion to the scores (Kirsch et al., 2023). Scores of zero come last."""
    noise = np.random.default_rng(whole_number("seed", seed, 0)).gumbel(size=len(scores))
    picks = highest(np.log(scores, out=np.full(len(scores), -1e3), where=scores > 0) + noise, n)
    return Selection(picks, scores[picks])
