"""Candidates from ranges and levels, for a campaign that has no list of them. docs/campaigns.md has the format."""

import difflib
import math
import numbers
import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy.stats import qmc

from tfal._internal.checks import whole_number
from tfal.campaign.factors import Columns, Factor, Levels, Mixture, Range
from tfal.models.inputs.columns import MAX_CATEGORIES, Declared, spans_decades
from tfal.tables.description import Description

MAX_BYTES = 2**20
MAX_SETTINGS = 1000
MAX_CELLS = 30_000_000
_LARGEST = 1e100
_ITEM = r"[+-]?\d+(,\d+)?"
_DECIMAL_COMMAS = re.compile(rf"\[(?=[^]]*\d,\d)\s*{_ITEM}(\s*,\s+{_ITEM})+[\s,]*\]")
_POINTS = "Write numbers with a decimal point, and put a space after each comma of a list, as in [0.25, 1.5]"
_NEAR_SHARES, _MOVE_SHARES = (0.02, 0.6), (0.01, 3)


class Space:
    """The settings that an experiment may have. The arguments are the two parts of a space file.

    Args:
        settings: for each name a list of levels, or a range: ``{"from": 20, "to": 140}``, perhaps with ``"step"``
            or with ``"log": True``.
        mixture: groups of ranges with a fixed sum, each as ``{"of": [names], "total": 100}``.
    """

    def __init__(self, settings: Mapping[str, Any], mixture: Sequence[Mapping[str, Any]] = ()) -> None:
        if not isinstance(settings, Mapping) or not 0 < len(settings) <= MAX_SETTINGS:
            raise ValueError(f"settings must be a table of 1 to {MAX_SETTINGS:,} names with their ranges or levels")
        if not isinstance(mixture, list | tuple):
            raise ValueError("mixture must be a list of tables: write [[mixture]], with two brackets")
        self._given = dict(settings), list(mixture)
        self.settings = {name: _setting(name, given) for name, given in settings.items()}
        if twins := _repeated([name.strip().casefold() for name in self.settings]):
            raise ValueError(f"settings has the name {twins[0]!r} twice, but for letter case or spaces")
        self._mixtures = [_mixture(f"mixture {i}", given, self.settings) for i, given in enumerate(mixture, start=1)]
        mixed = [part.name for each in self._mixtures for part in each.parts]
        if twice := _repeated(mixed):
            raise ValueError(f"mixture.of names {twice[0]!r} twice; a setting can be in one mixture, once")
        self._factors: list[Factor] = [*(s for name, s in self.settings.items() if name not in mixed), *self._mixtures]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML file in UTF-8. An error names the file and the key."""
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB for a space file")
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text, as TOML must be: save it with that encoding") from None
        try:
            document = tomllib.loads(text)
            if levels := _DECIMAL_COMMAS.search(text):
                raise ValueError(f"{levels[0]!r} seems to have decimal commas. {_POINTS}")
            _check_keys("the file", document, required=["settings"], optional=["mixture"])
            return cls(**document)
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"{path} is not valid TOML: {error}{_cited_line(text, str(error))}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @property
    def names(self) -> list[str]:
        """The settings, in the order given."""
        return list(self.settings)

    @property
    def size(self) -> float:
        """The number of distinct candidates. It is infinite if a range outside a mixture has no step."""
        sizes = [factor.size for factor in self._factors]
        return math.inf if math.inf in sizes else math.prod(sizes)

    def sample(self, n: int, seed: int = 0, *, at_least: int | None = None) -> pd.DataFrame:
        """``n`` distinct candidates from a scrambled Sobol sequence, or the whole grid if it has no more than that.

        Where rounding leaves fewer than ``at_least`` distinct ones, which is ``n`` by default, they get more digits.
        """
        rng = self._generator(n, seed)
        if self.size <= 4 * n:
            size = int(self.size)
            return self._grid_rows(rng.permutation(size)[:n] if size > n else np.arange(size))
        exponent = math.ceil(math.log2(n))
        for more in range(3):  # Rounding makes points coincide, so a further try has more points and more digits.
            factors = [replace(f, fineness=16 * n) if more and isinstance(f, Range) else f for f in self._factors]
            points = qmc.Sobol(len(self._factors), seed=seed).random_base2(exponent + more)
            rows = self._frame([factor.at(u, rng) for factor, u in zip(factors, points.T, strict=True)])
            if len(rows) >= (at_least or n):
                break
        return rows[:n]

    def near(self, rows: pd.DataFrame, n: int, seed: int = 0) -> pd.DataFrame:
        """Up to ``n`` distinct candidates around some rows, such as the best so far, which may lie outside the space.

        Each lies 2% to 60% of the way from one of the rows to a random candidate.
        """
        rng = self._generator(n, seed)
        if absent := [name for name in self.names if name not in rows]:
            raise ValueError(f"rows has no column {absent[0]!r}")
        if not len(rows):
            raise ValueError("rows is empty")
        least, most = np.log(_NEAR_SHARES)
        starts, shares = rows.iloc[np.arange(n) % len(rows)], np.exp(rng.uniform(least, most, n))
        return self._frame([f.between(starts, f.at(rng.random(n), rng), shares, rng) for f in self._factors])

    def moved(self, rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """For each row a candidate in which one, about half or all of the settings have moved.

        They move towards a random candidate or away from it, perhaps beyond it, and stop at the ends of their ranges.
        """
        n, count = len(rows), len(self._factors)
        least, most = np.log(_MOVE_SHARES)
        shares = np.exp(rng.uniform(least, most, n)) * rng.choice([-1, 1], n)
        order = rng.random((count, n))
        moves = order <= np.maximum(rng.choice([0, 0.5, 1], n), order.min(axis=0))
        parts = [
            factor.between(rows, factor.at(rng.random(n), rng), shares * moving, rng)
            for factor, moving in zip(self._factors, moves, strict=True)
        ]
        return pd.DataFrame({name: values for part in parts for name, values in part.items()})[self.names]

    def contains(self, rows: pd.DataFrame) -> np.ndarray:
        """Whether each row has the space's levels, lies in its ranges, and adds up to its mixtures' totals."""
        inside = [setting.holds(rows[name].to_numpy()) for name, setting in self.settings.items()]
        for mixture in self._mixtures:
            sums = rows[[part.name for part in mixture.parts]].sum(axis=1)
            inside.append(np.isclose(sums, float(mixture.total), rtol=0.02))  # Three thirds are recorded as 0.99.
        return np.all(inside, axis=0)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The same space with a new name for each setting, such as a table's spelling of it."""
        settings, mixtures = self._given
        mixtures = [{**each, "of": [names[name] for name in each["of"]]} for each in mixtures]
        return type(self)({names[name]: given for name, given in settings.items()}, mixtures)

    def descriptions(self) -> list[Description]:
        """The settings as columns of a table."""
        return [
            Description(name, "setting", kind="categorical", spellings={str(level): level for level in setting.values})
            if isinstance(setting, Levels) and setting.are_categories
            else Description(name, "setting")
            for name, setting in self.settings.items()
        ]

    def declared(self) -> dict[str, Declared]:
        """The ranges of the settings that are numbers. Levels such as 0.1, 1, 10 and 100 count by their logarithms.

        A positive range that says nothing of logarithms leaves them open, in case it was narrowed from such a range.
        """
        ranges, mixed = {}, [part.name for mixture in self._mixtures for part in mixture.parts]
        for name, setting in self.settings.items():
            if isinstance(setting, Range):
                log, low, high = self._given[0][name].get("log"), float(setting.low), float(setting.high)
            elif not setting.are_categories:
                log, low, high = (
                    spans_decades(np.array(setting.values)) or None,
                    min(setting.values),
                    max(setting.values),
                )
            else:
                continue
            ranges[name] = Declared(log if low > 0 and name not in mixed else bool(log), float(low), float(high))
        return ranges

    def _generator(self, n: int, seed: int) -> np.random.Generator:
        if min(whole_number("n", n, 1), self.size) * len(self.settings) > MAX_CELLS:
            raise ValueError(
                f"{n:,} candidates with {len(self.settings)} settings exceed the limit of {MAX_CELLS:,} cells"
            )
        return np.random.default_rng(whole_number("seed", seed, 0))

    def _grid_rows(self, places: np.ndarray) -> pd.DataFrame:
        """The candidates at these places in the whole grid, in which the last factor varies fastest."""
        parts = []
        for factor in reversed(self._factors):
            places, ranks = np.divmod(places, int(factor.size))
            parts.append(factor.ranked(ranks.tolist()))
        return self._frame(parts)

    def _frame(self, parts: Sequence[Columns]) -> pd.DataFrame:
        columns = {name: values for part in parts for name, values in part.items()}
        return pd.DataFrame(columns)[self.names].drop_duplicates(ignore_index=True)


def _setting(name: str, given: Any) -> Levels | Range:
    key = f"settings.{name}"
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"settings has the name {name!r}, but a name must be text")
    if isinstance(given, list | tuple):
        return _levels(key, name, given)
    if not isinstance(given, Mapping):
        raise ValueError(f"{key} must be a range, {{ from = 0, to = 1 }}, or a list of levels, [{given!r}]")
    _check_keys(key, given, required=["from", "to"], optional=["step", "log"])
    low, high, log = _number(f"{key}.from", given["from"]), _number(f"{key}.to", given["to"]), given.get("log", False)
    step = _number(f"{key}.step", given["step"]) if "step" in given else None
    if low >= high:
        raise ValueError(f"{key}.from ({low}) must be below {key}.to ({high}); for one fixed value write [{low}]")
    if not isinstance(log, bool):
        raise ValueError(f"{key}.log must be true or false, not {log!r}")
    if log and low <= 0:
        raise ValueError(f"{key}.from must be positive, since log = true, but is {low}")
    if log and step is not None:
        raise ValueError(f"{key} has both log and step: list the values instead, as in [0.1, 1, 10]")
    if step is not None and not 0 < step <= high - low:
        raise ValueError(f"{key}.step must be positive and at most {high - low}, the length of the range, not {step}")
    return Range(name, low, high, step, log)


def _levels(key: str, name: str, given: Sequence[Any]) -> Levels:
    """The checked levels. Beside text, numbers and flags become text, and so do numbers and flags together."""
    for level in given:
        if not isinstance(level, str | bool):
            _number(f"each level of {key} that is no text", level)
    flags = {isinstance(level, bool) for level in given}
    words = any(isinstance(level, str) for level in given) or len(flags) > 1
    levels = [str(level).strip() for level in given] if words else list(given)
    if not levels or "" in levels:
        raise ValueError(f"{key} must list at least one level, and no empty one")
    if words and len(levels) > MAX_CATEGORIES:
        raise ValueError(f"{key} has more than {MAX_CATEGORIES} levels")
    if twice := _repeated(levels):
        raise ValueError(f"{key} has the level {twice[0]!r} twice")
    return Levels(name, levels)


def _mixture(key: str, given: Any, settings: Mapping[str, Levels | Range]) -> Mixture:
    _check_keys(key, given, required=["of", "total"])
    names, total, parts = given["of"], _number(f"{key}.total", given["total"]), []
    if not isinstance(names, list | tuple) or len(names) < 2 or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{key}.of must list the names of at least two settings, not {names!r}")
    for name in names:
        if name not in settings:
            raise ValueError(f"{key}.of names {name!r}, which is no setting{_suggestion(name, settings)}")
        if not isinstance(part := settings[name], Range) or part.log:
            raise ValueError(f"{key}.of names {name!r}, but a part of a mixture must be a range without log")
        parts.append(part)
    least, most = sum(part.low for part in parts), sum(part.high for part in parts)
    if not least <= total <= most:
        raise ValueError(f"{key}.total is {total}, but its parts add up to between {least} and {most}")
    mixture = Mixture(parts, total)
    try:
        possible = mixture.size > 0
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    if not possible:
        raise ValueError(f"{key}.total is {total}, which the steps of {', '.join(names)} cannot add up to")
    return mixture


def _number(key: str, value: Any) -> Decimal:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not -_LARGEST <= cast(float, value) <= _LARGEST
    ):
        hint = ", without quotation marks or a unit" if isinstance(value, str) else ""
        raise ValueError(f"{key} must be a finite number{hint}, not {value!r}")
    return Decimal(f"{float(value):.15g}")


def _check_keys(where: str, table: Any, required: Sequence[str], optional: Sequence[str] = ()) -> None:
    known = [*required, *optional]
    if not isinstance(table, Mapping):
        raise ValueError(f"{where} must be a table with the keys {' and '.join(required)}")
    for key in table:
        if key not in known:
            raise ValueError(
                f"{where} has the unknown key {key!r}{_suggestion(key, known)}. It takes {', '.join(known)}"
            )
    if absent := [key for key in required if key not in table]:
        raise ValueError(f"{where} lacks the key {absent[0]!r}")


def _suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(word).casefold(), known, 1)
    return f" (the nearest is {close[0]!r})" if close else ""


def _repeated(values: Sequence[Any]) -> list[Any]:
    series = pd.Series(values, dtype=object)
    return series[series.duplicated()].tolist()


def _cited_line(text: str, message: str) -> str:
    """The line that a message of tomllib points to, since that shows the key, and a remedy for common slips."""
    number = message.rpartition("at line ")[2].partition(",")[0]
    line = text.split("\n")[int(number) - 1 if number.isdecimal() else -1].strip()
    cited = line and f", in {line[:120]!r}"
    if re.search("[“”„‘’‚«»]", line):
        return f'{cited}. Replace the curly quotation marks by straight ones, as in "water"'
    return f"{cited}. It seems to have a decimal comma. {_POINTS}" if re.search(r"\d,\d", line) else cited
