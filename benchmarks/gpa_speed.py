"""Time ``gpa`` beside algorithm 4, one matrix product and the plain low-rank update, and by batch size."""

import argparse
import functools
from pathlib import Path

import harness
import numpy as np
import pools

from tfal import samplers
from tfal.samplers import posterior
from tfal.samplers._gpa import run_on_pool
from tfal.samplers._gpa.bounds import Bounds

NOISE_VARIANCE = 0.1


def dense() -> dict:
    """250 picks of 5,000, against algorithm 4."""
    pool, labelled = pools.draws("normal", 5000)
    tuned = harness.measure(lambda: samplers.gpa(pool, 250, labelled=labelled), repeats=7)
    literal = functools.partial(samplers.fast_gpa, pool, labelled=labelled)
    reference = harness.measure(lambda: literal(250), repeats=1, warm_up=lambda: literal(2))
    return {
        "gpa": tuned.figures(),
        "algorithm_4": reference.figures(),
        "speed_up": reference.seconds / tuned.seconds,
        "same_picks": np.array_equal(tuned.result.indices, reference.result.indices),
    }


def million() -> dict:
    """1,000 picks of 1,000,000, against one NumPy product of the pool with an S x S matrix."""
    figures = {}
    for kind in pools.KINDS:
        pool, labelled = pools.draws(kind, 1_000_000)
        select = functools.partial(samplers.gpa, pool, 1000, labelled=labelled)
        samplers.gpa(pool[:, :20_000], 300, labelled=labelled)  # The graphs' memory does not grow with the pool.
        growth = harness.memory_growth(select)
        tuned, product = harness.measure(select, repeats=2), pools.unit(pool)
        figures[kind] = {
            "gpa": tuned.figures(),
            "numpy_product": product.figures(),
            "products": tuned.seconds / product.seconds,
            "peak_memory_over_draws_including_them": 1 + growth / pool.nbytes,
        }
    return figures


def near_equal() -> dict:
    """250 picks of 100,000 where lazy bounds prune least, against the same updates on the whole pool."""
    pool, _ = pools.draws("normal", 100_000)
    pool /= pool.std(0)
    cases = {"equal_variances": pool, "equal_variances_in_50_repeated_rows": np.tile(pool[:, :50], 2000)}
    figures = {}
    for name, draws in cases.items():
        tuned = harness.measure(functools.partial(samplers.gpa, draws, 250), repeats=2)
        plain = harness.measure(functools.partial(_plain_updates, draws, 250), repeats=2)
        figures[name] = {
            "gpa": tuned.figures(),
            "plain_low_rank": plain.figures(),
            "time_over_plain": tuned.seconds / plain.seconds,
            "same_picks": tuned.result.indices.tolist() == plain.result,
        }
    return figures


def batch_size() -> dict:
    """250 picks on Housing, from a BNN trained on 500 labels, with batch sizes 1, 10 and 25."""
    from tfal.datasets import housing
    from tfal.models import BNN

    x, y, _, _ = housing.load()
    x, y = ((values - values.mean(0)) / values.std(0) for values in (np.asarray(x), np.asarray(y)))
    model = BNN(seed=0)
    model.fit(x[:500], y[:500], epochs=1000, batch_size=16)
    labelled, pool = np.split(np.asarray(model.draws(x, 100, seed=0), np.float64), [500], axis=1)
    return {
        f"noise_variance_{noise}": {str(size): _cost_and_quality(pool, labelled, noise, size) for size in (1, 10, 25)}
        for noise in (NOISE_VARIANCE, 0.001)
    }


def _cost_and_quality(pool: np.ndarray, labelled: np.ndarray, noise: float, size: int) -> dict:
    def log_determinant(draws: np.ndarray) -> float:
        return np.linalg.slogdet(np.eye(draws.shape[1]) + np.cov(draws.T) / noise)[1]

    timing = harness.measure(
        lambda: samplers.gpa(pool, 250, labelled=labelled, noise_variance=noise, batch_size=size), repeats=9
    )
    known = np.c_[labelled, pool[:, timing.result.indices]]
    left = posterior.variance(pool, labelled=known, noise_variance=noise)
    return timing.figures() | {
        "log_determinant_gain": log_determinant(known) - log_determinant(labelled),
        "mean_remaining_variance": left.mean(),
        "largest_remaining_variance": np.delete(left, timing.result.indices).max(),
    }


def _plain_updates(pool: np.ndarray, n: int) -> list[int]:
    """Run gpa's compiled loop with every point as a candidate: one pass over the features a pick."""
    bounds = Bounds(pool[:, :, None], pool[:, :0, None], NOISE_VARIANCE)
    picks: list[int] = []
    while len(picks) < n:
        picks += run_on_pool(bounds, n - len(picks), 1)[0].tolist()
    return picks


def main() -> None:
    cases = {case.__name__: case for case in (dense, million, near_equal, batch_size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(cases), default=list(cases))
    parser.add_argument("--out", type=Path, default=harness.RESULTS)
    arguments = parser.parse_args()
    for name in arguments.only:
        harness.record(f"gpa_{name}", cases[name](), arguments.out)


if __name__ == "__main__":
    main()
