"""Finished units on disk: one ``.npz`` each, named by a hash of values and written atomically."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tfal._files import DAMAGE, atomic
from tfal.reproduce.units import Result, Unit

FORMAT, VERSION = "tfal-unit", 1


@dataclass(frozen=True)
class Store:
    folder: Path

    def get(self, unit: Unit) -> Result | None:
        """The unit's result, or None if its file is missing or damaged."""
        path = self.folder / f"{unit.key}.npz"
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").tobytes())
        except (FileNotFoundError, *DAMAGE):
            return None
        if header["version"] > VERSION:
            raise ValueError(f"{path} was written by a newer tfal: upgrade, or choose another folder with --out")
        return Result(header["rows"], arrays, header["seconds"], header["environment"])

    def put(self, unit: Unit, result: Result) -> None:
        header = {"format": FORMAT, "version": VERSION, **unit.identity, **vars(result)}
        del header["arrays"]
        members: dict[str, Any] = {
            "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
            **result.arrays,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic(self.folder / f"{unit.key}.npz") as draft:
            np.savez_compressed(draft, **members)
