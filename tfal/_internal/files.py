"""Where the bundled folders are, and how every file is written."""

import contextlib
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)
"""What reading a damaged zip archive can raise."""


def bundled(name: Literal["data", "experiments", "results"]) -> Path:
    """A folder that lies inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    in_wheel = (package / "data").is_dir()
    return (package if in_wheel else package.parent) / name


@contextlib.contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces ``path`` once the block ends well.

    A reader sees the old file or the new one, whole, even if the writer is killed. The system's errors in writing,
    such as a full disk, are raised with the name of ``path``.
    """
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path.name}: the folder {path.parent} does not exist")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not a plain file")
    draft = path.with_name(f".{secrets.token_hex(6)}.{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        # The block may also read other files or the network, and those errors are not about this file.
        elsewhere = error.filename is not None and draft.name not in str(error.filename)
        if error.errno is None or elsewhere or isinstance(error, ConnectionError | TimeoutError):
            raise
        named = type(error)(f"cannot write {path}: {error.strerror}")
        named.errno = error.errno
        raise named from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
