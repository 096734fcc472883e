"""Section 6.3.3, figure 6.5: the fast update with and without λ."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from tfal.experiments.report import section_6_3_update as report
from tfal.experiments.section_6_3 import (
    Sampling,
    Setup,
    pearson,
    pool_and_labelled,
    posterior_variance,
    rows_of,
    sampling_of,
    trained_bnn,
)
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import ours, thesis
from tfal.reproduce.units import Result, Rows, Unit


@dataclass(frozen=True)
class Update(Setup):
    """Figure 6.5."""

    seeds: int = thesis(1)
    picks: int = thesis(1000, "picks requested")
    every: int = ours(5, "picks between two comparisons")


def update_drift(
    rows: Rows, seed: int, start: Result, *, gpa: Sampling, update_noise: float, updates: int, every: int
) -> Result:
    """Algorithm 4 with ``update_noise`` in line 13, against equation 5.10 computed afresh for its picks."""
    from tfal._internal.tensorflow import tf
    from tfal.samplers import dense

    pool, labelled = pool_and_labelled(gpa.model.build(seed, start), rows, gpa.n_draws, seed)
    covariance = dense.posterior_covariance(pool, labelled, gpa.noise_variance)
    free, table = np.ones(pool.shape[1], bool), []
    for done in range(updates + 1):
        updated = tf.linalg.diag_part(covariance).numpy()[free]
        if done % every == 0:
            direct = posterior_variance(pool[:, free], np.hstack([labelled, pool[:, ~free]]), gpa.noise_variance)
            gap = {"correlation": pearson(updated, direct), "absolute_error": float(np.abs(updated - direct).max())}
            table.append({"picks": done, **gap, "max_updated": float(updated.max()), "max_direct": float(direct.max())})
        best = int(np.flatnonzero(free)[updated.argmax()])
        free[best] = False
        covariance = dense.condition_on_point(covariance, best, update_noise)
    return Result(table)


def plan(p: Update, seed: int) -> Iterator[Unit]:
    work = partial(update_drift, gpa=sampling_of(p), updates=p.picks, every=p.every)
    data, start, cost = rows_of(p, p.picks + 2), trained_bnn(p, seed), p.picks * p.pool**2 * 7e-9
    for update, noise in (("without λ", 0.0), ("with λ", p.noise_variance)):
        arm = partial(work, update_noise=noise)
        yield Unit("update-drift", arm, data, seed, start, {"sampler": "fast_gpa", "update": update}, cost)


ITEMS = [
    Item(
        "fig-6.5",
        "6.3",
        "The fast update with and without λ",
        Update(),
        {"epochs": 200, "pool": 1500, "picks": 300},
        plan,
        report.show,
        report.claims,
        "{spread}",
    )
]
