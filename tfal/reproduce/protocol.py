"""Protocols: frozen dataclasses whose every value says where it comes from.

One protocol derives from another as its subclass. A field that it states again keeps its meaning and its limits.
A variant whose values have the same origins is just another instance.
"""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from tfal._internal import own_sampler

T = TypeVar("T")
OWN = "FILE.py:FUNCTION"
"""Among a field's choices, this admits a user's own sampler."""


@dataclasses.dataclass(frozen=True)
class Protocol:
    """The base of all protocols."""

    seeds: int


class About(NamedTuple):
    """What is known of a field besides its value."""

    origin: str
    meaning: str
    choices: Sequence[object] = ()
    least: float | None = None


class Origin(NamedTuple):
    """Marks the fields whose values come from one source."""

    name: str

    def __call__(self, value: T, meaning: str = "", *, choices: Sequence[object] = (), least: float | None = None) -> T:
        """A field. Numbers must be positive, or at least ``least``; each of a tuple's values is checked."""
        given = {"origin": self.name, "meaning": meaning, "choices": choices, "least": least}
        return dataclasses.field(default=value, metadata={k: v for k, v in given.items() if v not in ("", (), None)})


thesis = Origin("thesis")
poster = Origin("poster")
code = Origin("author's code")
ours = Origin("ours")
fitted = Origin("fitted to the source's numbers")


def about(protocol: Protocol, name: str) -> About:
    """What the protocol's class says of a field, and where it is silent, what its bases say."""
    said: dict[str, Any] = {}
    for kind in reversed(type(protocol).__mro__[:-1]):
        for field in dataclasses.fields(kind):
            if field.name == name:
                said |= field.metadata
    return About(**said)


def values(protocol: Protocol) -> dict[str, Any]:
    return dataclasses.asdict(protocol)


def text(value: object) -> str:
    """A value as ``--set`` takes it."""
    return ",".join(map(text, value)) if isinstance(value, Iterable) and not isinstance(value, str) else str(value)


def changed(protocol: Protocol, settings: Mapping[str, str]) -> Protocol:
    """``protocol`` with those of ``settings`` that it has, each read as its present value's type."""
    known = [name for name in values(protocol) if name in settings]
    return dataclasses.replace(protocol, **{name: _parse(protocol, name, settings[name]) for name in known})


def describe(protocol: Protocol, full: Protocol) -> list[tuple[str, str, str, str]]:
    """Name, value, origin and meaning of each value. One that differs from the ``full`` protocol's says so."""
    rows = []
    for name, value in values(protocol).items():
        origin, meaning, _, _ = about(protocol, name)
        if value != getattr(full, name):
            origin = f"changed from {text(getattr(full, name))} ({origin})"
        rows.append((name, text(value), origin, meaning))
    return rows


def _parse(protocol: Protocol, name: str, given: str) -> Any:
    default, limits = getattr(type(protocol), name), about(protocol, name)
    if not isinstance(default, tuple):
        return _parse_one(name, limits, type(default), given)
    parts = tuple(_parse_one(name, limits, type(default[0]), part) for part in given.strip("[]() ,").split(","))
    if twice := [part for part in parts if isinstance(part, str) and parts.count(part) > 1]:
        raise ValueError(f"{name} has {twice[0]} twice, and its runs would count double")
    return parts


def _parse_one(name: str, limits: About, kind: type, given: str) -> object:
    choices, least = limits.choices, limits.least
    try:
        value = kind(given.strip(" \"'"))
    except ValueError:
        raise ValueError(f"{name} takes {'a whole number' if kind is int else 'a number'}, not {given!r}") from None
    if OWN in choices and own_sampler.is_own(value):
        own_sampler.load(value)  # A mistake in the file stops the command before any work.
    elif choices and value not in choices:
        raise ValueError(f"{name} takes {', '.join(map(str, choices))}, not {given!r}")
    if kind is not str and not (math.isfinite(value) and (value > 0 if least is None else value >= least)):
        raise ValueError(f"{name} must be {'positive' if least is None else f'at least {least}'}, not {given}")
    return value
