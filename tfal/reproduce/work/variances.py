"""How the posterior variance of equation 5.10 behaves (thesis 6.3.1, 6.3.3 and 6.3.4)."""

from typing import Any

import numpy as np

from tfal import simulation
from tfal._tensorflow import tf
from tfal.datasets.split import Array
from tfal.reproduce.store import Result
from tfal.reproduce.work import gaussian_process
from tfal.reproduce.work.task import Task
from tfal.samplers import dense, posterior


def _pearson(a: Array, b: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.corrcoef(a, b)[0, 1])


def _correlations(values: Array, reference: Array) -> dict[str, float]:
    """Over all points, and over those whose ``reference`` lies in its central 90%."""
    low, high = np.quantile(reference, [0.05, 0.95])
    central = (low <= reference) & (reference <= high)
    return {
        "correlation": _pearson(values[central], reference[central]),
        "correlation_all": _pearson(values, reference),
    }


def convergence(task: Task) -> Result:
    """The variance from the first S draws, against that from all of them."""
    pool, labelled = task.pool_and_labelled(task["reference_draws"])

    def variance(count: int) -> Array:
        return posterior.variance(pool[:count], labelled=labelled[:count], noise_variance=task["noise_variance"])

    final, rows = variance(task["reference_draws"]), []
    for count in task["draw_counts"]:
        values = variance(count)
        error = float(np.mean(np.abs(values - final) / final))
        rows.append({"n_draws": count, "relative_error": error, **_correlations(values, final)})
    return Result(rows)


def regularisation(task: Task) -> Result:
    """In each round, the posterior variance for several λ against the sample variance."""
    learner = task.learner()
    rows = []
    for _ in simulation.rounds(learner, task.y, task["batches"]):
        draws = learner.model.draws(task.x, task["sampler_options"]["n_draws"], seed=task.seed)
        pool, labelled = draws[:, learner.available], draws[:, learner.labelled]
        sample = pool.var(axis=0, ddof=1)
        for noise in task["noise_variances"]:
            values = posterior.variance(pool, labelled=labelled, noise_variance=noise)
            at = {"labels": labelled.shape[1], "noise_variance": noise}
            rows.append(at | _correlations(values, sample) | {"max_sample_variance": float(sample.max())})
    return Result(rows)


def gp_correlation(task: Task) -> Result:
    """The posterior variance against that of a Gaussian process fitted to the labels."""
    process = gaussian_process.fit(task.x[: task.labels], task.y[: task.labels])
    reference = gaussian_process.variance(process, task.x[task.labels :])
    fitted = {
        "gp_length_scale": process.kernel_.k1.k2.length_scale,
        "gp_noise": process.kernel_.k2.noise_level,
    }
    pool, labelled = task.pool_and_labelled(max(task["draw_counts"]))
    rows = []
    for count in task["draw_counts"]:
        sample = _correlations(pool[:count].var(axis=0, ddof=1), reference)
        others = {f"sample_{name}": value for name, value in sample.items()} | fitted
        for noise in task["noise_variances"]:
            values = posterior.variance(pool[:count], labelled=labelled[:count], noise_variance=noise)
            rows.append({"n_draws": count, "noise_variance": noise} | _correlations(values, reference) | others)
    return Result(rows)


def update_drift(task: Task) -> Result:
    """Algorithm 4 with ``update_noise`` in line 13, against equation 5.10 computed afresh for its picks."""
    pool, labelled = task.pool_and_labelled(task["n_draws"])
    covariance = dense.posterior_covariance(pool, labelled, task["noise_variance"])
    free = np.ones(pool.shape[1], bool)
    rows: list[dict[str, Any]] = []
    for done in range(task["updates"] + 1):
        fast = tf.linalg.diag_part(covariance).numpy()
        if done % task["every"] == 0:
            known = np.hstack([labelled, pool[:, ~free]])
            true = posterior.variance(pool[:, free], labelled=known, noise_variance=task["noise_variance"])
            rows.append(
                {
                    "picks": done,
                    "correlation": _pearson(fast[free], true),
                    "absolute_error": float(np.abs(fast[free] - true).max()),
                    "max_updated": float(fast[free].max()),
                    "max_direct": float(true.max()),
                }
            )
        best = int(np.flatnonzero(free)[fast[free].argmax()])
        free[best] = False
        covariance = dense.condition_on_point(covariance, best, task["update_noise"])
    return Result(rows)
