"""A pool as JSON values and plain arrays, and back, without pickle.

None, flags, numbers, text and lists are their own JSON. Any other value becomes ``{KIND: PARTS}``, where the parts are
packed in turn, and ``_BUILDERS[KIND](*PARTS)`` is the value again. An array becomes ``{"member": NAME}``.
"""

import contextlib
import datetime
import decimal
import fractions
import pathlib
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_AS_TEXT = {
    decimal.Decimal: "decimal",
    fractions.Fraction: "fraction",
    uuid.UUID: "uuid",
    complex: "complex",
    type(pathlib.Path()): "path",
    datetime.date: "date",
}
_COLLECTIONS = (tuple, set, frozenset)


class Unpackable(ValueError):
    """A value that would not come back as it is."""


def packed(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """The JSON form of ``value``. Its arrays are added to ``arrays``."""
    if value is None or type(value) in (bool, int, float, str, np.float64, np.str_):
        return value
    if type(value) is list:
        return [packed(part, arrays) for part in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject and not np.ma.isMaskedArray(value):
        name = f"pool/{len(arrays)}"
        arrays[name] = value
        return {"member": name}
    kind, *parts = _container_parts(value) or _column_parts(value) or _cell_parts(value)
    return {kind: packed(parts, arrays)}


def unpacked(form: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    """The inverse of ``packed``."""
    if isinstance(form, list):
        return [unpacked(part, arrays) for part in form]
    if not isinstance(form, dict):
        return form
    [(kind, parts)] = form.items()
    return arrays[parts] if kind == "member" else _BUILDERS[kind](*unpacked(parts, arrays))


def _container_parts(value: Any) -> tuple[Any, ...] | None:
    match value:
        case pd.DataFrame():
            return "frame", value.index, value.columns, [_values(column) for _, column in value.items()]
        case pd.Series():
            return "series", value.index, value.name, _values(value)
        case pd.RangeIndex():
            return "range", value.start, value.stop, value.step, value.name
        case pd.MultiIndex():
            return "levels", list(value.levels), list(value.codes), list(value.names)
        case pd.DatetimeIndex() | pd.TimedeltaIndex():
            return "index", _values(value), value.name, value.freqstr
        case pd.Index():
            return "index", _values(value), value.name, None
        case np.ma.MaskedArray():
            return "masked", value.data, np.ma.getmaskarray(value)
        case np.ndarray() if value.dtype.kind in "OT":
            return "objects", value.ravel().tolist(), list(value.shape), value.dtype.kind
        case dict():
            return "dict", list(value), list(value.values())
    return (type(value).__name__, list(value)) if type(value) in _COLLECTIONS else None


def _values(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _column_parts(value: Any) -> tuple[Any, ...] | None:
    match value:
        case pd.Categorical():
            return "categorical", value.codes, value.categories, bool(value.ordered)
        case pd.arrays.DatetimeArray():
            return "zoned", value.tz_convert(None).to_numpy(), value.tz
        case pd.arrays.PeriodArray():
            return "periods", value.asi8, str(value.dtype)
        case pd.arrays.IntervalArray():
            return "intervals", value.left, value.right, value.closed
        case pd.arrays.SparseArray():
            return "sparse", value.to_dense(), value.fill_value
        case pd.api.extensions.ExtensionArray():
            name = "string[python]" if value.dtype == "string[python]" else str(value.dtype)
            try:
                pd.api.types.pandas_dtype(name)
            except (TypeError, NotImplementedError):
                raise Unpackable(f"a column of the type {name}") from None
            cells = value.astype(object)
            return "typed", [None if gap else cell for cell, gap in zip(cells, value.isna(), strict=True)], name
    return None


def _cell_parts(value: Any) -> tuple[Any, ...]:
    if value is pd.NA or value is pd.NaT:
        return ("na",) if value is pd.NA else ("nat",)
    if type(value) in _AS_TEXT:
        return _AS_TEXT[type(value)], str(value)
    match value:
        case bytes():
            return "bytes", value.hex()
        case np.generic() if value.dtype.kind != "V":
            return "scalar", value.dtype.str, value.tobytes().hex()
        case pd.Timestamp():
            return "timestamp", value.asm8, value.tz
        case pd.Timedelta():
            return "duration", value.asm8
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
        case datetime.datetime():
            return "datetime", value.isoformat(), value.fold, value.tzinfo
        case datetime.time() if value.tzinfo is None or value.utcoffset() is not None:
            return "time", value.isoformat(), value.fold
        case datetime.timedelta():
            return "timedelta", value.days, value.seconds, value.microseconds
        case datetime.tzinfo() if type(value).__module__.startswith(("zoneinfo", "pytz")) and _is_zone(str(value)):
            return "zone", str(value)
        case datetime.tzinfo() if (offset := value.utcoffset(None)) is not None:
            return "offset", offset
    raise Unpackable(f"a value of the type {type(value).__name__}")


def _zone(name: str) -> Any:
    return pd.DatetimeTZDtype(tz=name).tz


def _is_zone(name: str) -> bool:
    try:
        return bool(_zone(name))
    except (KeyError, ValueError):
        return False


def _frame(index: pd.Index, names: pd.Index, columns: list[Any]) -> pd.DataFrame:
    series = {place: pd.Series(values, dtype=values.dtype) for place, values in enumerate(columns)}
    return pd.DataFrame(series, index=range(len(index))).set_axis(index, axis=0).set_axis(names, axis=1)


def _index(values: Any, name: Any, frequency: str | None) -> pd.Index:
    index = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    if frequency:
        with contextlib.suppress(ValueError):  # The name of a frequency leaves out its calendar of holidays.
            index.freq = frequency
    return index


def _datetime(text: str, fold: int, zone: datetime.tzinfo | None) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(text).replace(fold=fold)
    return moment if zone is None else moment.astimezone(zone)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "frame": _frame,
    "series": lambda index, name, values: pd.Series(values, index, values.dtype, name),
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": _index,
    "masked": np.ma.MaskedArray,
    "objects": lambda cells, shape, kind: np.fromiter(cells, object).astype(kind).reshape(shape),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    **{kind.__name__: kind for kind in _COLLECTIONS},
    "categorical": pd.Categorical.from_codes,
    "zoned": lambda utc, zone: pd.DatetimeIndex(utc).tz_localize("UTC").tz_convert(zone).array,
    "periods": lambda ordinals, dtype: pd.arrays.PeriodArray(ordinals, dtype=pd.api.types.pandas_dtype(dtype)),
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "sparse": lambda values, fill: pd.arrays.SparseArray(values, dtype=pd.SparseDtype(values.dtype, fill)),
    "typed": lambda cells, dtype: _values(pd.Series(cells, dtype=dtype)),
    "na": lambda: pd.NA,
    "nat": lambda: pd.NaT,
    **{name: kind for kind, name in _AS_TEXT.items() if name != "date"},
    "date": datetime.date.fromisoformat,
    "bytes": bytes.fromhex,
    "scalar": lambda dtype, data: np.frombuffer(bytes.fromhex(data), dtype)[0],
    "timestamp": lambda utc, zone: pd.Timestamp(utc).tz_localize("UTC").tz_convert(zone),
    "duration": pd.Timedelta,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "interval": pd.Interval,
    "datetime": _datetime,
    "time": lambda text, fold: datetime.time.fromisoformat(text).replace(fold=fold),
    "timedelta": datetime.timedelta,
    "zone": _zone,
    "offset": datetime.timezone,
}
