"""``tfal.reproduce.run``, and a user's own sampler on the learning curves."""

import sys

import numpy as np
import pytest

import tfal
from tfal.datasets import images, qm9
from tfal.reproduce import items, scheduling

MINE = """
import numpy as np
from tfal.samplers import Selection

def first(model, x_candidates, x_labelled, n, seed):
    return Selection(np.arange(n), np.zeros(n))

def broken(model, x_candidates, x_labelled, n, seed):
    return model.no_such_method()
"""
TINY = {"hidden": 8, "epochs": 2, "rounds": 2, "labels": 40, "per_round": 20, "pool": 200, "validation": 50}

SCRIPT = f"""
import pathlib, tfal
print("began")
options = {TINY!r} | {{"samplers": ["random", "mine.py:first"], "jobs": 1}}
before = tfal.reproduce.run("fig-6.9", seeds=2, **options)
mine = pathlib.Path("mine.py")
mine.write_text(mine.read_text().replace("np.arange(n)", "np.arange(n) + n"))
after = tfal.reproduce.run("fig-6.9", seeds=2, **options)

changed = before.table["rmse"] != after.table["rmse"]
assert changed.equals((after.table["sampler"] == "mine.py:first") & (after.table["labels"] > 40))
assert after.figure.axes[0].get_legend_handles_labels()[1] == ["Random", "first (mine.py)"]
assert after.figure.get_suptitle() == "Samplers with the BNN on Housing"
assert after.figure._repr_png_().startswith(b"\\x89PNG")
own = after.claims[after.claims["claim"].str.contains("mine.py:first")]
assert len(own) and own["ours"].notna().all() and set(own["published"]) == {{"none"}}
assert set(after.claims["verdict"]) == {{"", "not run"}}
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(MINE)


@pytest.mark.usefixtures("mine")
def test_a_script_without_a_main_guard_gets_new_results_from_an_edited_sampler(tmp_path, python):
    (tmp_path / "script.py").write_text(SCRIPT)
    process = python("script.py", cwd=tmp_path)
    assert process.stdout == "began\n"
    assert "4 of 6 units are already" in process.stderr


@pytest.mark.usefixtures("mine")
def test_a_cluster_is_sent_the_sampler_and_names_the_line_that_failed(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 1, "threads_per_worker": 1}
    with distributed.LocalCluster(**options) as cluster:
        values = TINY | {"seeds": 1, "scheduler": cluster.scheduler_address}
        assert tfal.reproduce.run("fig-6.9", samplers="mine.py:first", **values).table["labels"].max() == 80
        with pytest.raises(ValueError, match=r"incomplete.*mine.py:broken failed at line 9: AttributeError"):
            tfal.reproduce.run("fig-6.9", samplers="mine.py:broken", **values)


SMALL = {
    "labels": 4, "per_round": 3, "rounds": 1, "pool": 40, "validation": 20, "epochs": 1, "hidden": 4, "features": 4,
    "iterations": 5, "channels": "4,4", "examples": 64, "reference": 20, "test": 20, "seeds": 1,
}  # fmt: skip


@pytest.mark.usefixtures("mine")
@pytest.mark.parametrize(("name", "labels"), [("fig-6.12", 7), ("fig-6.14", 7), ("balance-b", 23)])
def test_the_molecules_the_satellite_and_the_images_label_what_an_own_sampler_picks(name, labels):
    if not {"fig-6.12": qm9.location(), "balance-b": images.location("mnist")}.get(name, True):
        pytest.skip("needs the qm9 extra, or MNIST under TFAL_DATA")
    settings = {key: str(value) for key, value in SMALL.items()} | {"samplers": "mine.py:first"}
    units, result = scheduling.distinct(items.catalogue()[name].at("quick", settings).units).values(), None
    for unit in units:
        result = unit.function(unit.data.rows(0), 0, result)
    np.testing.assert_array_equal(result.arrays["labelled"], np.arange(labels))
    assert [unit.is_own for unit in units] == [False, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"item": "6.4"}, "several items"),
        ({"scale": "large"}, "scale takes quick"),
        ({"seeds": 0}, "seeds must be positive"),
        ({"round": 3}, "did you mean rounds"),
        ({"samplers": ["random", len]}, "FILE.py:FUNCTION, not '<built-in"),
        ({"jobs": 0}, "jobs must be"),
        ({"device": "cuda"}, "device takes"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        tfal.reproduce.run(**{"item": "fig-6.9"} | arguments)
