"""The gzipped IDX format of MNIST and its relatives."""

import gzip
import hashlib
import math
import zlib

import numpy as np
from numpy.typing import NDArray


def read(packed: bytes, name: object, md5: str | None = None) -> NDArray[np.uint8]:
    """The array in a gzipped IDX file, which errors call ``name``.

    ``md5`` is that of the unpacked bytes, since copies of one file are packed in different ways.
    """
    try:
        content = gzip.decompress(packed)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{name} is damaged: {error}") from None
    if md5 and hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
        raise ValueError(f"{name} is not the published file: its checksum differs")
    # The header has two zero bytes, the type (8 for bytes), the number of axes, and four bytes for each axis's size.
    start = 4 + 4 * content[3] if content[:3] == b"\0\0\x08" and len(content) > 3 else 0
    shape = [int.from_bytes(content[i : i + 4]) for i in range(4, start, 4)]
    if not shape or len(content) != start + math.prod(shape):
        raise ValueError(f"{name} is not a whole IDX file of bytes")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
