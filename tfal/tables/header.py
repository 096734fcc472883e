"""Which row names the columns, which column a name means, and which columns tfal itself wrote."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path

from tfal.tables.cells import clean
from tfal.tables.formats import MAX_COLUMNS, Grid
from tfal.tables.messages import listed, quoted

OWN_PREFIX = "tfal_"
_OWN = re.compile(r"rank|row|score|(predicted|std|probability)_.+")


def key(name: str) -> str:
    return clean(name).casefold()


def lookup(name: str, among: Sequence[str]) -> str | None:
    """The name meant: spelt exactly, or else the only one that differs just in letter case or spaces."""
    if clean(name) in among:
        return clean(name)
    alike = [other for other in among if key(other) == key(name)]
    return alike[0] if len(alike) == 1 else None


def nearest(name: str, among: Sequence[str], cutoff: float = 0.0) -> str | None:
    by_key = {key(other): other for other in among}
    return next((by_key[k] for k in difflib.get_close_matches(key(name), by_key, 1, cutoff)), None)


def resolve(name: str, among: Sequence[str], where: Path, what: str = "column") -> str:
    found = lookup(name, among)
    if found is None:
        close = nearest(name, among)
        advice = f"; the nearest is {quoted(close)}. Its {what}s: {listed(map(quoted, among), 20)}" if close else ""
        raise ValueError(f"{where} has no {what} {quoted(name)}{advice}")
    return found


def find(path: Path, grids: list[Grid], names: Sequence[str], sheet: str | None) -> tuple[Grid, int]:
    """The grid and position of the row that holds most of ``names`` and, among those, most words."""
    if sheet is not None:
        if grids[0].sheet is None:
            raise ValueError(f"--sheet is for xlsx workbooks, and {path} is not one")
        by_name = {clean(grid.sheet or ""): grid for grid in grids}
        grids = [by_name[resolve(sheet, list(by_name), path, "sheet")]]
    wanted = {key(name) for name in names}
    scored = []
    for grid in grids:
        for position, row in enumerate(grid.head):
            words = {key(cell) for cell in row[: MAX_COLUMNS + 1] if len(cell) < 500 and re.search(r"\w", cell)}
            if words or any(cell.strip() for cell in row):
                held = len(wanted & words) if len(row) > 1 else 0
                scored.append((held, sum(not word[0].isdigit() for word in words if word), grid, position))
    if not scored:
        raise ValueError(f"{path} is empty")
    held, _, grid, position = max(scored, key=lambda score: score[:2])
    rivals = list(dict.fromkeys(other.sheet for count, _, other, _ in scored if count == held))
    if held and len(rivals) > 1:
        raise ValueError(f"{path} has such a table on the sheets {listed(map(repr, rivals))}; choose with --sheet")
    if len(grid.head[position]) < 2:
        raise ValueError(f"{path} is not a table: no row splits at commas, semicolons, tabs or bars")
    return grid, position


def own_columns(names: Sequence[str]) -> list[int]:
    """Positions of the columns that an earlier run wrote. A lone ``row`` or ``score`` is the user's."""
    keys = [key(name) for name in names]
    prefixed = [i for i, k in enumerate(keys) if k.startswith(OWN_PREFIX) and _OWN.fullmatch(k[len(OWN_PREFIX) :])]
    if prefixed:
        return prefixed
    present = set(keys)
    estimates = [
        name
        for target in (name.removeprefix("predicted_") for name in keys)
        for spread in ("std", "probability")
        if f"predicted_{target}" in present and f"{spread}_{target}" in present
        for name in (f"predicted_{target}", f"{spread}_{target}")
    ]
    if not (estimates and "row" in keys) and keys[:3] != ["rank", "row", "score"]:
        return []
    return sorted({keys.index(name) for name in ("rank", "row", "score", *estimates) if name in keys})


def own_names(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Names for tfal's columns, all prefixed if one of the user's could be taken for one of them."""
    reserved = {"rank", "row", "score", *map(key, ours)}
    clash = any(key(name) in reserved for name in theirs)
    return [OWN_PREFIX * clash + name for name in ours]
