"""From raw inputs to 500 picks through ``ActiveLearner``, each case in a process of its own.

The pool is Housing's rows, repeated with a jitter of 5% of each value to reach the size.
"""

import json
import resource
import subprocess
import sys
import time

import harness
import numpy as np
import pools
from pools import LABELS

SIZES = (100_000, 300_000, 1_000_000)
CASES = {"gpa": "gpa", "defaults": None}
"""The sampler of each case. None is the learner's default."""
PICKS = 500


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(case: str) -> dict[int, dict[str, float]]:
    """The sizes ascend, so the process's peak memory is always that of the latest."""
    import tfal

    x, y = pools.housing(LABELS)
    began = time.perf_counter()
    model = (tfal.defaults.model() if case == "defaults" else tfal.models.BNN()).fit(x, y)
    training, figures = time.perf_counter() - began, {}
    for size in (20_000, *SIZES):  # The first builds the graphs.
        pool = pools.housing(size)[0]
        began = time.perf_counter()
        learner = tfal.ActiveLearner(model, pool, CASES[case])
        learner.tell(range(LABELS), y, trained=True)
        learner.ask(PICKS)
        figures[size] = {"seconds": time.perf_counter() - began, "peak_gigabytes": peak_gigabytes()}
    for size in SIZES:
        figures[size]["products"] = figures[size]["seconds"] / pools.unit(np.ones((pools.DRAWS, size))).seconds
        figures[size]["training_seconds"] = training
    return {size: figures[size] for size in SIZES}


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        outputs = {case: subprocess.check_output([sys.executable, __file__, case]) for case in CASES}
        harness.record("large_pool", {case: json.loads(output) for case, output in outputs.items()})
