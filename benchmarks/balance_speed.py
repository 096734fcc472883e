"""Time ``balance`` beside batchbald_redux and by batch size, and measure its memory.

With ``--fixture`` it instead records batchbald_redux's picks and scores on small inputs, for the tests.
"""

import argparse
import functools
import json
import subprocess
import tempfile
from pathlib import Path

import harness
import numpy as np
from scipy.special import softmax

from tfal import samplers

FIXTURE = Path(__file__).parents[1] / "tests" / "samplers" / "redux_picks.json"
LABELLINGS = 10_000


def probabilities(seed: int, shape: tuple[int, int, int]) -> np.ndarray:
    """Class probabilities from NumPy's legacy generator, whose stream is frozen, so that the fixture stays valid."""
    return softmax(2 * np.random.RandomState(seed).normal(size=shape), axis=2)


def run_peer(python: Path, pool: np.ndarray, n: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "pool.npy", pool)
        command = [python, Path(__file__).with_name("redux_runner.py"), path, str(n), str(LABELLINGS)]
        return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1])


def balance(pool: np.ndarray, n: int) -> samplers.Selection:
    """With a threshold of zero every pair is far, which is the most work."""
    return samplers.balance(pool, n, reference=pool[:, :200], tau=0.0)


def versus_redux(python: Path) -> dict:
    pool = probabilities(0, (200, 2000, 10))
    ours, peer = harness.measure(lambda: balance(pool, 10)), run_peer(python, pool, 10)
    return {
        "balance": ours.figures(),
        "batchbald_redux_seconds": peer["seconds"],
        "speed_up": peer["seconds"] / ours.seconds,
        "peer_versions": peer["versions"],
    }


def batch_sizes() -> dict:
    pool = probabilities(0, (200, 2000, 10))
    warm_up = functools.partial(balance, pool, 1)
    timings = {
        n: harness.measure(functools.partial(balance, pool, n), repeats=1, warm_up=warm_up) for n in (10, 100, 1000)
    }
    return {str(n): timing.seconds for n, timing in timings.items()}


def memory() -> dict:
    """The peak memory on float32 probabilities. That is the harder case, since the sampler computes in float64."""
    pool, rng = np.empty((200, 40_000, 62), np.float32), np.random.default_rng(0)
    for draw in pool:
        draw[:] = softmax(2 * rng.standard_normal(draw.shape, np.float32), axis=1)
    growth = harness.memory_growth(lambda: balance(pool, 2))
    return {"gigabytes": pool.nbytes / 1e9, "peak_memory_over_probabilities_including_them": 1 + growth / pool.nbytes}


def write_fixture(python: Path) -> None:
    """Record batches so small that both libraries enumerate the labellings, and neither samples them."""
    cases = []
    for seed, shape, n in [(1, (20, 60, 4), 6), (2, (8, 40, 10), 4)]:
        peer = run_peer(python, probabilities(seed, shape), n)
        cases.append({"seed": seed, "shape": shape, "picks": peer["picks"], "scores": peer["scores"]})
    FIXTURE.write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="has requirements-peers.txt installed")
    parser.add_argument("--fixture", action="store_true", help="remake the tests' recorded picks")
    arguments = parser.parse_args()
    if arguments.fixture:
        write_fixture(arguments.peer_python)
    else:
        figures = {"redux": versus_redux(arguments.peer_python), "batch_sizes": batch_sizes(), "memory": memory()}
        harness.record("balance", figures)
