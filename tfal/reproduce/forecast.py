"""How long a run will still take, judged by its finished units."""

from collections import defaultdict
from collections.abc import Iterable

from tfal.reproduce import text
from tfal.reproduce.units import Unit

_SAMPLE = 3
"""The finished units that a kind of work needs before it is forecast. A worker's first one also compiles."""


class Forecast:
    """A unit's ``cost`` compares it only with units of its kind, so each kind's time for a cost is measured apart."""

    def __init__(self) -> None:
        self._finished: dict[object, list[tuple[float, float]]] = defaultdict(list)
        self._elapsed = 0.0

    def add(self, unit: Unit, cpu_seconds: float, elapsed: float) -> None:
        """Note that a unit finished, ``elapsed`` seconds into the run."""
        self._finished[_kind(unit)].append((cpu_seconds, unit.cost))
        self._elapsed = elapsed

    def words(self, unfinished: Iterable[Unit], elapsed: float) -> str:
        """Such as ``about 3 min left``. It is a lower bound, or nothing, while some kind of work is not measured."""
        rates, spent = {}, 0.0
        for kind, finished in self._finished.items():
            seconds, cost = map(sum, zip(*finished, strict=True))
            spent += seconds
            if len(finished) >= _SAMPLE:
                rates[kind] = seconds / cost
        units = list(unfinished)
        work = sum(unit.cost * rates.get(_kind(unit), 0) for unit in units)
        # The pace so far covers the number of workers and the machine's load. Between results the time counts down.
        left = work / spent * self._elapsed - (elapsed - self._elapsed) if spent else 0
        if left < 1:
            return ""
        return f"{'about' if all(_kind(unit) in rates for unit in units) else 'at least'} {text.duration(left)} left"


def _kind(unit: Unit) -> object:
    return unit.work, unit.after is None
