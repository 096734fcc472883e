"""The rows that a unit works on. They are cut out here and sent along, so a worker needs no files.

A unit's ``data`` names a data set and the sizes of its parts. Each module serves one kind of data set, with the
functions ``check``, ``arrays`` and ``whole``, which gives the arrays to take the fingerprint of.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal import datasets
from tfal.reproduce.problems import images, molecules, states, tables, thresholds

Arrays = dict[str, NDArray[Any]]

_KINDS = {"qm9": molecules, "satellite": states, "thresholds": thresholds}
_KINDS |= dict.fromkeys(datasets.images.NAMES, images)
_fingerprints: dict[tuple[Any, ...], str] = {}


def _kind(data: Mapping[str, Any]) -> Any:
    return _KINDS.get(data["name"], tables)


def check(data: Mapping[str, Any]) -> None:
    """Raise ``MissingData``, or ValueError if the data set has too few rows for the protocol."""
    _kind(data).check(data)


def source(data: Mapping[str, Any]) -> tuple[Any, ...]:
    """What decides which files are read."""
    return data["name"], data.get("validation_month")


def fingerprint(data: Mapping[str, Any]) -> str:
    """Tells two copies of a data set apart, such as the publisher's files and a sample of them."""
    name = source(data)
    if name not in _fingerprints:
        digest = hashlib.sha256()
        for part in _kind(data).whole(data):
            digest.update(np.ascontiguousarray(part, np.float32 if part.dtype.kind == "f" else None).data)
        _fingerprints[name] = digest.hexdigest()[:16]
    return _fingerprints[name]


def arrays(data: Mapping[str, Any], seed: int) -> Arrays:
    """``x`` and ``y``, the initial labelled rows followed by the pool; the validation rows; and any other sets."""
    return _kind(data).arrays(data, seed)
