"""Timing and recording shared by the benchmarks. Import it first: it limits the process to one thread."""

import json
import os
import platform
import subprocess
import threading
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tfal.reproduce.environment import processor

ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ],
    "1",
)
os.environ.update(ONE_THREAD)

RESULTS = Path(__file__).parent / "results"


class Timing(NamedTuple):
    """Wall-clock seconds of the best warm call and of the first call, which also compiles."""

    seconds: float
    first_call_seconds: float
    result: Any

    def figures(self) -> dict[str, float]:
        """Return the times alone, for ``record``."""
        return {"seconds": self.seconds, "first_call_seconds": self.first_call_seconds}


def measure(run: Callable[[], Any], *, repeats: int = 3, warm_up: Callable[[], Any] | None = None) -> Timing:
    """Time ``run`` after one call that warms up. Pass a cheaper ``warm_up`` where ``run`` is slow."""
    times = []
    for call in [warm_up or run, *[run] * repeats]:
        result = None  # frees the previous result outside the timed call
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return Timing(min(times[1:]), times[0], result)


def memory_growth(run: Callable[[], object]) -> int:
    """Return the largest rise in resident memory while ``run`` works, sampled every two milliseconds."""
    process, worker = psutil.Process(), threading.Thread(target=run)
    before = peak = process.memory_info().rss
    worker.start()
    while worker.is_alive():
        peak = max(peak, process.memory_info().rss)
        worker.join(0.002)
    return peak - before


def record(name: str, figures: dict[str, Any], folder: Path = RESULTS) -> None:
    """Print the figures and store them in ``folder/name.json`` with the hardware, versions and commit."""
    git = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=RESULTS.parent, capture_output=True, text=True)
    document = {
        "figures": figures,
        "hardware": {
            "processor": processor(),
            "cores": os.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 1e9),
            "threads": 1,
        },
        "versions": {"python": platform.python_version()}
        | {package: metadata.version(package) for package in ("tfal", "tensorflow", "numpy")},
        "commit": git.stdout.strip() or None,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(document, indent=2) + "\n")
    print(json.dumps({name: figures}, indent=2), flush=True)
