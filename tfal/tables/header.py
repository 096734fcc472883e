"""Which rows name the columns, which column a name means, and which columns tfal itself wrote."""

import difflib
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tfal._internal.messages import listed, quoted
from tfal.tables.cells import clean, marks
from tfal.tables.formats import MAX_COLUMNS, Continued, Grid

OWN_PREFIX = "tfal_"
_OWN = re.compile(r"rank|row|score|(predicted|std|probability|lower|upper)_.+")


@dataclass(frozen=True)
class Header:
    grid: Grid
    rows: range  # one row or two, numbered from 1
    names: list[str]  # as the file spells them


def key(name: str) -> str:
    """What two names share if they differ only in letter case, spaces or typography."""
    return clean(name).casefold()


def lookup(name: str, among: Sequence[str]) -> str | None:
    """The name meant: spelt exactly, or else the only one that differs just in letter case or spaces."""
    for spelling in (name, clean(name)):
        if spelling in among:
            return spelling
    alike = [other for other in among if key(other) == key(name)]
    return alike[0] if len(alike) == 1 else None


def nearest(name: str, among: Sequence[str], cutoff: float = 0.0) -> str | None:
    by_key = {key(other): other for other in among}
    close = difflib.get_close_matches(key(name), by_key, 1, cutoff)
    return by_key[close[0]] if close else None


def resolve(name: str, among: Sequence[str], where: str, what: str = "column") -> str:
    found = lookup(name, among)
    if found is None:
        close = nearest(name, among)
        advice = f"; the nearest is {quoted(close)}. Its {what}s: {listed(map(quoted, among), 20)}" if close else ""
        raise ValueError(f"{where} has no {what} {quoted(name)}{advice}")
    return found


def find(source: str, grids: list[Grid], names: Sequence[str], sheet: str | None, data: Container[int]) -> Header:
    """The header that holds most of ``names`` and, among those, most words. It has none of the ``data`` rows."""
    if sheet is not None:
        if grids[0].sheet is None:
            raise ValueError(f"--sheet is for xlsx workbooks, and {source} is not one")
        by_name = {clean(grid.sheet or ""): grid for grid in grids}
        grids = [by_name[resolve(sheet, list(by_name), source, "sheet")]]
    wanted = {key(name) for name in names}
    scored = []
    for header in (header for grid in grids for header in _possible_headers(grid, wanted, data)):
        words = {key(cell) for cell in header.names[: MAX_COLUMNS + 1] if len(cell) < 500 and re.search(r"\w", cell)}
        held = len(wanted & words) if len(header.names) > 1 else 0
        scored.append((held, sum(not word[0].isdigit() for word in words if word), header))
    if not scored:
        raise ValueError(f"{source} is empty")
    held, _, best = max(scored, key=lambda score: score[:2])
    rivals = list(dict.fromkeys(other.grid.sheet for count, _, other in scored if count == held))
    if held and len(rivals) > 1:
        raise ValueError(f"{source} has such a table on the sheets {listed(map(repr, rivals))}; choose with --sheet")
    if len(best.names) < 2:
        raise ValueError(f"{source} is not a table: no row splits at commas, semicolons, tabs or bars")
    return best


def _possible_headers(grid: Grid, wanted: set[str], data: Container[int]) -> Iterator[Header]:
    for number, row in enumerate(grid.head, start=1):
        if any(cell.strip() for cell in row):
            names = ["" if isinstance(cell, Continued) else cell for cell in row]
            yield Header(grid, range(number, number + 1), names)
            below = grid.head[number : number + 4]
            if below and number + 1 not in data and (joined := _joined(names, below[0], below[1:], wanted)):
                yield Header(grid, range(number, number + 2), joined)


def _joined(upper: list[str], lower: list[str], body: list[list[str]], wanted: set[str]) -> list[str] | None:
    """The names in two rows, if the upper one can name groups of columns and the lower one their members."""
    if max(len(upper), len(lower)) > MAX_COLUMNS or any(marks(clean(cell)) for cell in (*upper, *lower)):
        return None
    pairs = [(clean(above), clean(below)) for above, below in zip_longest(upper, lower, fillvalue="")]
    groups: list[str] = []
    for above, below in pairs:
        groups.append(above or (groups[-1] if groups and below else ""))
    size, uses = Counter(groups), Counter(below for _, below in pairs)
    upper_leads = any(key(above) in wanted and above != below for above, below in pairs)
    names = []
    for group, (_, below) in zip(groups, pairs, strict=True):
        if not below or (upper_leads and group and size[group] == 1 and key(below) not in wanted):
            names.append(group)  # What stands below such a name is at most its unit.
        else:
            names.append(f"{group} {below}".strip() if uses[below] > 1 else below)
    if upper_leads:  # The lower row could be data, unless it splits a group and has words above numbers.
        splits = any(size[group] > 1 for group in groups if group)
        above_numbers = any(a.strip() and marks(clean(b)) for row in body for a, b in zip(lower, row, strict=False))
        return names if splits and above_numbers else None
    # The upper row could be a title or a detail such as "Operator, Ann", unless it reaches further or is needed.
    needed = any(count > 1 for below, count in uses.items() if below)
    return names if any(above for above, _ in pairs[1 if needed else 2 :]) else None


def own_columns(names: Sequence[str]) -> list[int]:
    """Positions of the columns that an earlier run wrote. A lone ``row`` or ``score`` is the user's."""
    keys = [key(name) for name in names]
    prefixed = [i for i, k in enumerate(keys) if k.startswith(OWN_PREFIX) and _OWN.fullmatch(k[len(OWN_PREFIX) :])]
    if prefixed:
        return prefixed
    present = set(keys)
    estimates: list[str] = []
    for target in (name.removeprefix("predicted_") for name in keys):
        predicted, std, probability = (f"{kind}_{target}" for kind in ("predicted", "std", "probability"))
        ends = [f"lower_{target}", f"upper_{target}"]
        if present >= {predicted, probability}:
            estimates += [predicted, probability]
        if present >= {predicted, std}:
            estimates += [predicted, std]
            if present.issuperset(ends):
                estimates += ends
    if not (estimates and {"row", "score"} & present) and keys[:3] != ["rank", "row", "score"]:
        return []
    return sorted({keys.index(name) for name in ("rank", "row", "score", *estimates) if name in keys})


def own_names(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Names for tfal's columns, all prefixed if one of the user's could be taken for one of them."""
    reserved = {"rank", "row", "score", *map(key, ours)}
    clash = any(key(name) in reserved for name in theirs)
    return [OWN_PREFIX + name if clash else name for name in ours]
