"""What tfal tells the user. In a command it goes to standard error, and in Python only the warnings remain."""

import contextlib
import math
import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

_IN_COMMAND = ContextVar("in_command", default=False)


@contextlib.contextmanager
def command() -> Iterator[None]:
    """Within this block, messages are printed and remedies name flags."""
    token = _IN_COMMAND.set(True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            yield
    finally:
        _IN_COMMAND.reset(token)


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Within this block nothing is printed, as in Python."""
    token = _IN_COMMAND.set(False)
    try:
        yield
    finally:
        _IN_COMMAND.reset(token)


def in_command() -> bool:
    return _IN_COMMAND.get()


@contextlib.contextmanager
def collecting(texts: list[str]) -> Iterator[None]:
    """Add the block's warnings to a list. They are shown as usual."""
    with warnings.catch_warnings():
        show = warnings.showwarning

        def keep(message: Warning | str, *details: Any, **more: Any) -> None:
            if str(message) not in texts and isinstance(message, UserWarning):
                texts.append(str(message))
            show(message, *details, **more)

        warnings.showwarning = keep
        yield


def say(message: str) -> None:
    if in_command():
        print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def note(message: str) -> None:
    """Tell of a guess that leaves some of the input out. Python has no screen for that, so there it is a warning."""
    if in_command():
        say(message)
    else:
        warnings.warn(message.strip(), stacklevel=2)


def several(names: Any) -> list[Any]:
    """One name or several, as a list."""
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def quoted(cell: object) -> str:
    """A cell as it can safely be shown on one line of a terminal."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def option(flag: str, *values: str) -> str:
    """A flag with its values, as they can be pasted into a shell; or in Python, the keyword of that name."""
    if not in_command():
        return flag[2:] + (f"={values[0] if len(values) == 1 else list(values)!r}" if values else "=")
    if flag in ("--decimal", "--task"):  # Their values are fixed words.
        return " ".join([flag, *values])
    words = [shlex.quote(value) if "'" in value else f"'{value}'" for value in values]
    words = [word if word.isprintable() else quoted(value) for word, value in zip(words, values, strict=True)]
    if any(value.startswith("-") for value in values):
        return " ".join(f"{flag}={word}" for word in words)
    return " ".join([flag, *words])


def spans(rows: Sequence[int]) -> str:
    """Rising row numbers as a flag takes them: ``2-4 9``."""
    present = set(rows)
    firsts, lasts = ([row for row in rows if row + step not in present] for step in (-1, 1))
    return " ".join(f"{a}-{b}" if b > a else str(a) for a, b in zip(firsts, lasts, strict=True))


def listed(items: Iterable[object], most: int = 8, separator: str = ", ") -> str:
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return separator.join(words[:most]) + rest


def as_precise_as(value: float, error: float) -> str:
    """The value to the second digit of its error."""
    places = 1 - math.floor(math.log10(error)) if 0 < error < math.inf else 6
    return f"{round(value, places):z.{max(places, 0)}f}" if abs(places) < 10 else f"{value:.6g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
