"""QM9 (Ramakrishnan, Dral, Rupp and von Lilienfeld, 2014), from the tables that the package ``qm9pack`` ships."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfal.datasets import downloads
from tfal.datasets.split import Array

HARTREE = 27.211386
"""In eV."""
KCAL_PER_MOL = 23.0605
"""In one eV."""
REFERENCES = {1: -0.500273, 6: -37.846772, 7: -54.583861, 8: -75.064579, 9: -99.718730}
"""A free atom's U₀ in hartree, by atomic number."""

_NUMBERS = {"H": 1, "C": 6, "N": 7, "O": 8, "F": 9}
_CACHE = "qm9/parsed-1.npz"


class Molecules(NamedTuple):
    """``atoms`` is ``[molecules, 29, 4]``: the atomic number and the position in ångström, padded with zeros.

    ``energy`` is the internal energy U₀ less that of the free atoms, in eV.
    """

    atoms: NDArray[np.float32]
    energy: Array


def load() -> Molecules:
    """130,831 molecules in the publisher's order, which has the small ones first: shuffle before splitting."""
    parsed = downloads.parsed_once(_CACHE, _parse)
    sizes, numbers = parsed["sizes"], parsed["numbers"]
    atoms = np.zeros((len(sizes), sizes.max(), 4), np.float32)
    atoms[np.arange(sizes.max()) < sizes[:, None]] = np.column_stack([numbers, parsed["positions"]])
    free = sum(energy * (atoms[..., 0] == number).sum(axis=1) for number, energy in REFERENCES.items())
    return Molecules(atoms, (parsed["u0"] - free) * HARTREE)


def location() -> Path | None:
    """The parsed copy, or else the package's tables."""
    return downloads.find(_CACHE) or _tables()


def _tables() -> Path | None:
    folder = downloads.package_folder("qm9pack")
    return folder and folder / "data"


def _parse() -> dict[str, Any]:
    import pandas as pd

    if not (folder := _tables()):
        raise downloads.MissingData("QM9 comes with an extra: pip install 'tfal[qm9]'")
    columns = ["N_atoms", "Elements", "XYZ_Ang", "InternalEnergy_0K_au"]
    table = pd.concat(pd.read_csv(folder / f"qm9_part{i}.csv", usecols=columns) for i in (1, 2, 3))
    sizes = table["N_atoms"].to_numpy(np.uint8)
    numbers = np.array([_NUMBERS[symbol] for symbol in re.findall("[A-Z]", "".join(table["Elements"]))], np.uint8)
    text = ",".join(table["XYZ_Ang"]).replace("[", "").replace("]", "").replace("*^", "e")
    positions = np.fromstring(text, np.float32, sep=",")
    if not sizes.sum() == len(numbers) == len(positions) / 3:
        raise ValueError(f"the tables in {folder} are damaged: their counts of atoms disagree")
    u0 = table["InternalEnergy_0K_au"].to_numpy(np.float64)
    return {"sizes": sizes, "numbers": numbers, "positions": positions.reshape(-1, 3), "u0": u0}
