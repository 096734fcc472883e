"""The file format of a saved learner: a NumPy ``.npz`` archive with a JSON header, and no pickle.

docs/formats.md describes the members. A change to them needs a new ``VERSION`` and a migration in ``read``.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tfal
from tfal._internal import archive
from tfal._internal.rows import is_frame, is_series, row_count
from tfal.models.protocol import Stateful

FORMAT, VERSION = "tfal-learner", 2

Arrays = dict[str, NDArray[Any]]
_EARLIER_DEFAULTS = {"Blend": "DropoutNet", "BlendClassifier": "DropoutClassifier"}
_NETWORK_OPTIONS = ("epochs", "batch_size", "total_labels", "callback", "callback_every")


def write(path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Arrays, model: Any, pool: Any) -> None:
    name = type(model).__name__
    built_in = type(model) is _built_in(name)
    state = model.get_state() if isinstance(model, Stateful) else {}
    layout, pool_arrays = _pool_as_arrays(pool)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "tfal": tfal.__version__,
        "model": {"name": name, "config": model.get_config() if built_in else None},
        "pool": layout,
        **header,
    }
    members = arrays | pool_arrays | {f"model/{key}": np.asarray(value) for key, value in state.items()}
    archive.write(path, json.loads(json.dumps(header, default=_plain)), members)


def _built_in(name: str) -> type | None:
    """The class of that name in ``tfal.models``, if it can be built again from its ``get_config``."""
    found = getattr(tfal.models, name) if name in tfal.models.__all__ else None
    return found if hasattr(found, "get_config") else None


def if_plain(options: Mapping[str, Any]) -> Any:
    """``options`` if JSON gives them back as they are, and otherwise None."""
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    try:
        return plain if json.loads(json.dumps(plain)) == plain else None
    except TypeError:
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise ValueError(f"cannot save {value!r}: options must be numbers, text, or lists of them")


def _pool_as_arrays(pool: Any) -> tuple[dict[str, Any], Arrays]:
    """The pool's entry in the header, and its arrays. The kind "own" is a pool that the user must pass back."""
    from tfal._internal import packing

    plain = isinstance(pool, np.ndarray) or is_frame(pool) or is_series(pool)
    arrays: Arrays = {}
    if plain or isinstance(pool, list | tuple):
        try:
            return {"kind": "packed", "form": packing.packed(pool, arrays)}, arrays
        except packing.Unpackable as error:
            if plain:
                raise ValueError(
                    f"cannot save the pool, which holds {error}. Turn that into text or numbers, or save with "
                    "pool=False and pass the pool back to load as x_pool="
                ) from None
    return {"kind": "own"}, {}


@dataclass(frozen=True)
class Saved:
    """The contents of a saved learner's file."""

    header: dict[str, Any]
    arrays: Arrays

    def new_model(self) -> Any:
        name, config = self.header["model"]["name"], self.header["model"]["config"]
        if config is None or not (built_in := _built_in(name)):
            raise ValueError("this learner was saved with your own model: pass it back as model=")
        return built_in(**config)

    def has_earlier_default(self, model: Any) -> bool:
        """Whether ``model`` is a default model, and the saved state is that of release 0.1's default for its task."""
        name = type(model).__name__
        if name not in _EARLIER_DEFAULTS or "model/fits" not in self.arrays:
            return False
        return self.header["model"]["name"] in (name, _EARLIER_DEFAULTS[name])

    def fit_options(self, model: Any) -> dict[str, Any]:
        """The saved options, less those that version 1's default models handed on to their network."""
        options = self.header["fit_options"]
        if self.header["version"] == 1 and type(model).__name__ in _EARLIER_DEFAULTS:
            return {name: value for name, value in options.items() if name not in _NETWORK_OPTIONS}
        return options

    def restore(self, model: Any) -> bool:
        """Give ``model`` the saved state; False where there is none, or the model cannot take it."""
        state = {key.removeprefix("model/"): array for key, array in self.arrays.items() if key.startswith("model/")}
        if not state or not isinstance(model, Stateful):
            return False
        if self.header["model"]["name"] != type(model).__name__:
            raise ValueError(f"this learner was saved with a {self.header['model']['name']} as its model")
        model.set_state(state)
        return True

    def pool(self, given: Any) -> Any:
        size, layout = len(self.arrays["pending"]), self.header["pool"]
        if given is not None:
            if row_count(given) != size:
                raise ValueError(f"x_pool has {row_count(given)} rows, but the saved learner's pool has {size}")
            return given
        if layout["kind"] == "own":
            raise ValueError("this learner was saved without its pool: pass it back as x_pool=")
        if layout["kind"] == "packed":
            from tfal._internal import packing

            return packing.unpacked(layout["form"], self.arrays)
        return self._pool_of_version_1(layout)

    def _pool_of_version_1(self, layout: dict[str, Any]) -> Any:
        if layout["kind"] == "array":
            return self.arrays["pool"]
        if layout["kind"] == "list":
            return layout["rows"]
        import pandas as pd

        columns = []
        for i, column in enumerate(layout["columns"]):
            categorical = "categories" in column
            dtype = pd.CategoricalDtype(column["categories"], column["ordered"]) if categorical else column["dtype"]
            cells = column["cells"] if "cells" in column else self.arrays[f"pool/{i}"]
            name = tuple(column["name"]) if isinstance(column["name"], list) else column["name"]
            columns.append(pd.Series(cells, dtype=dtype, name=name))
        levels = layout["levels"]
        index = pd.MultiIndex.from_arrays(columns[:levels]) if levels > 1 else pd.Index(columns[0])
        return pd.concat(columns[levels:], axis=1).set_axis(index, axis=0)


def read(path: str | os.PathLike[str]) -> Saved:
    header, arrays = archive.read(path)
    kind, version = header.get("format"), header.get("version")
    if kind != FORMAT or not isinstance(version, int):
        raise ValueError(f"{path} is not a saved learner: its format is {kind!r}, version {version!r}")
    if version > VERSION:
        raise ValueError(f"{path} has format version {version}, and this tfal reads up to {VERSION}: upgrade it")
    return Saved({"columns": None} | header, arrays)
