"""What the user wants of the targets: which to maximise or minimise, and what values they can take."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tfal._internal.messages import option, quoted, several
from tfal.tables import header

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class Goals:
    """Each list has an entry for each target."""

    names: list[str]
    maximize: list[bool | None]  # None for a target that is only predicted
    bounds: list[Bounds]

    @classmethod
    def of(
        cls, targets: list[str], maximize: Sequence[str], minimize: Sequence[str], bounds: Mapping[str, Bounds]
    ) -> Self:
        def position(flag: str, name: str) -> int:
            if (found := header.lookup(name, targets)) is None:
                raise ValueError(f"{option(flag)} names {quoted(name)}, which is no target: name it as a target too")
            return targets.index(found)

        directions: list[bool | None] = [None] * len(targets)
        for flag, names, up in (("--maximize", maximize, True), ("--minimize", minimize, False)):
            for place in [position(flag, name) for name in names]:
                if directions[place] == (not up):
                    flags = f"{option('--maximize')} and {option('--minimize')}"
                    raise ValueError(f"{quoted(targets[place])} is named after both {flags}")
                directions[place] = up
        if not isinstance(bounds, Mapping) or any(len(several(pair)) != 2 for pair in bounds.values()):
            raise ValueError(f"bounds must give a pair for each name, such as {{{targets[0]!r}: (0, None)}}")
        ends: list[Bounds] = [(None, None)] * len(targets)
        for name, (low, high) in bounds.items():
            if not (-math.inf if low is None else low) < (math.inf if high is None else high):
                raise ValueError(f"the lower end of the bounds of {quoted(name)} must be below the upper one")
            ends[position("--bounds", name)] = low, high
        return cls(targets, directions, ends)

    @property
    def sought(self) -> list[int]:
        """The positions of the targets that are maximised or minimised."""
        return [i for i, flag in enumerate(self.maximize) if flag is not None]

    @property
    def bounded(self) -> bool:
        return any(pair != (None, None) for pair in self.bounds)

    def __str__(self) -> str:
        """Such as ``the highest 'yield' and the lowest 'cost'``."""
        return " and ".join(
            f"the {'highest' if self.maximize[i] else 'lowest'} {quoted(self.names[i])}" for i in self.sought
        )

    def best(self, values: np.ndarray) -> np.ndarray:
        """Positions in ``[rows, targets]``, best first: all for one goal, and otherwise those of the Pareto set."""
        merits = values[:, self.sought] * [1 if self.maximize[i] else -1 for i in self.sought]
        left, front = np.lexsort(-merits.T[::-1]), list[int]()
        if len(self.sought) == 1:
            return left
        # In this order no row beats the first that is left. Only rows that are ahead of it in some goal stay.
        while len(left):
            first = merits[left[0]]
            front.extend(left[(merits[left] == first).all(axis=1)])
            left = left[(merits[left] > first).any(axis=1)]
        return np.array(front, int)


def limits(bounds: Sequence[Bounds]) -> np.ndarray:
    """The lower and the upper bounds, ``[2, targets]``, with infinity for an open end."""
    given = np.array(bounds, float)
    return np.where(np.isnan(given), [-np.inf, np.inf], given).T
