import json
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tfal import ActiveLearner, defaults, samplers, simulation
from tfal._internal import saving
from tfal.models import BNN

FORMATS = Path(__file__).parent / "formats"


class Own:
    task, target_scale = "regression", 1.0

    def fit(self, x, y, **options):
        self.labels = len(y)

    def draws(self, x, n_draws, seed=0):
        return np.random.default_rng(seed).normal(size=(n_draws, len(x)))


RESUME = """
import sys, numpy as np, tfal
learner, y = tfal.ActiveLearner.load(sys.argv[1]), np.load(sys.argv[2])
for _ in range(2):
    rows = learner.ask(4).indices
    learner.tell(rows, y[rows])
    print(*rows)
"""


def test_a_fresh_process_goes_on_as_the_unbroken_run_does(xy, tmp_path, python):
    x, y = xy
    learner = ActiveLearner(BNN((12, 12), seed=3), x, "gpa", 9, {"epochs": 4}, sampler_options={"n_draws": 20})
    learner.tell(range(10), y[:10])
    list(simulation.rounds(learner, y, [4, 4]))
    learner.tell(learner.ask(3).indices[:1], [0.5])
    learner.save(tmp_path / "learner")
    np.save(tmp_path / "y.npy", y)
    unbroken = [" ".join(map(str, rows)) for rows in simulation.rounds(learner, y, [4, 4])][1:]
    assert python("-c", RESUME, tmp_path / "learner", tmp_path / "y.npy").stdout.splitlines() == unbroken


KILLED = """
import os, signal, sys, numpy as np
from tfal._internal import saving
def killed(file, array, **options):
    file.write(b"half a file")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
np.lib.format.write_array = killed
saving.write(sys.argv[1], {}, {}, object(), np.ones((2, 2)))
"""


def test_a_kill_during_a_save_leaves_the_previous_one(tmp_path, python):
    learner = ActiveLearner(Own(), np.ones((5, 2)), "gpa")
    learner.tell([3], [1.5])
    learner.save(tmp_path / "learner")
    assert python("-c", KILLED, tmp_path / "learner", check=False).returncode == -signal.SIGKILL
    assert list(ActiveLearner.load(tmp_path / "learner", Own()).labels) == [1.5]


def test_a_data_frame_and_text_labels_come_back_whole(tmp_path):
    frame = pd.DataFrame(
        {
            "number": [1.5, np.nan, 3.0],
            "text": ["a", None, "é"],
            "kind": pd.Categorical(["low", "high", "low"], ["low", "high", "unused"], ordered=True),
            "day": pd.to_datetime(["2020-01-01", "2020-02-01", None]),
            7: pd.array([1, None, 3], "Int64"),
        },
        index=pd.MultiIndex.from_arrays([["p", "p", "q"], [1, 2, 1]], names=["plate", "well"]),
    )
    learner = ActiveLearner(Own(), frame, "gpa")
    learner.tell([2, 0], pd.Series(["late", "early"]))
    learner.save(tmp_path / "learner")
    loaded = ActiveLearner.load(tmp_path / "learner", Own())
    pd.testing.assert_frame_equal(loaded.x_pool, frame)
    assert list(loaded.labels) == ["early", "late"]


def test_what_is_the_users_own_is_asked_back(tmp_path):
    def first(model, x_candidates, x_labelled, n, seed):
        return samplers.Selection(np.arange(n), np.zeros(n))

    pool, path = [object() for _ in range(5)], tmp_path / "learner"
    learner = ActiveLearner(Own(), pool, first, fit_options={"class_weight": {0: 2}})
    learner.tell([0, 2], [1.0, 2.0])
    learner.fit()
    learner.save(path)
    own = {"model": Own(), "sampler": first, "x_pool": pool, "fit_options": learner.fit_options}
    for name in own:
        with pytest.raises(ValueError, match=f"{name}="):
            ActiveLearner.load(path, **own | {name: None})
    assert list(ActiveLearner.load(path, **own).ask(2).indices) == [1, 3]
    assert own["model"].labels == 2


def test_other_files_are_refused_and_never_unpickled(tmp_path, monkeypatch):
    path = tmp_path / "learner.npz"
    np.savez(path, header=np.array([{"format": saving.FORMAT}], object))
    with pytest.raises(ValueError, match="not written by tfal.*allow_pickle"):
        ActiveLearner.load(path)
    monkeypatch.setattr(saving, "VERSION", 99)
    ActiveLearner(Own(), np.ones((5, 2)), "gpa").save(path)
    monkeypatch.undo()
    with pytest.raises(ValueError, match="version 99.*upgrade"):
        ActiveLearner.load(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="damaged"):
        ActiveLearner.load(path)


def test_a_file_of_format_1_opens_whole():
    learner = ActiveLearner.load(FORMATS / "learner-1.tfal")
    expected = json.loads((FORMATS / "learner-1.json").read_text())
    assert learner.labelled.tolist() == expected["labelled"]
    assert learner.pending.tolist() == expected["pending"]
    np.testing.assert_allclose(learner.model.predict(learner.x_pool), expected["predictions"], atol=1e-4)
    assert learner.ask(3).indices.tolist() == expected["next"]


def test_a_learner_whose_directory_skips_a_weight_is_damaged(tmp_path):
    damaged = bytearray((FORMATS / "learner-1.tfal").read_bytes())
    entry = damaged.rindex(b"PK\x01\x02", 0, damaged.rindex(b"model/weight_3.npy"))
    damaged[entry + 32] ^= 64  # The entry's comment now covers the whole next entry.
    (tmp_path / "learner").write_bytes(damaged)
    with pytest.raises(ValueError, match="learner is damaged"):
        ActiveLearner.load(tmp_path / "learner")


def test_the_description_of_the_columns_is_kept(tmp_path):
    columns = [{"name": "mass", "unit": "mg", "spellings": ["1,5"]}]
    ActiveLearner(Own(), np.ones((5, 2)), "gpa").save(tmp_path / "learner", columns=columns)
    assert saving.read(tmp_path / "learner").header["columns"] == columns
    assert saving.read(FORMATS / "learner-1.tfal").header["columns"] is None


@pytest.mark.parametrize(("name", "task"), [("DropoutNet", "regression"), ("BlendClassifier", "classification")])
def test_release_0_1s_default_network_gives_way_to_the_present_default(name, task):
    """The first file is release 0.1's own. Release 0.2 opened the second with its default model, and saved it again."""
    given = defaults.model() if name == "DropoutNet" else None
    with pytest.warns(UserWarning, match="present default is trained on its 8 labelled rows"):
        learner = ActiveLearner.load(FORMATS / f"learner-1-{name}.tfal", given)
    assert (learner.fit_options, learner.pending.tolist()) == ({}, [11])
    fresh = ActiveLearner(defaults.model(task, classes=2), learner.x_pool)
    fresh.tell(learner.labelled, learner.labels)
    fresh.fit()
    np.testing.assert_array_equal(learner.model.predict(learner.x_pool), fresh.model.predict(learner.x_pool))
