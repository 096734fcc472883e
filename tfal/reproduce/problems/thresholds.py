"""The poster's hypothesis class, as thresholds on [0, 1].

Hypothesis i labels x with 1 if x > 2¹⁻ⁱ, so two of them differ on the share |2¹⁻ⁱ - 2¹⁻ʲ| of uniform inputs.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

_GRID = 256


def whole(data: Mapping[str, Any]) -> tuple[Any, ...]:
    return ((np.arange(_GRID) + 0.5) / _GRID,)


def check(data: Mapping[str, Any]) -> None:
    if data["hypotheses"] > 128:
        raise ValueError(f"all pairs of hypotheses are listed, so there may be 128, not {data['hypotheses']}")


def arrays(data: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The first point has the label 0 under every hypothesis, and each other lies between two thresholds."""
    thresholds, none = 0.5 ** np.arange(data["hypotheses"]), np.empty(0)
    x = np.r_[0, 0.75 * thresholds[:-1]]
    return {"x": x, "y": none, "x_validation": whole(data)[0], "y_validation": none, "thresholds": thresholds}
