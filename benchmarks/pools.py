"""Large pools to time the samplers on, and the unit that their times are given in."""

import harness
import numpy as np

import tfal

KINDS = ("normal", "network")
DRAWS, LABELS = 100, 1000


def housing(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Housing's rows, repeated up to ``size``, and the labels of the first. The others get a jitter of 5%."""
    x, y, *_ = tfal.datasets.housing.load()
    rows = np.resize(x, (size, x.shape[1]))
    rows[LABELS:] *= np.random.default_rng(0).normal(1, 0.05, rows[LABELS:].shape)
    return rows, y[:LABELS]


def draws(kind: str, points: int) -> tuple[np.ndarray, np.ndarray]:
    """At a pool and at the labelled points: independent normal numbers, or the draws of a BNN trained on Housing."""
    if kind == "normal":
        generator = np.random.default_rng(0)
        return generator.normal(size=(DRAWS, points)), generator.normal(size=(DRAWS, LABELS))
    x, y = housing(LABELS + points)
    model = tfal.models.BNN().fit(x[:LABELS], y)
    pool, labelled = (
        np.asarray(model.draws(rows, DRAWS), np.float64) / model.target_scale for rows in (x[LABELS:], x[:LABELS])
    )
    return pool, labelled


def unit(pool: np.ndarray) -> harness.Timing:
    """One NumPy product of the pool's draws with an S x S matrix."""
    square = pool[:, :DRAWS].copy()
    return harness.measure(lambda: (square @ pool).shape, repeats=2)
