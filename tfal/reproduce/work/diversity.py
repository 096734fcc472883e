"""Where the picks lie in the pool (thesis 6.3.5)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata
from sklearn.manifold import TSNE

from tfal import samplers
from tfal.datasets.split import Array
from tfal.reproduce.store import Result
from tfal.reproduce.work import gaussian_process
from tfal.reproduce.work.task import Task
from tfal.samplers import posterior


def _spacing(task: Task, rows: Sequence[int] | Any) -> Array:
    """Each pick's distance to the nearest other, with features as quantiles so that outliers do not decide."""
    pool = task.x[task.labels :]
    distances = squareform(pdist(rankdata(pool, axis=0)[rows] / len(pool)))
    np.fill_diagonal(distances, np.inf)
    return distances.min(axis=1)


def embedding(task: Task) -> Result:
    """The pool in two dimensions, by t-SNE with scikit-learn's defaults."""
    points = TSNE(random_state=task.seed).fit_transform(task.x[task.labels :]).round(2).tolist()
    return Result([{"part": "map", "row": row, "u": u, "v": v} for row, (u, v) in enumerate(points)])


def picks(task: Task) -> Result:
    pool, labelled = task.pool_and_labelled(task["n_draws"])
    name, n = task["sampler"], task["data"]["picks"]
    if name == "gaussian_process":
        rows = gaussian_process.select(task.x, task.y, task.labels, n)
    else:
        options = {
            "gpa": {"labelled": labelled, "noise_variance": task["noise_variance"]},
            "random": {"seed": task.seed},
        }
        rows = getattr(samplers, name)(pool, n, **options.get(name, {})).indices.tolist()
    spacing = _spacing(task, rows)
    return Result([{"part": "pick", "step": i, "row": row, "spacing": spacing[i]} for i, row in enumerate(rows)])


def steps(task: Task) -> Result:
    """The first picks and how far each stood out; with ``detail`` also the ``shown`` best scores before it."""
    pool, labelled = task.pool_and_labelled(task["n_draws"])
    n, noise, greedy = task["data"]["picks"], task["noise_variance"], task["sampler"] == "gpa"
    selection = samplers.gpa(pool, n, labelled=labelled, noise_variance=noise) if greedy else samplers.variance(pool, n)
    # Fewer points lie further apart, so both samplers are measured on the same number of picks.
    spacing, rows = dict(enumerate(_spacing(task, selection.indices[: task["compared"]]))), []
    for step, row in enumerate(selection.indices.tolist()):
        scores, earlier = pool.var(axis=0, ddof=1), selection.indices[:step]
        if greedy:
            scores = posterior.variance(pool, labelled=np.hstack([labelled, pool[:, earlier]]), noise_variance=noise)
            scores[earlier] = 0
        best = np.argsort(-scores)[: task["shown"]].tolist()
        evenness = float(np.median(scores[best]) / scores[best[0]])
        rows.append({"part": "pick", "step": step, "row": row, "spacing": spacing.get(step), "evenness": evenness})
        if task["detail"] and (greedy or step == 0):
            rows += [{"part": "candidate", "step": step, "row": i, "score": scores[i]} for i in best]
    return Result(rows)
