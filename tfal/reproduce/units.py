"""A unit is one piece of work for one seed: a function with its arguments, and the rows that it works on."""

import functools
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tfal._internal import own_sampler

Row = dict[str, Any]
"""One row of an item's tidy table."""

_LONGEST_CHAIN = 300
_fingerprints: dict[object, str] = {}


def digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


class Values:
    """The base of the dataclasses that units take as arguments. Their fields' names are part of stored keys."""

    inline: ClassVar[bool] = False
    """Whether the fields stand beside a unit's other arguments in its key, and not under this argument's name."""

    def stored(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Rows:
    """The data of one unit. ``x`` and ``y`` hold the initial ``labels`` rows, and then the pool."""

    x: NDArray[Any]
    y: NDArray[Any]
    x_validation: NDArray[Any]
    y_validation: NDArray[Any]
    labels: int = 0
    picks: int = 0


@dataclass(frozen=True)
class Problem(Values):
    """Says which rows of a data set a unit gets."""

    name: str

    @property
    def source(self) -> object:
        """What decides which files are read."""
        return self.name

    @property
    def data_set(self) -> object:
        """Equal for problems whose ``whole`` returns the same arrays. Two classes may read one source differently."""
        return type(self), self.source

    def whole(self) -> Sequence[NDArray[Any]]:
        """All arrays of the data set. Raises ``MissingData`` if it is not at hand."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise ``MissingData``, or ValueError if the data set has too few rows."""
        raise NotImplementedError

    def cut_from(self, whole: Sequence[NDArray[Any]], seed: int) -> Rows:
        """The seed's rows, from what ``whole`` returns. A cluster's worker is sent that, and has no files."""
        raise NotImplementedError

    def rows(self, seed: int) -> Rows:
        return self.cut_from(self.whole(), seed)

    def files(self) -> dict[str, Path]:
        """Downloads that the unit itself opens, by their names in the cache. A cluster's workers are sent a copy."""
        return {}

    def fingerprint(self) -> str:
        """Tells two copies of a data set apart, such as the publisher's files and a sample of them."""
        if self.data_set not in _fingerprints:
            checksum = hashlib.sha256()
            for part in self.whole():
                checksum.update(np.ascontiguousarray(part, np.float32 if part.dtype.kind == "f" else None).data)
            _fingerprints[self.data_set] = checksum.hexdigest()[:16]
        return _fingerprints[self.data_set]


@dataclass(frozen=True)
class Result:
    """Tidy rows, arrays for the units that follow, the CPU time taken, and where it was computed."""

    rows: list[Row]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    seconds: float = 0.0
    environment: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Unit:
    """A worker calls ``function(rows, seed, start)``, where ``start`` is the result of ``after``, or None.

    Attributes:
        work: the name under which results are stored. It stays the same when the function is renamed or moved.
        function: a function of a script, with its keyword arguments.
        columns: added to the result's rows in the item's table.
        cost: a rough guess in seconds. It orders the work, and weighs units of one kind in the time left.
        alone: the unit takes timings, so no other unit runs beside it.
        parts: if any are named, the item takes only the rows whose ``part`` is among them.
    """

    work: str
    function: functools.partial[Result]
    data: Problem
    seed: int
    after: "Unit | None" = None
    columns: Mapping[str, object] = field(default_factory=dict)
    cost: float = 1.0
    alone: bool = False
    parts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if sum(1 for _ in self.lineage()) > _LONGEST_CHAIN:
            raise ValueError(f"a run may have at most {_LONGEST_CHAIN} checkpoints: set checkpoint higher")

    def lineage(self) -> Iterator["Unit"]:
        """The units that this one starts from, the earliest first, and then itself."""
        if self.after:
            yield from self.after.lineage()
        yield self

    @property
    def values(self) -> dict[str, Any]:
        """The data's description and the function's arguments, as JSON values."""
        values: dict[str, object] = {"data": self.data}
        for name, value in self.function.keywords.items():
            values |= value.stored() if isinstance(value, Values) and value.inline else {name: value}
        return json.loads(json.dumps(values, default=lambda value: value.stored()))

    @property
    def identity(self) -> dict[str, object]:
        """All that determines the result."""
        origin = {"fingerprint": self.data.fingerprint(), "after": self.after and self.after.key}
        return {"work": self.work, "values": self.values, "seed": self.seed, **origin}

    @functools.cached_property
    def key(self) -> str:
        return f"{self.work}-{digest(self.identity)[:24]}"

    @functools.cached_property
    def is_own(self) -> bool:
        """Whether a user's own sampler has a part in the result."""
        return own_sampler.is_own(self.values.get("sampler", "")) or bool(self.after and self.after.is_own)

    def __str__(self) -> str:
        return ", ".join([self.work, *(f"{k} {v}" for k, v in self.columns.items()), f"seed {self.seed}"])
