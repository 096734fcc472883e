"""Molecules as edge lists. A molecule comes as rows of (atomic number, x, y, z), padded with rows of zeros."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfal._internal.checks import finite_array

ELEMENTS = 100
_CHUNK_PAIRS = 2**20
_ATOM_STEP, _PAIR_STEP = 32, 256

Integers = NDArray[np.int32]


class Batch(NamedTuple):
    """The atoms of some molecules, and each pair within the cutoff, once. The pairs ascend by ``first``."""

    element: Integers
    molecule: Integers
    first: Integers
    second: Integers
    distance: NDArray[np.float32]

    def padded(self) -> "Batch":
        """With one more molecule, which rounds up the numbers of atoms and pairs. Its distances are negative."""
        atoms, pairs = len(self.element), len(self.first)
        more_atoms, more_pairs = _ATOM_STEP - atoms % _ATOM_STEP, -pairs % _PAIR_STEP
        return Batch(
            np.pad(self.element, (0, more_atoms)),
            np.pad(self.molecule, (0, more_atoms), constant_values=self.molecule[-1] + 1),
            np.pad(self.first, (0, more_pairs), constant_values=atoms),
            np.pad(self.second, (0, more_pairs), constant_values=atoms),
            np.pad(self.distance, (0, more_pairs), constant_values=-1),
        )


def checked(x: Any, name: str = "x") -> NDArray[np.float64]:
    atoms = finite_array(name, x)
    if atoms.ndim != 3 or atoms.shape[2] != 4 or not atoms.size:
        raise ValueError(
            f"{name} must have shape [molecules, atoms, 4], with the atomic number (0 for padding) and the position "
            f"in ångström, not {list(atoms.shape)}"
        )
    if (odd := np.argwhere(~np.isin(atoms[..., 0], np.arange(ELEMENTS)))).size:
        raise ValueError(f"molecule {odd[0, 0]} of {name} has the atomic number {atoms[*odd[0], 0]:g}")
    if (empty := np.flatnonzero(~atoms[..., 0].any(axis=1))).size:
        raise ValueError(f"molecule {empty[0]} of {name} has no atoms")
    return atoms


class Graphs:
    """The edge lists of many molecules, made once, from which batches are cut."""

    def __init__(self, x: Any, cutoff: float) -> None:
        atoms = checked(x)
        real = atoms[..., 0] > 0
        self.sizes = real.sum(axis=1)
        self._elements = atoms[..., 0][real].astype(np.int32)
        place = (real.cumsum(axis=1) - 1).astype(np.int32)
        i, j = np.triu_indices(atoms.shape[1], 1)
        parts, step = [], max(1, _CHUNK_PAIRS // max(len(i), 1))
        for start in range(0, len(atoms), step):
            molecule, pair = np.nonzero(real[start : start + step, i] & real[start : start + step, j])
            first, second = (molecule + start, i[pair]), (molecule + start, j[pair])
            distance = np.linalg.norm((atoms[first] - atoms[second])[:, 1:], axis=1)
            parts.append([part[distance < cutoff] for part in (first[0], place[first], place[second], distance)])
        molecule, self._first, self._second, distance = map(np.concatenate, zip(*parts, strict=True))
        self._distances, self._pairs = distance.astype(np.float32), np.bincount(molecule, minlength=len(atoms))
        self._atom_starts, self._pair_starts = (np.cumsum(counts) - counts for counts in (self.sizes, self._pairs))

    def __len__(self) -> int:
        return len(self.sizes)

    @functools.cached_property
    def counts(self) -> NDArray[np.intp]:
        """``[molecules, ELEMENTS]``: the number of atoms with each atomic number."""
        cells = np.repeat(np.arange(len(self)), self.sizes) * ELEMENTS + self._elements
        return np.bincount(cells, minlength=len(self) * ELEMENTS).reshape(-1, ELEMENTS)

    def batch(self, rows: NDArray[np.intp]) -> Batch:
        sizes, counts = self.sizes[rows], self._pairs[rows]
        atoms, pairs = _ranges(self._atom_starts[rows], sizes), _ranges(self._pair_starts[rows], counts)
        shift = np.repeat(np.cumsum(sizes) - sizes, counts).astype(np.int32)
        molecule = np.repeat(np.arange(len(rows), dtype=np.int32), sizes)
        first, second = self._first[pairs] + shift, self._second[pairs] + shift
        return Batch(self._elements[atoms], molecule, first, second, self._distances[pairs])


def _ranges(starts: NDArray[np.intp], counts: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)
