"""Wall-clock time of a sampler, from the draws to the picks (thesis 6.3.2)."""

import time
from collections.abc import Callable
from typing import Any

from tfal import samplers
from tfal.reproduce.store import Result
from tfal.reproduce.work import gaussian_process
from tfal.reproduce.work.task import Task


def runtime(task: Task) -> Result:
    """The time for each of ``counts`` picks, after an untimed call that compiles and warms the caches.

    The literal algorithms and the Gaussian process never look ahead, so one run gives all counts. The tuned
    path does, and runs once for each.
    """
    name, counts = task["sampler"], task["counts"]
    pool, labelled = task.pool_and_labelled(task["n_draws"])
    options = {"labelled": labelled, "noise_variance": task["noise_variance"]}
    options |= {} if name == "fast_gpa" else {"batch_size": task["batch_size"]}

    def select(n: int, progress: Callable[[int], None] | None = None) -> Any:
        if name == "gaussian_process":
            return gaussian_process.select(task.x, task.y, task.labels, n, progress)
        return getattr(samplers, name)(pool, n, progress=progress, **options)

    began = time.perf_counter()
    select(max(counts) if name == "gpa" else min(task["batch_size"], max(counts)))
    warm_up = time.perf_counter() - began
    seconds: dict[int, float] = {}
    for n in counts if name == "gpa" else [max(counts)]:
        began = time.perf_counter()

        def note(done: int, began: float = began) -> None:
            seconds[done] = time.perf_counter() - began

        select(n, None if name == "gpa" else note)
        note(n)
    at = {"labels": task.labels, "pool": pool.shape[1], "warm_up_seconds": warm_up}
    return Result([{"picks": n, "seconds": seconds[min(k for k in seconds if k >= n)], **at} for n in counts])
