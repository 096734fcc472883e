"""What the commands tell the user. All of it goes to standard error, which leaves the output clean."""

import shlex
import sys
from collections.abc import Iterable, Sequence


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"Warning: {message}")


def quoted(text: str) -> str:
    """A cell as it can safely be shown on one line of a terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def option(flag: str, *values: str) -> str:
    """A flag with its values, as they can be pasted into a shell."""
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


def listed(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
