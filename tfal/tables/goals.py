"""What the user wants of the targets: which to maximise or minimise, and what values they can take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tfal.tables.cells import number
from tfal.tables.messages import listed, quoted
from tfal.tables.request import Request

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class Goals:
    """Both lists have an entry for each target."""

    maximize: list[bool | None]  # None for a target that is only predicted
    bounds: list[Bounds]

    @property
    def sought(self) -> list[int]:
        """The positions of the targets that are maximised or minimised."""
        return [i for i, flag in enumerate(self.maximize) if flag is not None]

    @property
    def seeking(self) -> bool:
        return bool(self.sought)

    @property
    def bounded(self) -> bool:
        return any(pair != (None, None) for pair in self.bounds)

    def in_words(self, names: Sequence[str]) -> str:
        """Such as ``the highest 'yield' and the lowest 'cost'``."""
        return " and ".join(
            f"the {'highest' if self.maximize[i] else 'lowest'} {quoted(names[i])}" for i in self.sought
        )

    def merits(self, values: np.ndarray) -> np.ndarray:
        """``[rows, goals]``, where more is better, from the targets' values ``[rows, targets]``."""
        return values[:, self.sought] * [1 if self.maximize[i] else -1 for i in self.sought]

    def best(self, values: np.ndarray) -> np.ndarray:
        """The rows that no other row beats: one for a single goal, and otherwise the Pareto set, by the first goal."""
        merits = self.merits(values)
        # In this order no row beats the first that is left. Only rows that are ahead of it in some goal stay.
        left, front = np.lexsort(-merits.T[::-1]), []
        while len(left):
            front.append(left[0])
            left = left[(merits[left] > merits[left[0]]).any(axis=1)]
        return np.array(front, int)


def read_goals(request: Request, targets: Sequence[str], resolve: Callable[[str], str]) -> Goals:
    def position(flag: str, name: str) -> int:
        if (found := resolve(name)) not in targets:
            raise ValueError(f"{flag} names {quoted(found)}, which is no target: name it after --target too")
        return targets.index(found)

    maximize: list[bool | None] = [None] * len(targets)
    for flag, names, up in (("--maximize", request.maximize, True), ("--minimize", request.minimize, False)):
        for place in [position(flag, name) for name in names]:
            if maximize[place] == (not up):
                raise ValueError(f"{quoted(targets[place])} is named after both --maximize and --minimize")
            maximize[place] = up
    bounds: list[Bounds] = [(None, None)] * len(targets)
    for rule in request.bounds:
        name, _, span = rule.rpartition("=")
        ends = [number(text.strip(), ".") if text.strip() else None for text in span.split(":")]
        if not name or len(ends) != 2 or any(end is not None and not np.isfinite(end) for end in ends):
            example = listed(f"{targets[0]}={span}" for span in ("0:100", "0:"))
            raise ValueError(f"--bounds takes COLUMN=LOW:HIGH, with one end or both ({example}), not {quoted(rule)}")
        low, high = ends
        if low is not None and high is not None and low >= high:
            raise ValueError(f"--bounds {rule}: the lower end must be below the upper one")
        bounds[position("--bounds", name)] = low, high
    return Goals(maximize, bounds)


def limits(bounds: Sequence[Bounds]) -> np.ndarray:
    """The lower and the upper bounds, ``[2, targets]``, with infinity for an open end."""
    given = np.array(bounds, float)
    return np.where(np.isnan(given), [-np.inf, np.inf], given).T
