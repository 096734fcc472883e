"""The samplers' formulas in plain NumPy, written for reading and sharing no code with the package."""

import numpy as np


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def centred(draws):
    """[S, points, outputs], scaled so that products sum to the covariance of equation 5.6."""
    draws = np.atleast_3d(draws)
    return (draws - draws.mean(0)) / np.sqrt(len(draws) - 1)


def posterior_blocks(pool, given, noise):
    """Equation 5.10 for each pool point's outputs, [points, outputs, outputs]."""
    pool, given = centred(pool), centred(given).reshape(len(given), -1)
    cross = np.tensordot(given, pool, (0, 0))
    solved = np.linalg.solve(given.T @ given + noise * np.eye(len(cross)), cross.reshape(-1, pool[0].size))
    explained = np.einsum("gpa,gpb->pab", cross, solved.reshape(cross.shape))
    return np.einsum("spa,spb->pab", pool, pool) - explained


def gpa_scores(pool, given, noise):
    blocks = posterior_blocks(pool, given, noise)
    outputs = blocks.shape[1]
    return np.linalg.det(blocks + noise * np.eye(outputs)) ** (1 / outputs) - noise


def gpa(pool, n, labelled, noise, batch_size=1):
    picks, scores = [], []
    while len(picks) < n:
        score = gpa_scores(pool, np.concatenate([labelled, pool[:, picks]], 1), noise)
        score[picks] = -np.inf
        batch = np.argsort(-score, kind="stable")[: min(batch_size, n - len(picks))]
        picks += list(batch)
        scores += list(score[batch])
    return picks, scores


def bait(pool, n, labelled, noise):
    """Try every candidate, and keep the one that leaves the least total variance."""
    everything = np.concatenate([pool, labelled], 1)

    def total(chosen):
        blocks = posterior_blocks(everything, np.concatenate([labelled, pool[:, chosen]], 1), noise)
        return np.einsum("paa->", blocks)

    picks, scores = [], []
    for _ in range(n):
        left = [np.inf if x in picks else total([*picks, x]) for x in range(pool.shape[1])]
        scores.append(total(picks) - min(left))
        picks.append(int(np.argmin(left)))
    return picks, scores


def lcmd(pool, n, labelled):
    pool = centred(pool)

    def distances_to(centre):
        return np.sum((pool - centre[:, None]) ** 2, (0, 2))

    distances = [distances_to(centre) for centre in centred(labelled).swapaxes(0, 1)]
    picks, scores = [], []
    for _ in range(n):
        if distances:
            nearest, cluster = np.min(distances, 0), np.argmin(distances, 0)
            score = np.where(cluster == np.bincount(cluster, nearest).argmax(), nearest, -np.inf)
        else:
            score = np.sum(pool**2, (0, 2))
        picks.append(score.argmax())
        scores.append(score.max())
        distances.append(distances_to(pool[:, picks[-1]]))
    return picks, scores


def assert_matches(selection, expected, rtol=1e-7):
    np.testing.assert_array_equal(selection.indices, expected[0])
    np.testing.assert_allclose(selection.scores, expected[1], rtol=rtol)
