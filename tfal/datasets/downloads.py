"""Where data that is not bundled is looked for, and how it is fetched."""

import contextlib
import hashlib
import importlib.util
import os
import socket
import ssl
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from tfal._internal.files import DAMAGE, atomic, bundled

PAUSES: Sequence[float] = (1, 2, 4)
"""The seconds between one attempt at a download and the next."""
TIMEOUT: float = 30
"""The seconds for which a server may stay silent."""


class MissingData(OSError):
    """Data that is neither present nor downloadable. The message says which file to put where."""


def cache() -> Path:
    """``TFAL_CACHE``, or else the user's cache folder."""
    return Path(os.environ.get("TFAL_CACHE") or platformdirs.user_cache_dir("tfal", appauthor=False))


def find(name: str) -> Path | None:
    """A file in the package, under ``TFAL_DATA`` or in the cache, in that order."""
    folders = (bundled("data"), os.environ.get("TFAL_DATA"), cache())
    return next((path for folder in folders if folder and (path := Path(folder, name)).is_file()), None)


def keep(name: str, content: bytes) -> None:
    """Put a file that another machine has downloaded into the cache, unless it is at hand."""
    if not find(name):
        (cache() / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic(cache() / name) as draft:
            draft.write_bytes(content)


def package_folder(package: str) -> Path | None:
    """Where a package that ships data is installed, without importing it."""
    spec = importlib.util.find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def fetch(name: str, urls: str | Sequence[str], check: Callable[[Path], object]) -> Path:
    """``find`` the file, or download it to the cache from the first of ``urls`` that has it.

    A download is kept only if ``check`` raises no ValueError. A transient failure is tried again after each of
    ``PAUSES``.
    """
    if path := find(name):
        return path
    path, failures = cache() / name, []
    for url in [urls] if isinstance(urls, str) else urls:
        if (cause := _download(url, path, check)) is None:
            return path
        failures.append(f"{url} ({cause})")
    raise MissingData(
        f"could not download {' or '.join(failures)}. Fetch it another way, such as with a browser, "
        f"and save it as {path}, or as {name} in the folder that TFAL_DATA names"
    )


def fetch_verified(name: str, urls: str | Sequence[str], algorithm: str, published: str) -> Path:
    """``fetch`` a file that has a published checksum. A copy that was at hand is checked too."""

    def check(path: Path) -> Path:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
        if found.hexdigest() != published:
            raise ValueError(f"{path} is damaged or is not the published file: its checksum differs")
        return path

    return check(fetch(name, urls, check))


def _download(url: str, path: Path, check: Callable[[Path], object]) -> str | None:
    """Return None once the file is in place, or else why it is not."""
    import pooch

    # The retries of urllib3 end once the headers have arrived, and those of pooch repeat a 404 as well.
    attempts = 0
    while True:
        attempts += 1
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as draft:
                pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=TIMEOUT)(url, str(draft), None)
                check(draft)
            return None
        except (OSError, ValueError) as error:
            cause, transient = _diagnosis(error)
        if not transient or attempts > len(PAUSES):
            return cause if attempts == 1 else f"{cause}; tried {attempts} times"
        time.sleep(PAUSES[attempts - 1])


def _diagnosis(error: BaseException) -> tuple[str, bool]:
    """Why a download failed, and whether another attempt could succeed."""
    import requests

    if isinstance(error, requests.HTTPError) and (answer := error.response) is not None:
        status = answer.status_code
        return f"the server answered HTTP {status} {answer.reason}", status in (408, 429) or status >= 500
    if not isinstance(error, requests.ConnectionError | requests.Timeout | requests.exceptions.ChunkedEncodingError):
        return str(error), False
    place = "proxy" if isinstance(error, requests.exceptions.ProxyError) else "server"
    # The errors of requests wrap those of urllib3, which wrap the system's.
    while inner := error.__cause__ or next((part for part in error.args if isinstance(part, BaseException)), None):
        error = inner
    cause = f"the connection to the {place} failed: {error}"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"{cause}; set REQUESTS_CA_BUNDLE to a PEM file with the intermediate and root certificates", False
    return cause, not (isinstance(error, socket.gaierror) and error.errno == socket.EAI_NONAME)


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
