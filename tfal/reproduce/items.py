"""An item is a figure or a table. It plans units of work, shows their rows, and judges the source's claims."""

import dataclasses
import functools
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfal._internal.files import bundled
from tfal._internal.hints import DataFrame, Figure
from tfal.reproduce import protocol as protocols
from tfal.reproduce import text
from tfal.reproduce.claims import Claim
from tfal.reproduce.units import Unit

SCALES = ("quick", "desktop", "full")
Claims = Callable[[DataFrame], Iterable[Claim]]
Show = Callable[[DataFrame], Figure | str]


@dataclass(frozen=True)
class Item:
    """A figure or a table.

    Attributes:
        protocol: the values at full scale.
        quick: the values that differ at quick scale.
        plan: ``(protocol, seed) -> units``.
        show: ``table -> figure``, or Markdown text for a table, from the item's tidy numbers alone.
        claims: ``table -> claims``, likewise.
        note: printed below the figure or table; it may name protocol values in braces, and ``{spread}``.
        deviation: where the full protocol is forced to depart from the source; named with each claim.
        desktop: the values that differ at desktop scale, if the full one needs a GPU or days. Quick starts from them.
    """

    name: str
    section: str
    title: str
    protocol: protocols.Protocol
    quick: Mapping[str, object]
    plan: Callable[[Any, int], Iterable[Unit]]
    show: Show
    claims: Claims = lambda table: ()
    note: str = ""
    deviation: str = ""
    desktop: Mapping[str, object] = field(default_factory=dict)

    def at(self, scale: str, settings: Mapping[str, str]) -> "PlannedRun":
        """The item at a scale, with the values of ``--set``. Without desktop values, that scale is the full one."""
        if scale == "desktop" and not self.desktop:
            scale = "full"
        reductions: dict[str, Mapping[str, Any]] = {
            "quick": {**self.desktop, **self.quick},
            "desktop": self.desktop,
            "full": {},
        }
        usual = dataclasses.replace(self.protocol, **reductions[scale])
        protocol = protocols.changed(usual, settings)
        changes = {k: v for k, v in protocols.values(protocol).items() if v != getattr(usual, k)}
        return PlannedRun(self, scale, protocol, changes)

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(unit.data.name for unit in self.plan(self.protocol, 0)))


@dataclass(frozen=True)
class PlannedRun:
    """An item at a scale, with the user's changes."""

    item: Item
    scale: str
    protocol: protocols.Protocol
    changes: Mapping[str, object]

    @functools.cached_property
    def units(self) -> list[Unit]:
        return [unit for seed in range(self.protocol.seeds) for unit in self.item.plan(self.protocol, seed)]


@functools.cache
def catalogue() -> dict[str, Item]:
    """The ``ITEMS`` in experiments/, its parts and its studies. Only a private module there imports anything heavy."""
    modules = [
        importlib.import_module(".".join(filter(None, ["tfal.experiments", folder, path.stem])))
        for folder in ("", "parts", "studies")
        for path in sorted((bundled("experiments") / folder).glob("[!_]*.py"))
    ]
    items = [item for module in modules for item in getattr(module, "ITEMS", ())]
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


def plan(names: Sequence[str], scale: str, settings: Mapping[str, str]) -> list[PlannedRun]:
    """The selected items at a scale. Each setting applies to those whose protocol has that value."""
    if scale not in SCALES:
        raise ValueError(f"scale takes {', '.join(SCALES)}, not {scale!r}")
    chosen = select(names)
    known = {name for item in chosen for name in protocols.values(item.protocol)}
    if unknown := [name for name in settings if name not in known]:
        near = text.did_you_mean(unknown[0], known)
        raise ValueError(f"the protocol has no value {unknown[0]!r} (--show-protocol lists them){near}")
    return [item.at(scale, settings) for item in chosen]
