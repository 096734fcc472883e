"""From raw inputs to 1,000 picks through ``ActiveLearner``, each case in a process of its own.

The pool is Housing's rows, repeated with a jitter of 5% of each value to reach the size.
"""

import json
import resource
import subprocess
import sys
import time

import harness
import numpy as np

SIZES = (100_000, 300_000, 1_000_000)
CASES = {"gpa": ("gpa", {}), "gpa_exact_kernel": ("gpa", {"kernel": "exact"}), "defaults": (None, {})}
LABELS = PICKS = 1000


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(case: str) -> dict[int, dict[str, float]]:
    """The sizes ascend, so the process's peak memory is always that of the latest."""
    import tfal

    x, y, *_ = tfal.datasets.housing.load()
    model = (tfal.defaults.model() if case == "defaults" else tfal.models.BNN()).fit(x[:LABELS], y[:LABELS])
    sampler, options = CASES[case]
    figures = {}
    for size in (2 * LABELS + PICKS, *SIZES):
        pool = np.resize(x, (size, x.shape[1]))
        pool[LABELS:] *= np.random.default_rng(0).normal(1, 0.05, pool[LABELS:].shape)
        began = time.perf_counter()
        learner = tfal.ActiveLearner(model, pool, sampler, sampler_options=options)
        learner.tell(range(LABELS), y[:LABELS], trained=True)
        learner.ask(PICKS)
        figures[size] = {"seconds": time.perf_counter() - began, "peak_gigabytes": peak_gigabytes()}
    return figures


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        outputs = {case: subprocess.check_output([sys.executable, __file__, case]) for case in CASES}
        harness.record("large_pool", {case: json.loads(output) for case, output in outputs.items()})
