"""Check that every sampler makes the same picks on a GPU as on the CPU, and time both.

    python benchmarks/device.py [--points N] [--picks N]

The draws lie on the device before the clock starts. The exit status is 1 if any picks differ. Without a GPU,
``--device CPU:1`` runs the same check on a second logical CPU, which tests this script and measures nothing new.
"""

import argparse
import functools
from pathlib import Path
from typing import Any

import harness
import numpy as np
import scipy.special

from tfal import samplers
from tfal._internal.sampler_table import SAMPLERS, Input
from tfal._internal.tensorflow import tf
from tfal.reproduce.text import aligned

DRAWS, LABELS, CLASSES = 100, 200, 10
SMALLER_POOL = {"batch_gpa": 20, "fast_gpa": 20, "fast_batch_gpa": 20, "balance": 10, "batchbald": 100}
"""These samplers get the pool's size divided by so much."""


def arguments(name: str, points: int) -> dict[str, Any]:
    row, rng = SAMPLERS[name], np.random.default_rng(0)
    if row.task == "classification":
        values = scipy.special.softmax(2 * rng.standard_normal((DRAWS, points + LABELS, CLASSES), np.float32), axis=2)
    else:
        values = rng.standard_normal((DRAWS, points + LABELS))
    pool, known = np.split(values, [points], axis=1)
    inputs: dict[Input, dict[str, Any]] = {
        Input.LABELLED: {"labelled": known},
        Input.NOISE_VARIANCE: {"noise_variance": 1.0},
        Input.REFERENCE: {"reference": known, "tau": 0.1},
        Input.FEATURES: {"features": pool[0], "labelled_features": known[0]},
    }
    return {"pool": pool} | {key: v for kind, given in inputs.items() if kind in row.inputs for key, v in given.items()}


def timed(name: str, given: dict[str, Any], n: int, device: str) -> harness.Timing:
    with tf.device(device):
        placed = {key: tf.identity(value) if isinstance(value, np.ndarray) else value for key, value in given.items()}
    return harness.measure(functools.partial(getattr(samplers, name), n=n, **placed), repeats=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="GPU:0", help="compared with CPU:0 (default: GPU:0)")
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument("--picks", type=int, default=50)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for device.json")
    options = parser.parse_args()
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    names = [device.name.removeprefix("/device:") for device in tf.config.list_logical_devices()]
    if options.device not in names:
        parser.error(
            f"TensorFlow has no device {options.device}, only {', '.join(names)}. For a GPU, install tfal[gpu]"
        )

    figures, lines = {}, [["sampler", "points", "CPU:0 (s)", f"{options.device} (s)", "same picks"]]
    for name in SAMPLERS:
        points = max(options.points // SMALLER_POOL.get(name, 1), options.picks)
        given = arguments(name, points)
        host, other = (timed(name, given, options.picks, device) for device in ("CPU:0", options.device))
        same = np.array_equal(host.result.indices, other.result.indices)
        figures[name] = {"points": points, "cpu": host.figures(), "device": other.figures(), "same_picks": same}
        lines.append([name, f"{points:,}", f"{host.seconds:.3f}", f"{other.seconds:.3f}", "yes" if same else "NO"])
    harness.record("device", {"device": options.device, "picks": options.picks, "samplers": figures}, options.out)
    print(aligned(lines))
    return 0 if all(each["same_picks"] for each in figures.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
