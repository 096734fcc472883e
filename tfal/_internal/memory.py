"""How much more memory this process may use."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def free_bytes() -> int:
    """The memory left under the tightest limit: the machine's, a ``ulimit``, or a container's or batch job's."""
    process, left = psutil.Process(), [psutil.virtual_memory().available]
    if sys.platform == "linux":
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                left.append(limit - size)
        left += [limit - used.rss for limit in _group_limits()]
    return max(min(left), 0)


def spare_address_space() -> None:
    """Under ``ulimit -v``, let all threads share two heaps, unless ``MALLOC_ARENA_MAX`` says otherwise.

    glibc reserves 64 MB of addresses for each thread's heap. TensorFlow starts dozens of threads, and aborts when
    the limit leaves no room for the next.
    """
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        limited = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] != psutil.RLIM_INFINITY
        if limited and hasattr(libc := ctypes.CDLL(None), "mallopt"):
            libc.mallopt(_M_ARENA_MAX, 2)


def _group_limits() -> Iterator[int]:
    """The memory limits of the process's control groups and of their parents, in either version of that interface."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        group = Path(name.lstrip("/"))
        file = "memory.limit_in_bytes" if controllers else "memory.max"  # Version 2 names no controllers.
        for folder in (group, *group.parents):
            # A group without a limit has no such file, or the word "max" in it.
            with contextlib.suppress(OSError, ValueError):
                yield int((_GROUPS / controllers / folder / file).read_text())
