"""Files of named arrays with a JSON header, in which damage is always detected.

A file is a NumPy ``.npz`` archive without pickle. Its zip comment, which ends the file, holds the SHA-256 of every
byte before the comment. Files without that comment are held to all that zip itself records.
"""

import hashlib
import json
import lzma
import os
import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil
from numpy.typing import NDArray

from tfal._internal.files import DAMAGE, atomic

_MARK = b"tfal-sha256:"
_SEAL_BYTES = len(_MARK) + 64
_BLOCK_BYTES = 2**20
_END_RECORD = struct.Struct("<4s6xH8xH")  # The signature, the number of members and the comment's length.
_MANY_MEMBERS = 0xFFFF


class DamagedArchive(ValueError):
    """The file is not as tfal wrote it."""


def write(
    path: str | os.PathLike[str],
    header: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    *,
    compress: bool = False,
) -> None:
    """Replace ``path`` atomically. The header must be plain JSON values, and the arrays numbers or text."""
    if "header" in arrays:
        raise ValueError("cannot save an array named 'header': the file's own header has that name")
    members = {name: np.asarray(array) for name, array in arrays.items()}
    for name, array in members.items():
        if array.dtype.hasobject:
            raise ValueError(f"cannot save {name!r}: it holds Python objects, not numbers or text")
    members["header"] = np.frombuffer(json.dumps(dict(header)).encode(), np.uint8)
    with atomic(path) as draft, draft.open("wb+") as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED) as archive:
            archive.comment = bytes(_SEAL_BYTES)
            for name, array in members.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        file.write(_seal(file))


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the header and the arrays, or raise ``DamagedArchive``."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if size > psutil.virtual_memory().total:
                    raise ValueError(f"it unpacks to {size / 1e9:.0f} GB, more than this machine's memory")
                if not archive.comment:
                    _check_unsealed(file, archive)
                elif _seal(file) != file.read():
                    raise ValueError("its checksum does not match")
                arrays = {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
            header = json.loads(arrays.pop("header").tobytes()) if "header" in arrays else None
            if not isinstance(header, dict):
                raise ValueError("it has no header")
        except (*DAMAGE, OSError, OverflowError, lzma.LZMAError) as error:
            raise DamagedArchive(f"{path} is damaged, or was not written by tfal: {error}") from None
    return header, arrays


def _seal(file: IO[bytes]) -> bytes:
    """Return the comment that the file should end with, and leave the file's position where it begins."""
    size, digest = max(file.seek(0, os.SEEK_END) - _SEAL_BYTES, 0), hashlib.sha256()
    file.seek(0)
    for start in range(0, size, _BLOCK_BYTES):
        digest.update(file.read(min(_BLOCK_BYTES, size - start)))
    file.seek(size)
    return _MARK + digest.hexdigest().encode()


def _check_unsealed(file: IO[bytes], archive: zipfile.ZipFile) -> None:
    """Check each member's CRC, and that none is missing: ``zipfile`` skips members after a damaged length."""
    file.seek(-_END_RECORD.size, os.SEEK_END)
    signature, count, comment_bytes = _END_RECORD.unpack(file.read())
    if signature != b"PK\x05\x06" or comment_bytes:
        raise ValueError("its checksum is missing or cut off")
    if count != min(len(set(archive.namelist())), _MANY_MEMBERS):
        raise ValueError(f"it should have {count} members, but lists {len(archive.namelist())}")
    if name := archive.testzip():
        raise ValueError(f"the checksum of {name} does not match")


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)
