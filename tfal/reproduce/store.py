"""Finished units on disk: one checksummed ``.npz`` each, named by a hash of values and written atomically."""

import warnings
from dataclasses import dataclass
from pathlib import Path

from tfal._internal import archive
from tfal.reproduce.units import Result, Unit

FORMAT, VERSION = "tfal-unit", 1


@dataclass(frozen=True)
class Store:
    folder: Path

    def get(self, unit: Unit) -> Result | None:
        """The unit's result, or None if its file is missing or damaged. Damage gives a warning."""
        path = self.folder / f"{unit.key}.npz"
        try:
            header, arrays = archive.read(path)
        except FileNotFoundError:
            return None
        except archive.DamagedArchive as error:
            warnings.warn(f"{error}. The unit counts as not yet computed", stacklevel=1)
            return None
        if header["version"] > VERSION:
            raise ValueError(f"{path} was written by a newer tfal: upgrade, or choose another folder with --out")
        return Result(header["rows"], arrays, header["seconds"], header["environment"])

    def put(self, unit: Unit, result: Result) -> None:
        header = {"format": FORMAT, "version": VERSION, **unit.identity, **vars(result)}
        del header["arrays"]
        self.folder.mkdir(parents=True, exist_ok=True)
        archive.write(self.folder / f"{unit.key}.npz", header, result.arrays, compress=True)
