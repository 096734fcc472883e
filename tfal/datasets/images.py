"""The image sets of the BALanCe experiments, as bytes ``[images, height, width, channels]`` with class numbers."""

import string
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfal._internal.checks import whole_number
from tfal.datasets import downloads, image_files
from tfal.datasets.image_files import Bytes

CLASSES = {
    "mnist": 10,
    "repeated-mnist": 10,
    "fashion-mnist": 10,
    "emnist-balanced": 47,
    "emnist-bymerge": 47,
    "emnist-byclass": 62,
    "cinic-10": 10,
    "emnist-part-balanced": 47,
    "emnist-part-merged": 47,
    "cifar-10-part": 10,
}
NAMES = tuple(CLASSES)

_BY_CLASS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_BY_MERGE = string.digits + string.ascii_uppercase + "abdefghnqrt"
_NOISE_STD = 0.03


class Images(NamedTuple):
    x_train: Bytes
    y_train: NDArray[np.intp]
    x_test: Bytes
    y_test: NDArray[np.intp]


def load(name: str) -> Images:
    """One of ``NAMES``, from ``TFAL_DATA`` or the cache, or else from its publisher.

    Three are small stand-ins, not the published sets. ``emnist-part-merged`` is ByClass's test split with ByMerge's
    classes, a quarter of each kept for testing; ``emnist-part-balanced`` has 400 of those images in each class; and
    ``cifar-10-part`` has 1,000 training and 400 test images of each CIFAR-10 class.

    ``repeated-mnist`` has each training image three times, so take a validation set from ``mnist`` and pass the
    rest to ``repeated`` if you need one.
    """
    if name not in CLASSES:
        raise ValueError(f"there is no image set {name!r}; choose from {', '.join(NAMES)}")
    if name == "repeated-mnist":
        plain = load("mnist")
        return Images(*repeated(plain.x_train, plain.y_train, 3), plain.x_test, plain.y_test)
    x_train, y_train, x_test, y_test = _read(name)
    for x, y in ((x_train, y_train), (x_test, y_test)):
        if x.ndim < 3 or y.shape != x.shape[:1] or y.max() >= CLASSES[name]:
            raise ValueError(f"the files of {name} do not hold one label of {CLASSES[name]} classes for each image")
    x_train, x_test = (np.array(x.reshape(*x.shape[:3], -1), order="C") for x in (x_train, x_test))
    return Images(x_train, y_train.astype(np.intp), x_test, y_test.astype(np.intp))


def repeated(x: Bytes, y: NDArray[np.intp], repeats: int, *, seed: int = 0) -> tuple[Bytes, NDArray[np.intp]]:
    """Each image ``repeats`` times, with Gaussian noise of 3% of the range, clipped and rounded to bytes."""
    x, repeats = np.asarray(x), whole_number("repeats", repeats, 1)
    if x.dtype != np.uint8 or len(x) != len(y):
        raise ValueError(f"x must be uint8, with a label for each image: it is {x.dtype}, with {len(y)} for {len(x)}")
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    noisy = (x + 255 * _NOISE_STD * rng.standard_normal(x.shape, np.float32) for _ in range(repeats))
    return np.concatenate([copy.clip(0, 255).round().astype(np.uint8) for copy in noisy]), np.tile(y, repeats)


def location(name: str) -> str | None:
    """The folder that has the set's files, if one has."""
    if name.endswith("mnist"):
        choices = [image_files.idx_names(_idx_folder(name))]
    elif name.startswith("emnist"):
        choices = [image_files.emnist_names(*_emnist_parts(name)), [image_files.EMNIST]]
    else:
        choices = [[image_files.CINIC]] if name == "cinic-10" else [image_files.CIFAR_PART, [image_files.CIFAR]]
    found = (list(map(downloads.find, files)) for files in choices)
    return next((str(paths[0].parent) for paths in found if paths[0] and all(paths)), None)


def _idx_folder(name: str) -> str:
    return "fashion_mnist" if name == "fashion-mnist" else "mnist"


def _emnist_parts(name: str) -> list[str]:
    """The publisher's splits that a set is made from. The small stand-ins need only one."""
    split = name.removeprefix("emnist-")
    return ["byclass-test"] if "part" in name else [f"{split}-train", f"{split}-test"]


def _read(name: str) -> list[Any]:
    if name.endswith("mnist"):
        return image_files.idx_set(_idx_folder(name))
    if name == "cinic-10":
        return image_files.cinic()
    if name == "cifar-10-part":
        x, y, x_test, y_test = image_files.cifar()
        train, test = _place_in_class(y) < 1000, _place_in_class(y_test) < 400
        return [x[train], y[train], x_test[test], y_test[test]]
    arrays = image_files.emnist(*_emnist_parts(name))
    if "part" not in name:
        return arrays
    # ByMerge gives a small letter the class of its capital where the two look alike.
    merged = np.array([_BY_MERGE.index(c if c in _BY_MERGE else c.upper()) for c in _BY_CLASS])
    x, y = arrays[0], merged[arrays[1]]
    place = _place_in_class(y)
    kept = place < (400 if name == "emnist-part-balanced" else len(y))
    train, test = kept & (place % 4 > 0), kept & (place % 4 == 0)
    return [x[train], y[train], x[test], y[test]]


def _place_in_class(y: NDArray[Any]) -> NDArray[np.intp]:
    """How many earlier rows have each row's class."""
    order, place = np.argsort(y, kind="stable"), np.empty(len(y), np.intp)
    place[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return place
