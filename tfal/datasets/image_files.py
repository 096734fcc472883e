"""The image sets' files and VGG-16's weights: publishers, checksums, layouts. ``TFAL_IMAGES_URL`` names a mirror."""

import os
import tarfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal.datasets import downloads, idx

Bytes = NDArray[np.uint8]

IDX_FILES = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")
IDX_SETS = {
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "6bbc9ace898e44ae57da46a324031adb a25bea736e30d166cdddb491f175f624 "
        "2646ac647ad5339dbf082846283269ea 27ae3e4e09519cfbb04c329615203637",
    ),
    "fashion_mnist": (
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
        "f4a8712d7a061bf5bd6d2ca38dc4d50a 9018921c3c673c538a1fc5bad174d6f9 "
        "8181f5470baa50b63fa0f6fddb340f0a 15d484375f8d13e6eb1aabb0c3f46965",
    ),
}
EMNIST, CINIC, CIFAR = "emnist/gzip.zip", "cinic10/CINIC-10.tar.gz", "cifar10/cifar-10-binary.tar.gz"
VGG16 = "vgg16/vgg16_weights_tf_dim_ordering_tf_kernels_notop.h5"
ARCHIVES = {
    EMNIST: ("https://biometrics.nist.gov/cs_links/EMNIST", "58c8d27c78d21e728a6bc7b3cc06412e"),
    CINIC: ("https://datashare.ed.ac.uk/bitstream/handle/10283/3192", "6ee4d0c996905fe93221de577967a372"),
    CIFAR: ("https://www.cs.toronto.edu/~kriz", "c32a1d4ab5d03f1284b67883e8d87530"),
    VGG16: ("https://storage.googleapis.com/tensorflow/keras-applications/vgg16", "6d6bbae143d832006294945121d1f1fc"),
}
NEWER_ADDRESSES = {
    CINIC: (
        "https://datashare.ed.ac.uk/server/api/core/bitstreams/e8e186cc-2688-48f1-aa5a-3fda1a43f8b6/content",
        "https://datashare.ed.ac.uk/bitstreams/e8e186cc-2688-48f1-aa5a-3fda1a43f8b6/download",
    ),
}
OBJECTS = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")


def _urls(name: str, publisher: str) -> list[str]:
    if mirror := os.environ.get("TFAL_IMAGES_URL"):
        return [f"{mirror.rstrip('/')}/{name}"]
    return [*NEWER_ADDRESSES.get(name, ()), f"{publisher}/{Path(name).name}"]


def idx_names(folder: str) -> list[str]:
    return [f"{folder}/{file}-ubyte.gz" for file in IDX_FILES]


def idx_set(folder: str) -> list[Bytes]:
    """MNIST's or Fashion-MNIST's training images and labels, and test images and labels."""
    publisher, sums = IDX_SETS[folder]

    def part(name: str, md5: str) -> Bytes:
        def read(path: Path) -> Bytes:
            return idx.read(path.read_bytes(), path, md5)

        return read(downloads.fetch(name, _urls(name, publisher), read))

    return list(map(part, idx_names(folder), sums.split()))


def _archive(name: str) -> Path:
    publisher, md5 = ARCHIVES[name]
    return downloads.fetch_verified(name, _urls(name, publisher), "md5", md5)


def vgg16_weights() -> Path:
    """Keras's ImageNet weights for VGG-16 without its dense layers, downloaded unless present."""
    return _archive(VGG16)


def emnist_names(*parts: str) -> list[str]:
    return [f"emnist/emnist-{part}-{file}-ubyte.gz" for part in parts for file in ("images-idx3", "labels-idx1")]


def emnist(*parts: str) -> list[Bytes]:
    """Upright images and labels of parts such as ``balanced-train``, from their own files or the archive."""
    names = emnist_names(*parts)
    if not (arrays := _unpacked(names)):
        with zipfile.ZipFile(_archive(EMNIST)) as archive:
            arrays = [idx.read(archive.read(f"gzip/{Path(name).name}"), name) for name in names]
    return [array.swapaxes(1, 2) if array.ndim == 3 else array for array in arrays]


def _unpacked(names: list[str]) -> list[Bytes]:
    """The arrays of these IDX files if all are present outside their archive, and otherwise none."""
    paths = [path for name in names if (path := downloads.find(name))]
    return [idx.read(path.read_bytes(), path) for path in paths] if len(paths) == len(names) else []


def cinic() -> list[Bytes]:
    """The publisher's training and validation parts together, and the test part."""

    def parse() -> dict[str, Any]:
        from PIL import Image
        from tqdm import tqdm

        train: list[tuple[str, int, Bytes]] = []
        test: list[tuple[str, int, Bytes]] = []
        with tarfile.open(_archive(CINIC)) as archive:
            for member in tqdm(archive, "reading CINIC-10", 270_000, disable=None):
                if member.name.endswith(".png") and (file := archive.extractfile(member)):
                    part, kind, _ = member.name.split("/")[-3:]
                    image = np.asarray(Image.open(file).convert("RGB"))
                    (test if part == "test" else train).append((member.name, OBJECTS.index(kind), image))
        arrays = []
        for found in (train, test):
            _, labels, images = zip(*sorted(found), strict=True)
            arrays += [np.array(images, np.uint8), np.array(labels, np.uint8)]
        return {str(i): array for i, array in enumerate(arrays)}

    return list(downloads.parsed_once("cinic10/parsed-1.npz", parse).values())


CIFAR_PART = [
    f"cifar10/cifar10-{part}-subset-{file}-ubyte.gz"
    for part in ("train", "test")
    for file in ("images-idx4", "labels-idx1")
]


def cifar() -> list[Bytes]:
    """The files of ``CIFAR_PART`` where they are present, and otherwise all of CIFAR-10."""
    if arrays := _unpacked(CIFAR_PART):
        return arrays
    with tarfile.open(_archive(CIFAR)) as archive:
        files = {m.name: file.read() for m in archive if m.name.endswith(".bin") and (file := archive.extractfile(m))}
    for kind in ("data_batch", "test_batch"):
        content = b"".join(files[name] for name in sorted(files) if kind in name)
        records = np.frombuffer(content, np.uint8).reshape(-1, 1 + 3 * 32 * 32)  # A label, then an image.
        arrays += [records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), records[:, 0]]
    return arrays
