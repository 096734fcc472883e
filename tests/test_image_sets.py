"""The files here are mock-ups of the publishers' layouts, served from a local server, unless a test says real."""

import functools
import gzip
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tfal.cli import main
from tfal.datasets import downloads, image_files, images
from tfal.reproduce import items

RNG = np.random.default_rng(0)
GREY, COLOUR = RNG.integers(0, 256, (4, 28, 28), np.uint8), RNG.integers(0, 256, (4, 32, 32, 3), np.uint8)
LABELS = np.array([0, 3, 3, 9], np.uint8)


def as_idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def md5(content):
    return hashlib.md5(content).hexdigest()


def as_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def publish(tmp_path, monkeypatch):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    def put(name, content):
        (tmp_path / "served" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "served" / name).write_bytes(content)
        if name in image_files.ARCHIVES:
            monkeypatch.setitem(image_files.ARCHIVES, name, ("", md5(content)))

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TFAL_IMAGES_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TFAL_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("TFAL_DATA", raising=False)
        yield put
        server.shutdown()


def test_mnist_is_kept_only_with_the_published_checksum(publish, monkeypatch, tmp_path, capsys):
    contents = [as_idx(GREY), as_idx(LABELS)] * 2
    for name, content in zip(image_files.idx_names("mnist"), contents, strict=True):
        publish(name, gzip.compress(content))
    with pytest.raises(downloads.MissingData, match="checksum.*TFAL_DATA"):
        images.load("mnist")
    assert not list((tmp_path / "cache").rglob("*.gz"))
    monkeypatch.setitem(image_files.IDX_SETS, "mnist", ("", " ".join(map(md5, contents))))
    assert main(["data", "download", "mnist"]) == 0
    assert "\nmnist: present" in capsys.readouterr().out
    np.testing.assert_array_equal(images.load("mnist").x_test, GREY[..., None])
    assert images.load("repeated-mnist").y_train.tolist() == LABELS.tolist() * 3


@pytest.mark.parametrize("split", ["balanced", "bymerge", "byclass"])
def test_emnist_comes_upright_from_the_archive(publish, split):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for part, count in (("train", 4), ("test", 2)):
            archive.writestr(f"gzip/emnist-{split}-{part}-images-idx3-ubyte.gz", gzip.compress(as_idx(GREY[:count])))
            archive.writestr(f"gzip/emnist-{split}-{part}-labels-idx1-ubyte.gz", gzip.compress(as_idx(LABELS[:count])))
    publish(image_files.EMNIST, buffer.getvalue())
    loaded = images.load(f"emnist-{split}")
    np.testing.assert_array_equal(loaded.x_train[..., 0], GREY.swapaxes(1, 2))
    assert loaded.y_test.tolist() == [0, 3]


def test_cinic_joins_training_and_validation_and_makes_grey_images_rgb(publish):
    def png(array):
        buffer = io.BytesIO()
        Image.fromarray(array).save(buffer, "png")
        return buffer.getvalue()

    members = {"valid/cat/1.png": COLOUR[1], "train/truck/2.png": COLOUR[0], "test/dog/3.png": COLOUR[2, ..., 0]}
    publish(image_files.CINIC, as_tar({name: png(array) for name, array in members.items()} | {"README.md": b""}))
    for _ in ("parsed", "cached"):
        loaded = images.load("cinic-10")
        np.testing.assert_array_equal(loaded.x_train, COLOUR[:2])
        np.testing.assert_array_equal(loaded.x_test[0], COLOUR[2][..., [0, 0, 0]])
        assert (loaded.y_train.tolist(), loaded.y_test.tolist()) == ([9, 3], [5])


def test_cifar_is_read_from_the_binary_archive(publish):
    records = np.column_stack([LABELS, COLOUR.transpose(0, 3, 1, 2).reshape(4, -1)])
    parts = {"data_batch_2": records[2:], "data_batch_1": records[:2], "test_batch": records[:1]}
    publish(image_files.CIFAR, as_tar({f"cifar-10-batches-bin/{k}.bin": v.tobytes() for k, v in parts.items()}))
    np.testing.assert_array_equal(images.load("cifar-10-part").x_train, COLOUR)


@pytest.mark.parametrize(
    "content",
    [b"<html>", gzip.compress(as_idx(GREY))[:99], gzip.compress(as_idx(GREY)[:99])],
    ids=["web page", "cut off", "short"],
)
def test_a_damaged_file_is_named(publish, content, tmp_path):
    (tmp_path / "cache/emnist").mkdir(parents=True)
    for name in image_files.emnist_names("byclass-test"):
        (tmp_path / "cache" / name).write_bytes(content)
    with pytest.raises(ValueError, match="emnist-byclass-test-images"):
        images.load("emnist-part-merged")


@pytest.mark.parametrize("arguments", [(GREY / 255, LABELS, 2), (GREY, LABELS[:2], 2), (GREY, LABELS, 2.5)])
def test_repeating_refuses_what_it_would_garble(arguments):
    with pytest.raises(ValueError, match="uint8|repeats"):
        images.repeated(*arguments)


def real(name):
    if not images.location(name):
        pytest.skip(f"needs {name} under TFAL_DATA")
    return images.load(name)


@pytest.mark.parametrize(("name", "first"), [("mnist", [5, 0, 4, 1, 9]), ("fashion-mnist", [9, 0, 0, 3, 0])])
def test_the_real_sets(name, first):
    loaded = real(name)
    assert (loaded.x_train.shape, loaded.y_train[:5].tolist()) == ((60_000, 28, 28, 1), first)


def test_the_real_stand_ins():
    loaded = real("emnist-part-balanced")
    assert (set(np.bincount(loaded.y_train)), set(np.bincount(loaded.y_test)), loaded.y_test.max()) == (
        {300},
        {100},
        46,
    )
    assert set(np.bincount(real("cifar-10-part").y_train)) == {1000}


def test_repeated_mnist_is_split_before_it_is_copied():
    real("mnist")
    data = items.catalogue()["balance-c"].at("quick", {"pool": "500"}).units[0].data
    rows, plain = vars(data.rows(0)), vars(replace(data, repeats=0).rows(0))
    assert np.bincount(rows["y"][:20]).tolist() == [2] * 10
    noise = rows["x"][20:].reshape(3, 500, 28, 28, 1) - plain["x"][20:].astype(float)
    assert noise[:, abs(plain["x"][20:] - 128.0) < 90].std() == pytest.approx(0.03 * 255, rel=0.03)
    parts = np.concatenate([plain[name] for name in ("x", "x_validation", "x_reference")])
    assert len({image.tobytes() for image in parts}) == len(parts)
