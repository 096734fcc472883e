"""Each element's reference energy, fitted to labels that are total energies.

A total is nearly all the sum of its atoms' own energies, which differ between elements by a thousand times what the
bonds add. A network cannot learn both scales at once, so least squares takes the large one.
"""

import numpy as np
from numpy.typing import NDArray

from tfal.models.scaling import Array
from tfal.models.schnet.molecules import ELEMENTS

_FREE_ATOM = np.arange(ELEMENTS) ** 2.4
"""A free atom's energy is roughly in proportion to this power of its atomic number."""
_GAIN = 30
_SPARE_LABELS = 10


def are_totals(counts: NDArray[np.intp], labels: Array) -> bool:
    """Whether an energy for each element fits 30 times better than one for all atoms.

    ``counts`` is ``[molecules, ELEMENTS]``. With few labels any energies would fit, so they must then follow the free
    atoms' law.
    """
    if len(labels) < 3:
        return False
    enough = len(labels) >= np.linalg.matrix_rank(counts) + _SPARE_LABELS
    by_element = _error(counts if enough else (counts @ _FREE_ATOM)[:, None], labels)
    rounding = 1e-12 * np.abs(labels).max()
    return bool(_error(counts.sum(axis=1, keepdims=True), labels) > _GAIN * by_element + rounding)


def fitted(counts: NDArray[np.intp], labels: Array, earlier: Array | None) -> Array:
    """The least-squares energies ``[ELEMENTS]`` that are nearest to the ``earlier`` ones, or to the free atoms' law."""
    if earlier is None:
        earlier = _FREE_ATOM * np.linalg.lstsq((counts @ _FREE_ATOM)[:, None], labels)[0]
    return earlier + np.linalg.lstsq(counts, labels - counts @ earlier)[0]


def _error(columns: NDArray[np.number], labels: Array) -> float:
    return float(np.sqrt(np.mean((labels - columns @ np.linalg.lstsq(columns, labels)[0]) ** 2)))
