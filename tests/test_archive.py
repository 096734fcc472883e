import errno
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tfal import ActiveLearner
from tfal._internal import archive
from tfal.reproduce.store import Store
from tfal.reproduce.units import Result

FORMATS = Path(__file__).parent / "formats"
HEADER = {"format": "test", "rows": [1.5, "é"]}
ARRAYS = {"file": np.arange(3.0), "model/names": np.array(["a", "bc"])}
UNIT = SimpleNamespace(key="network-1", identity={"seed": 0})
ONE_BIT = [folder / "shared/cases/one_bit.tfal" for folder in Path(__file__).parents]
EITHER = pytest.mark.parametrize("compress", [False, True])


def flipped(path):
    """Flip every third bit of the file in turn."""
    whole = path.read_bytes()
    with path.open("rb+", buffering=0) as file:
        for place, byte in enumerate(whole):
            for bit in range(place % 3, 8, 3):
                file.seek(place)
                file.write(bytes([byte ^ 1 << bit]))
                yield
            file.seek(place)
            file.write(bytes([byte]))


@EITHER
def test_a_file_comes_back_whole_and_numpy_reads_it(compress, tmp_path):
    archive.write(tmp_path / "file", HEADER, ARRAYS, compress=compress)
    np.testing.assert_equal(archive.read(tmp_path / "file"), (HEADER, ARRAYS))
    with np.load(tmp_path / "file") as npz:
        np.testing.assert_equal({name: npz[name] for name in ARRAYS}, ARRAYS)


@EITHER
def test_a_flipped_bit_or_another_length_is_detected(compress, tmp_path):
    path = tmp_path / "file"
    archive.write(path, HEADER, ARRAYS, compress=compress)
    for _ in flipped(path):
        with pytest.raises(archive.DamagedArchive, match="file is damaged"):
            archive.read(path)
    whole = path.read_bytes()
    for content in [whole + b"\0", *(whole[:size] for size in range(0, len(whole), 3))]:
        path.write_bytes(content)
        with pytest.raises(archive.DamagedArchive):
            archive.read(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_no_flipped_bit_changes_what_a_file_without_a_checksum_gives(save, tmp_path):
    # A name of 18 characters makes an entry of 64 bytes, which one flipped bit of a length can skip.
    path, arrays = tmp_path / "file.npz", {"rows": np.arange(3), "model/weight_0": np.ones(2)}
    save(path, header=np.frombuffer(json.dumps(HEADER).encode(), np.uint8), **arrays)
    for _ in flipped(path):
        try:
            found = archive.read(path)
        except archive.DamagedArchive:
            continue
        np.testing.assert_equal(found, (HEADER, arrays))


@pytest.mark.parametrize("name", ["learner-1.tfal", "network-6e47e75f0116440bde71be24.npz"])
def test_files_of_version_1_open_whole(name):
    header, arrays = archive.read(FORMATS / name)
    with np.load(FORMATS / name) as npz:
        np.testing.assert_equal(arrays, {key: npz[key] for key in npz if key != "header"})
    assert header["version"] == 1


def test_a_missing_file_is_not_damage_and_a_refused_write_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError):
        archive.read(tmp_path / "file")
    for arrays, cause in [({"x": np.array([None])}, "Python objects"), ({"header": np.ones(1)}, "named 'header'")]:
        with pytest.raises(ValueError, match=cause):
            archive.write(tmp_path / "file", HEADER, arrays)
    assert not list(tmp_path.iterdir())


def test_a_unit_with_any_of_a_thousand_flipped_bits_counts_as_missing_with_a_warning(tmp_path):
    store, path = Store(tmp_path), tmp_path / "network-1.npz"
    store.put(UNIT, Result([{"rmse": 0.5}], ARRAYS))
    np.testing.assert_equal(vars(store.get(UNIT)), vars(Result([{"rmse": 0.5}], ARRAYS)))
    whole = path.read_bytes()
    for bit in np.random.default_rng(0).choice(8 * len(whole), 1000, replace=False).tolist():
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        with pytest.warns(UserWarning, match="network-1.npz is damaged"):
            assert store.get(UNIT) is None


def test_a_full_disk_names_the_file_and_keeps_the_earlier_one(tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = Store(tmp_path)
    store.put(UNIT, Result([{"rmse": 0.5}]))
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="cannot write .*network-1.npz: No space left on device"):
        store.put(UNIT, Result([]))
    assert store.get(UNIT).rows == [{"rmse": 0.5}]
    assert [path.name for path in tmp_path.iterdir()] == ["network-1.npz"]


def test_the_shared_learner_with_one_flipped_bit_is_damaged():
    if not (found := [path for path in ONE_BIT if path.exists()]):
        pytest.skip("needs ../shared/cases")
    with pytest.raises(ValueError, match="one_bit.tfal is damaged"):
        ActiveLearner.load(found[0])
