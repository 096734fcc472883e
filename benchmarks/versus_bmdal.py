"""Time ``gpa``, ``lcmd`` and ``bait`` beside bmdal_reg on the same draws, and compare the picks.

With ``--fixture`` it instead records bmdal_reg's picks on small inputs, for the tests.
"""

import argparse
import functools
import json
import subprocess
import tempfile
from pathlib import Path

import harness
import numpy as np
import pools

from tfal import samplers

NOISE_VARIANCE = 0.1
FIXTURE = Path(__file__).parents[1] / "tests" / "samplers" / "bmdal_picks.json"
MODES = {"gpa": ["maxdet", "maxdet_feature_space"], "lcmd": ["lcmd"], "bait": ["bait"]}
CASES = {
    "gpa-1000": (100_000, ["normal"]),
    "lcmd-1000": (200_000, pools.KINDS),
    "bait-250": (100_000, pools.KINDS),
}
"""For a sampler and a number of picks, the pool's size and the kinds of draws."""


def normal_draws(seed: int, draws: int, points: int, labelled: int) -> list[np.ndarray]:
    """Return the pool's and the labelled points' draws, from NumPy's frozen legacy generator."""
    return np.split(np.random.RandomState(seed).normal(size=(draws, points + labelled)), [points], axis=1)


def run_peer(python: Path, pool: np.ndarray, labelled: np.ndarray, mode: str, n: int) -> dict:
    """Return bmdal_reg's picks, seconds and versions."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "draws.npz"
        np.savez(path, pool=pool, labelled=labelled)
        command = [
            python,
            Path(__file__).with_name("bmdal_runner.py"),
            path,
            mode,
            str(n),
            str(NOISE_VARIANCE),
        ]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def compare(python: Path, name: str, n: int, points: int, kind: str) -> dict:
    """Time one sampler against the fastest of bmdal_reg's modes for the same rule."""
    pool, labelled = pools.draws(kind, points)
    noise = {} if name == "lcmd" else {"noise_variance": NOISE_VARIANCE}
    ours = harness.measure(
        functools.partial(getattr(samplers, name), pool, n, labelled=labelled, **noise),
        repeats=2,
        warm_up=functools.partial(getattr(samplers, name), pool[:, :20_000], 100, labelled=labelled, **noise),
    )
    peers = {mode: run_peer(python, pool, labelled, mode, n) for mode in MODES[name]}
    return {
        "points": points,
        "picks": n,
        "tfal": ours.figures(),
        "products": ours.seconds / pools.unit(pool).seconds,
        "bmdal_reg_seconds": {mode: peer["seconds"] for mode, peer in peers.items()},
        "speed_up": min(peer["seconds"] for peer in peers.values()) / ours.seconds,
        "same_picks": all(peer["picks"] == ours.result.indices.tolist() for peer in peers.values()),
        "peer_versions": peers[MODES[name][0]]["versions"],
    }


def write_fixture(python: Path) -> None:
    """Record picks within and beyond the kernel's rank."""
    cases = []
    for seed, draws, points, labelled in [(1, 12, 1500, 40), (2, 50, 300, 5)]:
        inputs = {"seed": seed, "draws": draws, "points": points, "labelled": labelled}
        pool, known = normal_draws(**inputs)
        for name, modes in MODES.items():
            picks = run_peer(python, pool, known, modes[0], 40)["picks"]
            cases.append({"sampler": name, **inputs, "noise_variance": NOISE_VARIANCE, "picks": picks})
    FIXTURE.write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="has requirements-peers.txt installed")
    parser.add_argument("--fixture", action="store_true", help="remake the tests' recorded picks")
    parser.add_argument("--points", type=int, help="the pool's size, in place of each case's own")
    parser.add_argument("--only", nargs="+", default=CASES, metavar="SAMPLER-PICKS", help="such as bait-1000")
    parser.add_argument("--out", type=Path, default=harness.RESULTS)
    arguments = parser.parse_args()
    if arguments.fixture:
        write_fixture(arguments.peer_python)
        return
    for case in arguments.only:
        (name, n), (points, kinds) = case.split("-"), CASES.get(case, (100_000, ["normal"]))
        figures = {
            kind: compare(arguments.peer_python, name, int(n), arguments.points or points, kind) for kind in kinds
        }
        harness.record(f"bmdal_{name}_{n}", figures, arguments.out)


if __name__ == "__main__":
    main()
