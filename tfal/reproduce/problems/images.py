"""Image sets, split into initial labels, pool, validation set, reference set and test set."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfal.datasets import images
from tfal.reproduce.problems.tables import pool_size

_load = functools.lru_cache(maxsize=8)(images.load)


def whole(data: Mapping[str, Any]) -> tuple[Any, ...]:
    return _load(data["name"])


def check(data: Mapping[str, Any]) -> None:
    rows = len(whole(data)[1]) - data["validation"] - data["reference"]
    pool_size({**data, "picks": -(-data["picks"] // max(data["repeats"], 1))}, rows)


def arrays(data: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The initial labels are spread evenly over the classes. The pool is repeated only after the split."""
    x, y, x_test, y_test = whole(data)
    rng, classes = np.random.default_rng(seed), images.CLASSES[data["name"]]
    held_out, reference, rest = np.split(rng.permutation(len(y)), np.cumsum([data["validation"], data["reference"]]))
    first = np.concatenate([rest[y[rest] == c][: data["labels"] // classes] for c in range(classes)])
    if len(first) < data["labels"]:
        raise ValueError(f"{data['name']} has too few images of some class for {data['labels']} initial labels")
    pool, test = rest[~np.isin(rest, first)][: data["pool"]], rng.permutation(len(y_test))[: data["test"]]
    x_pool, y_pool = x[pool], y[pool]
    if data["repeats"]:
        x_pool, y_pool = images.repeated(x_pool, y_pool, data["repeats"], seed=seed)
    return {
        "x": np.concatenate([x[first], x_pool]),
        "y": np.concatenate([y[first], y_pool]),
        "x_validation": x[held_out],
        "y_validation": y[held_out],
        "x_reference": x[reference],
        "x_test": x_test[test],
        "y_test": y_test[test],
    }
