"""Regression tables, standardised."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tfal.datasets import airline, housing, tabular, toy
from tfal.datasets.split import Split


@functools.cache
def _split(name: str, validation_month: Any) -> Split:
    if name == "toy":
        return toy.load(20_000)
    if name == "housing":
        return housing.load().standardised()
    return (airline.load(validation_month) if name == "airline" else tabular.load(name)).standardised()


def whole(data: Mapping[str, Any]) -> Split:
    return _split(data["name"], data.get("validation_month"))


def check(data: Mapping[str, Any]) -> None:
    pool_size(data, len(whole(data).x_train))


def pool_size(data: Mapping[str, Any], rows: int) -> int:
    """The number of unlabelled rows among ``rows``, after checking that there are enough for all picks."""
    pool = min(data["pool"], rows - data["labels"])
    if pool < data["picks"]:
        raise ValueError(
            f"the protocol picks {data['picks']} rows from a pool of {max(pool, 0)}: pool is {data['pool']}, "
            f"and {data['name']} has {rows} training rows, of which {data['labels']} are labelled"
        )
    return pool


def arrays(data: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The labelled rows come from the front of the seed's permutation and the pool from its back.

    So neither depends on the other's size, and protocols that differ in their pool can share a network.
    """
    split, rng = whole(data), np.random.default_rng(seed)
    order = rng.permutation(len(split.x_train))
    rows = np.r_[order[: data["labels"]], order[::-1][: pool_size(data, len(order))]]
    held_out = rng.permutation(len(split.x_validation))[: data["validation"]]
    return {
        "x": split.x_train[rows],
        "y": split.y_train[rows],
        "x_validation": split.x_validation[held_out],
        "y_validation": split.y_validation[held_out],
    }
