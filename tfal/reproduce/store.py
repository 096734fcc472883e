"""Finished units on disk: one checksummed ``.npz`` each, named by a hash of values and written atomically."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfal._internal import archive
from tfal.reproduce.units import Result, Unit

FORMAT, VERSION = "tfal-unit", 2


@dataclass(frozen=True)
class Store:
    """A folder of units.

    Attributes:
        source: what ``environment.source`` must have said where a unit was computed. None accepts any.
        scratch: a folder that lasts for one run. It takes the units of a user's own sampler, since an edit to
            anything that the sampler imports or reads would outdate them unnoticed.
    """

    folder: Path
    source: Mapping[str, str | None] | None = None
    scratch: Path | None = None

    def get(self, unit: Unit) -> Result | None:
        """The unit's result, or None if its file is missing or damaged. Damage gives a warning."""
        path = self._path(unit)
        try:
            header, arrays = archive.read(path)
        except FileNotFoundError:
            return None
        except archive.DamagedArchive as error:
            warnings.warn(f"{error}. The unit counts as not yet computed", stacklevel=1)
            return None
        if header["version"] > VERSION:
            raise ValueError(f"{path} was written by a newer tfal: upgrade, or choose another folder with --out")
        result = Result(header["rows"], arrays, header["seconds"], header["environment"])
        if difference := self._difference(result):
            raise ValueError(
                f"{self.folder} holds units that other source code computed ({difference}). Choose a new folder "
                "with --out to compute them again, or accept them with --reuse (in Python, out= and reuse=True)"
            )
        return result

    def put(self, unit: Unit, result: Result) -> None:
        if difference := self._difference(result):
            raise ValueError(
                f"a worker runs other source code than this command ({difference}). Start the workers from the "
                "same install, or accept their results with --reuse (in Python, reuse=True)"
            )
        header = {"format": FORMAT, "version": VERSION, **unit.identity, **vars(result)}
        del header["arrays"]
        self.folder.mkdir(parents=True, exist_ok=True)
        archive.write(self._path(unit), header, result.arrays, compress=True)

    def _path(self, unit: Unit) -> Path:
        return (self.scratch if self.scratch and unit.is_own else self.folder) / f"{unit.key}.npz"

    def _difference(self, result: Result) -> str:
        """How the result's source differs from the one that is asked for, in words."""
        theirs, ours = result.environment.get("source"), self.source
        if ours is None or theirs == ours:
            return ""
        if theirs is None:
            return "an earlier tfal, which did not record its source"
        return "it differs in " + ", ".join(part for part in {**ours, **theirs} if ours.get(part) != theirs.get(part))
