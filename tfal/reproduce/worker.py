"""What runs inside a worker process, local or on a cluster."""

import contextlib
import itertools
import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from tfal.reproduce import environment
from tfal.reproduce.units import Result, Rows

_starting = threading.Lock()
_prepared: dict[str, "Devices"] = {}


class Devices(NamedTuple):
    """What a worker computes on, in words, and the number of GPUs that it sees."""

    description: str
    gpus: int


def follow(lifeline: Connection, variables: Mapping[str, str]) -> None:
    """Set up a local worker. It leaves Ctrl-C to the command, and ends when the command's end of the pipe closes.

    Every operating system closes a process's pipes when it ends, even if it was killed.
    """

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    os.environ.update(variables)
    # tqdm's own lock is a semaphore, which a stopped worker would leave behind.
    tqdm.set_lock(threading.RLock())


def prepare(device: str, *, own_card: bool = False) -> Devices:
    """Start TensorFlow with one thread and repeatable float32 arithmetic; return the devices it will use.

    With ``own_card``, the process takes one of its machine's GPUs that no other worker has, while there are any.
    Only the first call for a ``device`` does any work.
    """
    with _starting:
        if device not in _prepared:
            _prepared[device] = _prepare(device, own_card)
        return _prepared[device]


def seat() -> int:
    """The lowest number that no other running worker of this user has on this machine."""
    import fcntl

    for number in itertools.count():
        path = Path(tempfile.gettempdir(), f"tfal-{os.getuid()}-worker-{number}.lock")
        lock = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)  # Held until the process ends.
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(lock)
    return number


def _prepare(device: str, own_card: bool) -> Devices:
    processor = environment.describe()["processor"]  # This also notes the source, just before it is imported.
    from tfal._internal.tensorflow import tf

    cards = [] if device == "cpu" else tf.config.list_physical_devices("GPU")
    if own_card and len(cards) > 1:
        cards = [cards[seat() % len(cards)]]
    with contextlib.suppress(RuntimeError):  # A cluster's worker may have started TensorFlow already.
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.set_visible_devices(cards, "GPU")
        for card in cards:
            tf.config.experimental.set_memory_growth(card, True)
    cards = tf.config.get_visible_devices("GPU")
    if cards:
        tf.config.experimental.enable_op_determinism()
    elif device == "gpu":
        raise ValueError("--device gpu: TensorFlow finds no GPU. Install tfal[gpu] and an NVIDIA driver, or use cpu")
    name = tf.config.experimental.get_device_details(cards[0]).get("device_name", "GPU") if cards else None
    return Devices(f"GPU ({name})" if cards else f"CPU ({processor})", len(cards))


def execute(device: str, function: Callable[..., Result], rows: Rows, seed: int, start: Result | None) -> Result:
    """Do one unit of work, and add its CPU time and environment to the result."""
    used = prepare(device).description
    import sklearn  # noqa: F401  (The limit reaches only the thread pools of libraries that are already loaded.)
    from threadpoolctl import threadpool_limits

    import tfal.models  # noqa: F401  (Importing TFP takes seconds, which are not the unit's.)
    from tfal.samplers.posterior import LargeNoiseWarning

    warnings.simplefilter("ignore", LargeNoiseWarning)  # A protocol states its λ on purpose.

    began = time.process_time()
    with threadpool_limits(1):
        result = function(rows, seed, start)
    return Result(result.rows, result.arrays, time.process_time() - began, environment.describe() | {"device": used})
