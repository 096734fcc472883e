"""Protocols: frozen dataclasses whose every value says where it comes from."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

P = TypeVar("P")


def _marker(origin: str) -> Callable[..., Any]:
    def mark(value: Any, meaning: str, *, choices: Sequence[Any] = (), least: float | None = None) -> Any:
        """A field. Numbers must be positive, or at least ``least``; each of a tuple's values is checked."""
        about = {"origin": origin, "meaning": meaning, "choices": tuple(choices), "least": least}
        return dataclasses.field(default=value, metadata=about)

    return mark


thesis = _marker("thesis")
poster = _marker("poster")
code = _marker("author's code")
ours = _marker("ours")


def values(protocol: Any) -> dict[str, Any]:
    return dataclasses.asdict(protocol)


def text(value: Any) -> str:
    """A value as ``--set`` takes it."""
    return ",".join(map(text, value)) if isinstance(value, tuple | list) else str(value)


def changed(protocol: P, settings: Mapping[str, str]) -> P:
    """``protocol`` with those of ``settings`` that it has, each read as its present value's type."""
    anything: Any = protocol
    fields = [field for field in dataclasses.fields(anything) if field.name in settings]
    return dataclasses.replace(anything, **{f.name: _parse(f, settings[f.name]) for f in fields})


def describe(protocol: Any) -> list[tuple[str, str, str, str]]:
    """Name, value, origin and meaning of each value."""
    rows = []
    for field in dataclasses.fields(protocol):
        value, origin = getattr(protocol, field.name), field.metadata["origin"]
        if value != field.default:
            origin = f"changed from {text(field.default)} ({origin})"
        rows.append((field.name, text(value), origin, field.metadata["meaning"]))
    return rows


def _parse(field: dataclasses.Field[Any], given: str) -> Any:
    if isinstance(field.default, tuple):
        return tuple(_parse_one(field, field.default[0], part) for part in given.strip("[]() ,").split(","))
    return _parse_one(field, field.default, given)


def _parse_one(field: dataclasses.Field[Any], like: Any, given: str) -> Any:
    choices, least = field.metadata["choices"], field.metadata["least"]
    try:
        value = type(like)(given.strip(" \"'"))
    except ValueError:
        kind = "a whole number" if isinstance(like, int) else "a number"
        raise ValueError(f"{field.name} takes {kind}, not {given!r}") from None
    if choices and value not in choices:
        raise ValueError(f"{field.name} takes {', '.join(map(str, choices))}, not {given!r}")
    if not isinstance(value, str) and not (math.isfinite(value) and (value > 0 if least is None else value >= least)):
        raise ValueError(f"{field.name} must be {'positive' if least is None else f'at least {least}'}, not {given}")
    return value
