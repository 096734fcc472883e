"""Where units run: single-threaded local processes, or a Dask cluster."""

import os
from concurrent.futures import Future
from typing import Any, Protocol

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from tfal.reproduce import worker

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Pool(Protocol):
    slots: int
    description: str

    def submit(self, *task: Any) -> Future[Any]:
        """Run ``worker.execute``. At most ``slots`` tasks are unfinished at a time."""

    def close(self) -> None: ...


class LocalPool:
    """Each worker has an executor of its own, so it can own a card, and its crash loses one unit only."""

    def __init__(self, jobs: int | None, device: str, units: int) -> None:
        self._device = device
        self._cards: list[str | None] = [None] * max(1, min(jobs or joblib.cpu_count(), units))
        self._executors = [self._start(card) for card in self._cards]
        try:
            found = [e.submit(worker.prepare, device) for e in self._executors][0].result()
        except BaseException:
            self.close()
            raise
        if found["gpus"]:
            self.close()
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            cards = visible.split(",") if visible else [str(i) for i in range(found["gpus"])]
            self._cards = [*cards[: min(jobs or found["gpus"], found["gpus"])]]
            self._executors = [self._start(card) for card in self._cards]
        self.slots = len(self._executors)
        self._busy: list[Future[Any] | None] = [None] * self.slots
        self.description = f"{found['device']}, {self.slots} single-threaded worker{'s' * (self.slots > 1)}"

    def _start(self, card: str | None) -> Any:
        env = _ONE_THREAD | ({} if card is None else {"CUDA_VISIBLE_DEVICES": card})
        return ProcessPoolExecutor(1, env=env, initializer=worker.follow, initargs=(os.getpid(),))

    def submit(self, *task: Any) -> Future[Any]:
        i = next(i for i, future in enumerate(self._busy) if future is None or future.done())
        try:
            future = self._executors[i].submit(worker.execute, self._device, *task)
        except BrokenProcessPool:
            self._executors[i] = self._start(self._cards[i])
            future = self._executors[i].submit(worker.execute, self._device, *task)
        self._busy[i] = future
        return future

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown(kill_workers=True)


class ClusterPool:
    """Inputs and results travel with the tasks, and the scheduler reruns those of a worker that dies."""

    slots = 256

    def __init__(self, address: str, device: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError("--scheduler needs the dask extra: pip install 'tfal[dask]'") from None
        try:
            self._client = Client(address, set_as_default=False)
        except OSError:
            raise ValueError(f"no Dask scheduler answers at {address}") from None
        self._device, self._executor = device, self._client.get_executor(pure=False)
        try:
            found = self._client.run(worker.prepare, device)
        except BaseException:
            self.close()
            raise
        devices = ", ".join(sorted({each["device"] for each in found.values()})) or "waiting for workers"
        self.description = f"{devices}, {len(found)} workers of a Dask cluster"

    def submit(self, *task: Any) -> Future[Any]:
        return self._executor.submit(worker.execute, self._device, *task)

    def close(self) -> None:
        self._client.close()
