"""BatchBALD as BALanCe's authors estimate it, for comparison with the unbiased ``tfal.samplers.batchbald``.

Both estimate the joint entropy as -mean_m Σ_c p(c | y⁽ᵐ⁾, x) log p(y⁽ᵐ⁾, c), over labellings y⁽ᵐ⁾ of the points chosen
so far. That is unbiased if the labellings come from their joint distribution. The authors draw each label from its own
marginal, so that copies of one image get labels that contradict each other.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfal.samplers import Selection, _batchbald

EXACT_PICKS = 2
"""On Repeated-MNIST the authors enumerate the labellings for so many picks of a batch."""


def marginal_batchbald(pool: ArrayLike, n: int, *, seed: int, labellings: int) -> Selection:
    """``pool`` holds probabilities ``[S, points, classes]``."""
    return _batchbald.greedy(pool, n, partial(_labellings, count=labellings, rng=np.random.default_rng(seed)))


def _labellings(chosen: NDArray[np.float64], count: int, rng: np.random.Generator) -> _batchbald.Labellings:
    if chosen.shape[1] < EXACT_PICKS:
        return _batchbald.enumerated(chosen)
    marginals = chosen.mean(axis=0)
    labels = [rng.choice(len(marginal), count, p=marginal / marginal.sum()) for marginal in marginals]
    return _batchbald.weighed(chosen, np.array(labels), sampled=True)
