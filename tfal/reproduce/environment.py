"""What a stored result records about the code and the machine that made it."""

import functools
import os
import platform
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

import tfal

_PACKAGES = ("tensorflow", "tf-keras", "tensorflow-probability", "numpy", "scipy", "scikit-learn")


def _commit() -> str | None:
    root = Path(tfal.__file__).parent.parent
    if not (root / ".git").exists():
        return None

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=root, capture_output=True, text=True, check=True).stdout.strip()

    try:
        return git("rev-parse", "HEAD") + ("+changes" if git("status", "--porcelain", "tfal", "experiments") else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


@functools.cache
def describe() -> dict[str, Any]:
    return {
        "commit": _commit(),
        "versions": {"tfal": tfal.__version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _PACKAGES},
        "system": f"{platform.system()} {platform.machine()}",
        "processor": processor(),
        "cores": psutil.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "onednn": os.environ.get("TF_ENABLE_ONEDNN_OPTS"),
    }


def version_of(described: dict[str, Any]) -> str:
    """The versions of tfal and TensorFlow in what ``describe`` gave, with the commit if tfal ran from a checkout."""
    versions, commit = described["versions"], described["commit"]
    return f"tfal {versions['tfal']}{f' at {commit[:7]}' if commit else ''} with TensorFlow {versions['tensorflow']}"
