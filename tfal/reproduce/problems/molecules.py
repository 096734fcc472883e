"""QM9, shuffled anew for each seed."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfal.datasets import qm9
from tfal.reproduce.problems.tables import pool_size

_load = functools.cache(qm9.load)


def whole(data: Mapping[str, Any]) -> tuple[Any, ...]:
    return _load()


def check(data: Mapping[str, Any]) -> None:
    pool_size(data, len(_load()[1]) - data["validation"])


def arrays(data: Mapping[str, Any], seed: int) -> dict[str, Any]:
    x, y = _load()
    held_out, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [data["validation"]])
    rows = rest[: data["labels"] + pool_size(data, len(rest))]
    return {"x": x[rows], "y": y[rows], "x_validation": x[held_out], "y_validation": y[held_out]}
