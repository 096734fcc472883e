"""Where data that is not bundled is looked for, and how it is fetched."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

from tfal._files import atomic, bundled


class MissingData(OSError):
    """Data that is neither present nor downloadable. The message says which file to put where."""


def cache() -> Path:
    """``TFAL_CACHE``, or else the user's cache folder."""
    return Path(os.environ.get("TFAL_CACHE") or platformdirs.user_cache_dir("tfal", appauthor=False))


def find(name: str) -> Path | None:
    """A file in the package, under ``TFAL_DATA`` or in the cache, in that order."""
    folders = (bundled("data"), os.environ.get("TFAL_DATA"), cache())
    return next((path for folder in folders if folder and (path := Path(folder, name)).is_file()), None)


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
