"""What runs inside a worker process, local or on a cluster."""

import contextlib
import functools
import json
import os
import signal
import threading
import time
from typing import Any

from joblib.externals.loky import process_executor
from tqdm import tqdm

from tfal.reproduce import environment
from tfal.reproduce.problems import Arrays
from tfal.reproduce.store import Result

_starting = threading.Lock()


def follow(parent: int) -> None:
    """Set up a local worker: it leaves Ctrl-C to the command, and ends with it even if that is killed."""
    # loky takes 300 MB of growth for a leak and replaces the worker, which would import and compile again.
    process_executor._MAX_MEMORY_LEAK_SIZE = 4 * 2**30
    # tqdm's own lock is a semaphore, which a stopped worker would leave behind.
    tqdm.set_lock(threading.RLock())

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def prepare(device: str) -> dict[str, Any]:
    """Start TensorFlow with one thread and repeatable float32 arithmetic; return the devices it will use."""
    with _starting:
        return _prepare(device)


@functools.cache
def _prepare(device: str) -> dict[str, Any]:
    from tfal._tensorflow import tf

    cards = [] if device == "cpu" else tf.config.list_physical_devices("GPU")
    with contextlib.suppress(RuntimeError):  # A cluster's worker may have started TensorFlow already.
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.set_visible_devices(cards, "GPU")
        for card in cards:
            tf.config.experimental.set_memory_growth(card, True)
    # TF32 keeps 10 bits of a product's mantissa, which would blur the small differences between draws.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    cards = tf.config.get_visible_devices("GPU")
    if cards:
        tf.config.experimental.enable_op_determinism()
    elif device == "gpu":
        raise ValueError("--device gpu: TensorFlow finds no GPU. Install tfal[gpu] and an NVIDIA driver, or use cpu")
    name = tf.config.experimental.get_device_details(cards[0]).get("device_name", "GPU") if cards else None
    return {
        "device": f"GPU ({name})" if cards else f"CPU ({environment.describe()['processor']})",
        "gpus": len(cards),
    }


def execute(device: str, work: str, values: str, seed: int, data: Arrays, start: Result | None) -> Result:
    """Do one unit of work, given its name, its values as JSON, its seed, its rows and its parent's result."""
    used = prepare(device)["device"]
    from threadpoolctl import threadpool_limits

    from tfal.reproduce.work import WORK
    from tfal.reproduce.work.task import Task

    began = time.process_time()
    with threadpool_limits(1):
        result = WORK[work](Task.of(json.loads(values), seed, data, start))
    return Result(result.rows, result.arrays, time.process_time() - began, environment.describe() | {"device": used})
