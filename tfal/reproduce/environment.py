"""What a stored result records about the code and the machine that made it."""

import functools
import hashlib
import importlib.util
import os
import platform
import subprocess
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

import tfal
from tfal._internal.files import bundled

_PACKAGES = ("tensorflow", "tf-keras", "tensorflow-probability", "numpy", "scipy", "scikit-learn")
_PRESENTATION = {"cli", "plots", "sheet", "report"}
"""Modules and folders that only show results, so an edit to them outdates no unit."""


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


def source() -> dict[str, str | None]:
    """What computes a unit: a hash for each part of tfal's code as it is on disk, and the libraries' versions."""
    package, experiments = Path(tfal.__file__).parent, bundled("experiments")
    files = {path.relative_to(package): path for path in package.rglob("*.py")}
    files |= {"experiments" / path.relative_to(experiments): path for path in experiments.rglob("*.py")}
    hashes: dict[str, Any] = defaultdict(hashlib.sha256)
    for name in sorted(files, key=Path.as_posix):
        if _computes(name.with_suffix("").parts):
            hashes[f"tfal/{name.parts[0]}"].update(files[name].read_bytes().replace(b"\r\n", b"\n"))
    versions = {name: metadata.version(name) for name in _PACKAGES}
    numba = metadata.version("numba") if importlib.util.find_spec("numba") else None
    return {part: each.hexdigest()[:12] for part, each in hashes.items()} | versions | {"numba": numba}


def _computes(module: tuple[str, ...]) -> bool:
    """Whether the module with these parts to its name can bear on a result. An editor's stray file is no module."""
    if module[0] == "reproduce":
        return module[1] in ("units", "worker")
    return all(map(str.isidentifier, module)) and _PRESENTATION.isdisjoint(module)


@functools.cache
def describe() -> dict[str, Any]:
    return {
        "commit": _commit(),
        "source": source(),
        "versions": {"tfal": tfal.__version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _PACKAGES},
        "system": f"{platform.system()} {platform.machine()}",
        "processor": processor(),
        "cores": psutil.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "onednn": os.environ.get("TF_ENABLE_ONEDNN_OPTS"),
    }
