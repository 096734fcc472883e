"""Units on a Dask cluster. Its machines share no disk with the command, so data and results travel with the tasks."""

import asyncio
import contextlib
import functools
import logging
import uuid
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from numpy.typing import NDArray

from tfal.reproduce import worker
from tfal.reproduce.pools import PoolLostError
from tfal.reproduce.units import Problem, Result


class ClusterPool:
    """Each data set is sent once, and a worker cuts its unit's rows from it.

    A data set is the result of a task, so the scheduler can make it again, and rerun any unit, if a worker dies.
    """

    slots = 256

    def __init__(self, address: str, device: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError("--scheduler needs the dask extra: pip install 'tfal[dask]'") from None
        for name in ("distributed.batched", "distributed.client"):  # They log a lost connection with tracebacks.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client: Any = Client(address, set_as_default=False)
        except OSError:
            raise ValueError(f"no Dask scheduler answers at {address}") from None
        self._address, self._device = address, device
        self._sent: dict[object, Any] = {}
        try:
            found = self._client.run(worker.prepare, device, own_card=True)
        except BaseException:
            self.close()
            raise
        devices = ", ".join(sorted({each.description for each in found.values()})) or "waiting for workers"
        self.description = f"{devices}, {len(found)} workers of a Dask cluster"

    def submit(self, function: Callable[..., Result], data: Problem, seed: int, start: Result | None) -> Future[Result]:
        result = Future[Result]()
        try:
            unit = functools.partial(_execute, self._device, function, data, seed, start)
            task = self._client.submit(unit, self._data_set(data), pure=False)
            asyncio.run_coroutine_threadsafe(self._hand_over(result, task), self._client.loop.asyncio_loop)
        except Exception as error:
            result.set_exception(self._explained(error))
        return result

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close()

    def _data_set(self, data: Problem) -> Any:
        if (key := data.data_set) not in self._sent:
            contents = data.whole(), {name: path.read_bytes() for name, path in data.files().items()}
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")  # Scattered data would die with its worker.
                self._sent[key] = self._client.submit(functools.partial(tuple, contents), key=f"data-{uuid.uuid4()}")
        return self._sent[key]

    async def _hand_over(self, result: Future[Result], task: Any) -> None:
        """Wait for the task in the client's own event loop, so that closing the client ends the wait.

        Dask's callbacks run in a thread that would wait for a closed client forever, and keep Python from exiting.
        """
        try:
            result.set_result(await task)
        except BaseException as error:
            result.set_exception(self._explained(error))
        task.release()

    def _explained(self, error: BaseException) -> BaseException:
        if self._client.status == "running":
            return error
        return PoolLostError(
            f"the Dask scheduler at {self._address} no longer answers. The finished units are stored: start the "
            "cluster again and repeat the command to continue"
        )


def _execute(
    device: str,
    function: Callable[..., Result],
    data: Problem,
    seed: int,
    start: Result | None,
    contents: tuple[Sequence[NDArray[Any]], Mapping[str, bytes]],
) -> Result:
    from tfal.datasets import downloads

    whole, files = contents
    worker.prepare(device, own_card=True)
    for name, content in files.items():
        downloads.keep(name, content)
    return worker.execute(device, function, data.cut_from(whole, seed), seed, start)
