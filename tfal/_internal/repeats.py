"""Which rows of a table hold the same settings, seen through the noise of floating point."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

_DIGITS = 12
_FLOAT32_DIGITS = 7
_EXACT_POWER = 22  # The greatest power of ten that float64 holds exactly.
_CANCELLED = 1e-14


def denoised(values: ArrayLike) -> NDArray[np.float64]:
    """One column's numbers as they were meant: 0.1 + 0.2 and float32(0.3) both become 0.3.

    A number is rounded to 12 significant digits, or to as few as 6 if it is such a decimal's float32. Whole numbers
    stay exact. What a subtraction leaves of zero, such as 0.1 + 0.2 - 0.3 beside 0.3, becomes zero.
    """
    numbers = np.array(values, np.float64, ndmin=1)
    inexact = np.isfinite(numbers) & ((numbers != np.round(numbers)) | (np.abs(numbers) > 2**53))
    noisy = numbers[inexact]
    meant = _rounded(noisy, _DIGITS)
    with np.errstate(over="ignore"):
        # A number that is short as it stands, such as 1000000.125, has not been through float32 by accident.
        few_bits = (noisy.astype(np.float32) == noisy) & (meant != noisy)
        for digits in (_FLOAT32_DIGITS, _FLOAT32_DIGITS - 1):
            short = _rounded(noisy[few_bits], digits)
            meant[few_bits] = np.where(short.astype(np.float32) == noisy[few_bits], short, meant[few_bits])
    # A difference keeps the absolute error of its terms, so the column's largest number says how much is noise.
    error = _CANCELLED * np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
    short = _rounded(noisy, _FLOAT32_DIGITS)
    meant = np.where(np.abs(short - noisy) <= np.minimum(error, 1e-10 * np.abs(noisy)), short, meant)
    meant[few_bits & (np.abs(noisy) < error) & _is_residue(noisy)] = 0
    numbers[inexact] = meant
    return numbers.reshape(np.shape(values)) + 0.0  # Adding zero turns -0.0 into 0.0.


def groups(frame: "pd.DataFrame") -> NDArray[np.intp]:
    """A number for each row, which equal rows share, counted from 0 in order of appearance. Gaps equal each other."""
    import pandas as pd

    numbers = np.zeros(len(frame), np.intp)
    for _, column in frame.items():
        if numbers.max(initial=-1) + 1 == len(frame):  # All rows differ already.
            break
        codes = _codes(column) + 1
        numbers = pd.factorize(numbers * (codes.max() + 1) + codes)[0]
    return numbers


def tiers(frame: "pd.DataFrame", candidates: NDArray[np.intp], known: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """The candidates' positions in sets without equal rows, in the order in which to use them up. Some may be empty.

    The first set has the first copy of each setting that no ``known`` row has, and the second that of each other
    setting. The second copies follow in the same way, and so on.
    """
    import pandas as pd

    of_known, settings = np.split(groups(frame.iloc[np.r_[known, candidates]]), [len(known)])
    earlier_copies = pd.Series(settings).groupby(settings).cumcount().to_numpy()
    tier = 2 * earlier_copies + np.isin(settings, of_known)
    return np.split(candidates[np.argsort(tier, kind="stable")], np.cumsum(np.bincount(tier))[:-1])


def _rounded(numbers: NDArray[np.float64], digits: int) -> NDArray[np.float64]:
    """The nearest decimals with so many significant digits. No number may be zero."""
    places = digits - 1 - np.floor(np.log10(np.abs(numbers)))
    usual = (places >= 0) & (places <= _EXACT_POWER)
    scale = 10.0 ** np.where(usual, places, 0)
    rounded = np.round(numbers * scale) / scale
    rounded[~usual] = [float(f"{number:.{digits}g}") for number in numbers[~usual]]
    return rounded


def _is_residue(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether only the first ten bits are in use, as when two all but equal numbers are subtracted."""
    return np.frexp(numbers)[0] * 2**10 % 1 == 0


def _codes(column: "pd.Series") -> NDArray[np.intp]:
    """A number for each cell, which equal cells share, and -1 for a gap."""
    import pandas as pd

    try:
        codes, cells = pd.factorize(column)
    except TypeError:
        codes, cells = pd.factorize(column.map(_hashable, na_action="ignore"))
    distinct = np.array(cells, float if column.dtype.kind == "f" else object)
    if distinct.dtype == object:
        floats = np.array([isinstance(cell, float | np.floating) for cell in distinct], bool)
        distinct[floats] = denoised(distinct[floats])
    else:
        distinct = denoised(distinct)
    return np.append(pd.factorize(distinct)[0], -1)[codes]


def _hashable(cell: Any) -> Hashable:
    """A stand-in that is equal for equal cells. An unhashable cell of an unknown kind equals only itself."""
    if isinstance(cell, np.ndarray):
        return cell.shape, denoised(cell).tobytes() if cell.dtype.kind in "biuf" else _hashable(cell.tolist())
    if isinstance(cell, list | tuple):
        return tuple(map(_hashable, cell))
    if isinstance(cell, dict):
        return frozenset((key, _hashable(value)) for key, value in cell.items())
    if isinstance(cell, set):
        return frozenset(cell)
    return cell if isinstance(cell, Hashable) else ("object", id(cell))
