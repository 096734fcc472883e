"""What the samplers on class probabilities ``[S, points, classes]`` share."""

from collections.abc import Iterator

import numpy as np

from tfal._checks import whole_number
from tfal._tensorflow import tf
from tfal.samplers.selection import Selection, highest

_CHUNK_NUMBERS = 2**18
_LEAST_SCORE = 1e-6

DRAWS = tf.TensorSpec([None, None, None], tf.float64)


def checked(draws: np.ndarray, name: str) -> np.ndarray:
    if draws.shape[2] < 2:
        raise ValueError(f"{name} must have the shape [S, points, classes], with at least two classes")
    ones = np.ones(draws.shape[2], np.float32)
    if draws.size and any(draw.min() < 0 or np.abs(draw @ ones - 1).max() > 1e-3 for draw in draws):
        raise ValueError(f"{name} must hold probabilities that sum to one over the classes, not logits")
    return draws


def chunks(probabilities: np.ndarray, height: int = 0) -> Iterator[tf.Tensor]:
    """A few points at a time, in float64, so that ``[S or height, points, classes]`` stays in the cache."""
    count, points, classes = probabilities.shape
    step = max(1, _CHUNK_NUMBERS // (max(count, height) * classes))
    for start in range(0, points, step):
        yield tf.constant(np.ascontiguousarray(probabilities[:, start : start + step], np.float64))


def in_proportion(scores: np.ndarray, n: int, seed: int) -> Selection:
    """Sample without replacement in proportion to the scores (Kirsch et al., 2023); none counts as zero."""
    noise = np.random.default_rng(whole_number("seed", seed, 0)).gumbel(size=len(scores))
    picks = highest(np.log(np.where(scores > 0, scores, _LEAST_SCORE)) + noise, n)
    return Selection(picks, scores[picks])
