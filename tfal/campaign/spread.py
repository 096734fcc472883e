"""A first batch without a model: rows that cover the pool evenly, away from what is measured."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import euclidean_distances

_CLUSTERED_ROWS = 5_000


def spread_out(
    x: np.ndarray, measured: np.ndarray, pool: np.ndarray, n: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Positions in ``x`` of ``n`` rows of the pool, and their distances from the measured and earlier ones.

    k-means gives one centre for each measured row and each pick. The measured rows claim their centres, and
    the others take the nearest candidate. Unlike farthest-point selection, this does not favour the fringe.
    """
    rng = np.random.default_rng(seed)
    pool = rng.permutation(pool)[: max(_CLUSTERED_ROWS, 2 * n)]
    done = np.unique(x[measured[:_CLUSTERED_ROWS]], axis=0)
    # The new rows are the pool's distinct settings that are not measured yet.
    _, first = np.unique(np.vstack([done, x[pool]]), axis=0, return_index=True)
    new = pool[np.sort(first[first >= len(done)]) - len(done)]
    if len(new) > n:
        points = np.vstack([done, x[new]]).astype(float)
        centres = KMeans(len(done) + n, n_init=1, random_state=rng.integers(2**31)).fit(points).cluster_centers_
        if len(done):
            centres = np.delete(centres, _assigned(done, centres), axis=0)
        picks = new[_assigned(centres, x[new])]
    else:  # Replicates come only once every distinct setting is taken.
        picks = np.concatenate([new, pool[~np.isin(pool, new)]])[:n]

    # Rank the picks: each is the one farthest from the measured rows and the earlier picks. With no measured row,
    # the first is the one farthest from the pool's mean.
    chosen = x[picks].astype(float)
    distance = euclidean_distances(chosen, done if len(done) else x[pool].mean(axis=0, keepdims=True)).min(axis=1)
    order, scores = [], []
    for _ in picks:
        order.append(int(distance.argmax()))
        scores.append(distance[order[-1]])
        to_pick = np.linalg.norm(chosen - chosen[order[-1]], axis=1)
        distance = np.minimum(distance, to_pick) if len(done) or len(order) > 1 else to_pick
        distance[order[-1]] = -1
    return picks[order], np.round(scores, 4)


def _assigned(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    """For each of ``few``, the position of its partner in ``many``, with least squared distance in all."""
    return linear_sum_assignment(euclidean_distances(few, many, squared=True))[1]
