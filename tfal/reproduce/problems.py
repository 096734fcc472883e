"""The rows that a unit works on. They are cut out here and sent along, so a worker needs no files."""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal.datasets import airline, housing, tabular, toy
from tfal.datasets.split import Split

Arrays = dict[str, NDArray[Any]]


@functools.cache
def _split(name: str, validation_month: int | None) -> Split:
    if name == "toy":
        return toy.load(20_000)
    if name == "housing":
        return housing.load().standardised()
    return (airline.load(validation_month or 5) if name == "airline" else tabular.load(name)).standardised()


@functools.cache
def _fingerprint(name: str, validation_month: int | None) -> str:
    rounded = (part.astype(np.float32).tobytes() for part in _split(name, validation_month))
    return hashlib.sha256(b"".join(rounded)).hexdigest()[:16]


def fingerprint(data: Mapping[str, Any]) -> str:
    """Tells two copies of a data set apart, such as the publisher's files and a sample of them."""
    return _fingerprint(data["name"], data.get("validation_month"))


def pool_size(data: Mapping[str, Any]) -> int:
    """The number of unlabelled rows, after checking that there are enough for all picks."""
    rows, labels = len(_split(data["name"], data.get("validation_month")).x_train), data["labels"]
    pool = min(data["pool"], rows - labels)
    if pool < data["picks"]:
        raise ValueError(
            f"the protocol picks {data['picks']} rows from a pool of {max(pool, 0)}: pool is {data['pool']}, "
            f"and {data['name']} has {rows} training rows, of which {labels} are labelled"
        )
    return pool


def arrays(data: Mapping[str, Any], seed: int) -> Arrays:
    """``x`` and ``y``, the initial labelled rows followed by the pool, and the validation rows.

    The labelled rows come from the front of the seed's permutation and the pool from its back, so neither
    depends on the other's size, and protocols that differ in their pool can share a network.
    """
    split = _split(data["name"], data.get("validation_month"))
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(split.x_train))
    rows = np.r_[order[: data["labels"]], order[::-1][: pool_size(data)]]
    held_out = rng.permutation(len(split.x_validation))[: data["validation"]]
    return {
        "x": split.x_train[rows],
        "y": split.y_train[rows],
        "x_validation": split.x_validation[held_out],
        "y_validation": split.y_validation[held_out],
    }
