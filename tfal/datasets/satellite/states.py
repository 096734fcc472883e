"""Initial states: sequences that fill their box, and the solved validation set."""

import numpy as np

from tfal._internal.checks import whole_number
from tfal._internal.files import bundled
from tfal.datasets.split import Array

LIMITS = np.repeat([np.pi / 3, np.pi / 4], 3)
NAMES = ("phi", "theta", "psi", "omega1", "omega2", "omega3")
SEQUENCES = ("uniform", "lattice", "sobol")
VALIDATION_FILE = "satellite_validation.csv.gz"

# The first components of the generating vector of Cools, Kuo and Nuyens (2006), for up to 2²⁰ points.
_LATTICE = np.array([1, 182667, 469891, 498753, 110745, 446247])
_LATTICE_BITS = 20


def sample(n: int, *, sequence: str = "uniform", seed: int = 0) -> Array:
    """The first ``n`` states ``[n, 6]`` of a sequence, with |angle| ≤ π/3 and |ω| ≤ π/4.

    Args:
        sequence: ``"uniform"``, or ``"lattice"`` or ``"sobol"``, to which the seed adds a random shift modulo 1.
    """
    n, rng = whole_number("n", n, 1), np.random.default_rng(whole_number("seed", seed, 0))
    if sequence not in SEQUENCES:
        raise ValueError(f"sequence must be one of {', '.join(SEQUENCES)}, not {sequence!r}")
    if sequence == "uniform":
        return LIMITS * (2 * rng.random((n, 6)) - 1)
    from scipy.stats import qmc

    if n > 2**_LATTICE_BITS:
        raise ValueError(f"a {sequence} sequence has at most {2**_LATTICE_BITS} states, not {n}")
    if sequence == "sobol":
        unit = qmc.Sobol(6, scramble=False).random_base2((n - 1).bit_length())[:n]
    else:
        unit = qmc.Halton(1, scramble=False).random(n) * _LATTICE
    return LIMITS * (2 * ((unit + rng.random(6)) % 1) - 1)


def validation() -> tuple[Array, Array, Array]:
    """5,000 uniform states, with their values and gradients."""
    table = np.loadtxt(bundled("data") / VALIDATION_FILE, delimiter=",", skiprows=1)
    return table[:, :6], table[:, 6], table[:, 7:]
