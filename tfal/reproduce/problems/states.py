"""The satellite's candidate states. They have no labels until the worker solves for them."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfal.datasets import satellite

_validation = functools.cache(satellite.validation)


def whole(data: Mapping[str, Any]) -> tuple[Any, ...]:
    return _validation()


def check(data: Mapping[str, Any]) -> None:
    if data["validation"] > len(_validation()[0]):
        raise ValueError(f"validation is {data['validation']}, but {len(_validation()[0])} states are solved")


def arrays(data: Mapping[str, Any], seed: int) -> dict[str, Any]:
    x, value, _ = (part[: data["validation"]] for part in _validation())
    candidates = satellite.sample(data["pool"], sequence=data["sequence"], seed=seed)
    return {"x": candidates, "y": np.empty(0), "x_validation": x, "y_validation": value}
