"""Where units run: what a pool offers, and the pool of single-threaded local processes."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Protocol

import joblib
from joblib.externals.loky.backend import get_context

from tfal.reproduce import worker
from tfal.reproduce.units import Problem, Result

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class PoolLostError(ConnectionError):
    """No unit can run any more. A pool gives this as the result of every unfinished task."""


class Pool(Protocol):
    slots: int
    description: str

    def submit(self, function: Callable[..., Result], data: Problem, seed: int, start: Result | None) -> Future[Result]:
        """Run ``worker.execute`` on the seed's rows. At most ``slots`` tasks are unfinished at a time."""

    def close(self) -> None: ...


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Delay Ctrl-C. A process started meanwhile inherits that, so it cannot be interrupted while it imports."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows has no such mask.
        yield
        return
    resource_tracker.ensure_running()  # The first worker would start it otherwise, and that lifts the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class LocalPool:
    """Each worker has an executor of its own, so it can own a card, and its crash loses one unit only.

    The executors are Python's own, since loky's replaces a worker that has grown by 300 MB, and the new one would
    import and compile again. The processes are loky's, since they do not run the caller's script a second time.
    """

    def __init__(self, jobs: int | None, device: str, units: int) -> None:
        self._device = device
        self._lifelines: list[Connection] = []  # Each worker ends when its pipe closes.
        self._cards: list[str | None] = [None] * max(1, min(jobs or joblib.cpu_count(), units))
        self._executors = [self._start(card) for card in self._cards]
        try:
            with _interrupts_held():
                starting = [executor.submit(worker.prepare, device) for executor in self._executors]
            found = starting[0].result()
        except BaseException:
            self.close()
            raise
        if found.gpus:  # Only a worker can count the GPUs. The pool now starts again, with one worker for each.
            self.close()
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            cards = visible.split(",") if visible else [str(i) for i in range(found.gpus)]
            self._cards = [*cards[: min(jobs or found.gpus, found.gpus)]]
            self._executors = [self._start(card) for card in self._cards]
        self.slots = len(self._executors)
        self._busy: list[Future[Result] | None] = [None] * self.slots
        self.description = f"{found.description}, {self.slots} single-threaded worker{'s' if self.slots > 1 else ''}"

    def _start(self, card: str | None) -> ProcessPoolExecutor:
        variables = _ONE_THREAD | ({} if card is None else {"CUDA_VISIBLE_DEVICES": card})
        workers_end, our_end = multiprocessing.Pipe(duplex=False)
        self._lifelines.append(our_end)
        return ProcessPoolExecutor(1, get_context("loky"), initializer=worker.follow, initargs=(workers_end, variables))

    def submit(self, function: Callable[..., Result], data: Problem, seed: int, start: Result | None) -> Future[Result]:
        task = function, data.rows(seed), seed, start
        i = next(i for i, future in enumerate(self._busy) if future is None or future.done())
        with _interrupts_held():
            try:
                future = self._executors[i].submit(worker.execute, self._device, *task)
            except BrokenProcessPool:
                self._executors[i] = self._start(self._cards[i])
                future = self._executors[i].submit(worker.execute, self._device, *task)
        self._busy[i] = future
        return future

    def close(self) -> None:
        """End the workers at once, also those that are busy."""
        for lifeline in self._lifelines:
            lifeline.close()
        for executor in self._executors:
            executor.shutdown()
