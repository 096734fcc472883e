"""Where data that is not bundled is looked for, and how it is fetched."""

import contextlib
import importlib.util
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from tfal._files import DAMAGE, atomic, bundled


class MissingData(OSError):
    """Data that is neither present nor downloadable. The message says which file to put where."""


def cache() -> Path:
    """``TFAL_CACHE``, or else the user's cache folder."""
    return Path(os.environ.get("TFAL_CACHE") or platformdirs.user_cache_dir("tfal", appauthor=False))


def find(name: str) -> Path | None:
    """A file in the package, under ``TFAL_DATA`` or in the cache, in that order."""
    folders = (bundled("data"), os.environ.get("TFAL_DATA"), cache())
    return next((path for folder in folders if folder and (path := Path(folder, name)).is_file()), None)


def package_folder(package: str) -> Path | None:
    """Where a package that ships data is installed, without importing it."""
    spec = importlib.util.find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def fetch(name: str, url: str, check: Callable[[Path], object]) -> Path:
    """``find`` the file, or download it to the cache. It is kept only if ``check`` raises no ValueError."""
    if path := find(name):
        return path
    import pooch

    path = cache() / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as draft:
            pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=30)(url, str(draft), None)
            check(draft)
    except (OSError, ValueError) as error:
        cause = "no connection" if type(error).__name__ == "ConnectionError" else error
        raise MissingData(
            f"could not download {url} ({cause}). Fetch it another way and save it as {path}, "
            f"or as {name} in the folder that TFAL_DATA names"
        ) from None
    return path


def parsed_once(name: str, parse: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The arrays that ``parse`` returns, kept in the cache. A damaged copy is made again."""
    if path := find(name):
        with contextlib.suppress(OSError, *DAMAGE), path.open("rb") as file, np.load(file, allow_pickle=False) as npz:
            return dict(npz)
    arrays, path = parse(), cache() / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as draft:
            np.savez(draft, **arrays)
    except OSError as error:
        warnings.warn(f"could not keep {path}, so it will be parsed again next time: {error}", stacklevel=3)
    return arrays
