"""The gradients of a convolution that max-pooling follows, as a loop compiled by Numba.

Pooling, ReLU and dropout leave about one in sixteen of the upstream gradients. The loop visits only those.
"""

import numba
import numpy as np

from tfal.models.base import Floats


@numba.njit(fastmath={"contract"})
def gradients(images: Floats, kernel: Floats, upstream: Floats, in_images_too: bool) -> tuple[Floats, Floats]:
    """The gradients in the images and in the kernel, which has the shape ``[outputs, size, size, inputs]``."""
    count, height, _, inputs = images.shape
    outputs, size = kernel.shape[:2]
    lines, filters = images.reshape(count, height, -1), kernel.reshape(outputs, -1)
    in_lines, in_filters = np.zeros_like(lines), np.zeros_like(filters)
    patch, in_patch, active = np.empty_like(filters[0]), np.empty_like(filters[0]), np.empty(outputs, np.uintp)
    run = np.uintp(size * inputs)  # A patch is ``size`` such runs. Unsigned positions let the loops be vectorised.
    for image, row, column in np.ndindex(upstream.shape[:3]):
        found, left = 0, np.uintp(column * inputs)
        for output in range(outputs):
            active[found] = output
            found += upstream[image, row, column, output] != 0
        if not found:
            continue
        for u in range(size):
            for k in range(run):
                patch[np.uintp(u) * run + k] = lines[image, row + u, left + k]
        for a in range(found):
            output, factor = active[a], upstream[image, row, column, active[a]]
            for k in range(len(patch)):
                in_filters[output, k] += factor * patch[k]
        if in_images_too:
            in_patch[:] = 0
            for a in range(found):
                output, factor = active[a], upstream[image, row, column, active[a]]
                for k in range(len(patch)):
                    in_patch[k] += factor * filters[output, k]
            for u in range(size):
                for k in range(run):
                    in_lines[image, row + u, left + k] += in_patch[np.uintp(u) * run + k]
    return in_lines.reshape(images.shape), in_filters.reshape(kernel.shape)
