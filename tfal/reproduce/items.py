"""An item is a figure or a table. It plans units of work, shows their rows, and judges the source's claims."""

import dataclasses
import functools
import hashlib
import json
import runpy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfal._files import bundled
from tfal.reproduce import protocol as protocols
from tfal.reproduce import text
from tfal.reproduce.claims import Claim

SCALES = ("quick", "desktop", "full")
_LONGEST_CHAIN = 300


def digest(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Unit:
    """One piece of work for one seed. Its result depends on ``work``, ``values``, ``seed`` and ``after`` alone.

    Attributes:
        work: a name in ``tfal.reproduce.work.WORK``.
        values: JSON values, among them ``data``, which says which rows the unit gets.
        after: a unit whose result this one starts from.
        columns: added to the result's rows in the item's table.
        cost: a rough guess in seconds, for the progress bar and the order of work.
        alone: the unit takes timings, so no other unit runs beside it.
        parts: if any are named, the item takes only the rows whose ``part`` is among them.
    """

    work: str
    values: Mapping[str, Any]
    seed: int
    after: "Unit | None" = None
    columns: Mapping[str, Any] = field(default_factory=dict)
    cost: float = 1.0
    alone: bool = False
    parts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if sum(1 for _ in self.lineage()) > _LONGEST_CHAIN:
            raise ValueError(f"a run may have at most {_LONGEST_CHAIN} checkpoints: set checkpoint higher")

    def lineage(self) -> Iterator["Unit"]:
        if self.after:
            yield from self.after.lineage()
        yield self

    def __str__(self) -> str:
        return ", ".join([self.work, *(f"{k} {v}" for k, v in self.columns.items()), f"seed {self.seed}"])


@dataclass(frozen=True)
class Item:
    """A figure or a table.

    Attributes:
        protocol: the values at full scale; it has ``seeds``, their number.
        quick: the values that differ at quick scale.
        plan: ``(protocol, seed) -> units``.
        show: ``table -> figure``, or Markdown text for a table, from the item's tidy numbers alone.
        claims: ``table -> claims``, likewise.
        note: printed on the item's face; it may name protocol values in braces, and ``{spread}``.
        deviation: how the full protocol departs from the source by force; named with each claim.
        desktop: the values that differ at desktop scale, if the full one needs a GPU or days. Quick starts from them.
    """

    name: str
    section: str
    title: str
    protocol: Any
    quick: Mapping[str, Any]
    plan: Callable[[Any, int], Iterable[Unit]]
    show: Callable[[Any], Any]
    claims: Callable[[Any], Iterable[Claim]] = lambda table: ()
    note: str = ""
    deviation: str = ""
    desktop: Mapping[str, Any] = field(default_factory=dict)

    def at(self, scale: str, settings: Mapping[str, str]) -> "Run":
        """Where two cores can run ``full``, that is also ``desktop``."""
        scale = "full" if scale == "desktop" and not self.desktop else scale
        reduced = {"quick": {**self.desktop, **self.quick}, "desktop": self.desktop, "full": {}}[scale]
        usual = dataclasses.replace(self.protocol, **reduced)
        protocol = protocols.changed(usual, settings)
        changes = {k: v for k, v in protocols.values(protocol).items() if v != getattr(usual, k)}
        return Run(self, scale, protocol, changes)

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(unit.values["data"]["name"] for unit in self.plan(self.protocol, 0)))


@dataclass(frozen=True)
class Run:
    """An item at a scale, with the user's changes."""

    item: Item
    scale: str
    protocol: Any
    changes: Mapping[str, Any]

    @property
    def stem(self) -> str:
        return self.item.name + (f"-changed-{digest(self.changes)[:8]}" if self.changes else "")

    @functools.cached_property
    def units(self) -> list[Unit]:
        return [unit for seed in range(self.protocol.seeds) for unit in self.item.plan(self.protocol, seed)]


@functools.cache
def catalogue() -> dict[str, Item]:
    """The ``ITEMS`` of every script in experiments/. A script imports nothing heavy at its top."""
    scripts = sorted(bundled("experiments").glob("[!_]*.py"))
    items = [item for script in scripts for item in runpy.run_path(str(script), run_name=script.stem)["ITEMS"]]
    return {item.name: item for item in sorted(items, key=lambda item: item.section)}


def select(names: Sequence[str]) -> list[Item]:
    """The items with these names, in these sections, or ``all``."""
    items, chosen = catalogue(), dict[str, Item]()
    for name in names:
        found = {k: item for k, item in items.items() if name.lower() in ("all", k.lower(), item.section)}
        if not found:
            known = [*items, *(item.section for item in items.values())]
            near = text.did_you_mean(name, known)
            raise ValueError(f"there is no item {name!r} (tfal reproduce --list shows them){near}")
        chosen |= found
    return list(chosen.values())
