"""``tfal simulate``, and the sentence that sums it up."""

import errno

import numpy as np
import pandas as pd
import pytest

from tfal import defaults
from tfal._internal.files import bundled
from tfal.campaign.learning_curves import split, verdict

COMPLETE = bundled("data") / "fullerenes_complete.csv"


def test_random_is_always_compared_on_shared_splits(tfal, quick_model, tmp_path):
    """modAL issue 2: without random beside it, nobody saw that a method was no better."""
    options = ("--samplers", "lcmd", "variance", "--seeds", 2, "--labels", 40, "--out", tmp_path / "new")
    printed = tfal("simulate", COMPLETE, "--target", "mole_fraction", *options)
    assert [line.split()[:2] for line in printed.out.splitlines()] == [
        ["LCMD", "saved"],
        ["Variance", "saved"],
    ]
    assert (tmp_path / "new/curves.png").read_bytes().startswith(b"\x89PNG")
    curves = pd.read_csv(tmp_path / "new/curves.csv")
    assert list(curves) == ["sampler", "seed", "labels", "rmse"]
    wide = curves.pivot(index=["labels", "seed"], columns="sampler", values="rmse")
    assert list(wide) == ["lcmd", "random", "variance"]
    assert wide.loc[10].nunique(axis="columns").tolist() == [1, 1]
    assert wide.loc[40].nunique(axis="columns").tolist() == [3, 3]
    assert wide.loc[10, "random"].nunique() == 2


def test_classes_and_several_targets(tfal, quick_model, complete, tmp_path):
    complete["ppm"] = complete["mole_fraction"] * 1e6
    complete["grade"] = ["odd", *np.where(complete["mole_fraction"][1:] > 0.85, "good", "poor")]
    complete.to_csv(tmp_path / "t.csv", index=False)
    command = ("simulate", tmp_path / "t.csv", "--seeds", 1, "--labels", 22, "--out", tmp_path)
    assert "Herding saved" in tfal(*command, "--target", "grade", "--ignore", "ppm", "mole_fraction").out
    assert pd.read_csv(tmp_path / "curves.csv")["accuracy"].mean() > 0.6
    tfal(*command, "--target", "ppm", "mole_fraction", "--ignore", "grade")
    curves = pd.read_csv(tmp_path / "curves.csv")
    np.testing.assert_allclose(curves["rmse"] * complete["ppm"].std(ddof=0), curves["rmse_ppm"], rtol=1e-4)


@pytest.mark.filterwarnings("always:no pair")
def test_a_warning_of_every_round_is_printed_once(tfal, quick_model, complete, tmp_path, monkeypatch):
    def agreeing(self, x, n_draws=100, *, seed=0):
        p = np.random.default_rng(seed).uniform(0.6, 0.9, (n_draws, len(x)))
        return np.stack([p, 1 - p], axis=2)

    monkeypatch.setattr(defaults.model, "draws", agreeing)
    complete["grade"] = np.where(complete.pop("mole_fraction") > 0.85, "good", "poor")
    complete.to_csv(tmp_path / "t.csv", index=False)
    options = ("--samplers", "balance", "--seeds", 2, "--labels", 22, "--out", tmp_path)
    printed = tfal("simulate", tmp_path / "t.csv", "--target", "grade", *options)
    assert printed.err.count("no pair") == 1


def test_replicates_are_never_on_both_sides(read):
    problem = read(COMPLETE, ["mole_fraction"]).problem
    pool, test = split(problem, 0)
    assert sorted([*pool, *test]) == list(range(246))
    assert not set(map(tuple, problem.x[pool])) & set(map(tuple, problem.x[test]))


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (COMPLETE, ["--samplers", "lcdm"], "nearest is 'lcmd'"),
        (COMPLETE, ["--samplers", "bald"], "does not suit regression"),
        (COMPLETE, ["--labels", "500"], "--labels must be"),
        (bundled("data") / "fullerenes.csv", [], "needs 30 distinct measured rows"),
    ],
)
def test_refusals_write_nothing(tfal, tmp_path, table, options, cause):
    printed = tfal("simulate", table, "--target", "mole_fraction", "--out", tmp_path / "out", *options, status=2)
    assert cause in printed.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "writer"), [("curves.csv", "pandas.DataFrame.to_csv"), ("curves.png", "matplotlib.figure.Figure.savefig")]
)
def test_a_full_disk_names_the_file(tfal, quick_model, tmp_path, monkeypatch, name, writer):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writer, fail)
    options = ("--target", "mole_fraction", "--seeds", 1, "--labels", 11, "--out", tmp_path)
    printed = tfal("simulate", COMPLETE, *options, status=2)
    assert printed.err.splitlines()[-1] == f"tfal: error: cannot write {tmp_path / name}: No space left on device"


def test_the_input_is_not_overwritten_by_the_curves(tfal, tmp_path):
    (tmp_path / "curves.csv").write_bytes(COMPLETE.read_bytes())
    printed = tfal("simulate", tmp_path / "curves.csv", "--target", "mole_fraction", "--out", tmp_path, status=2)
    assert "never alters" in printed.err


@pytest.mark.parametrize(
    ("ours", "words"),
    [
        ([[4, 2, 1], [4, 2, 0.9]], "saved 10 of 30 labels (33%): it reached RMSE 2 with 20, where random"),
        ([[4, 2, 1], [4, 2, 0.9]], "ahead in 2 of 2 seeds."),
        ([[4, 1, 0], [4, 3, 3]], "ahead in 1 of 2 seeds; this may be chance"),
        (
            [[4, 3, 3], [4, 3, 3]],
            "saved no labels: random picks reached RMSE 2 with 30, and it did not within 30",
        ),
        ([[4, 3, 2], [4, 3, 2]], "saved no labels"),
        ([[4, 3, 1], [4, 3, 2]], "With 30 labels its RMSE was 1.5, against 2."),
    ],
)
def test_verdict(ours, words):
    records = [
        (sampler, seed, labels, error)
        for sampler, curves in (("random", [[4, 3, 2]] * 2), ("lcmd", ours))
        for seed, curve in enumerate(curves)
        for labels, error in zip((10, 20, 30), curve, strict=True)
    ]
    assert words in verdict(pd.DataFrame(records, columns=["sampler", "seed", "labels", "rmse"]), "lcmd")


def test_the_flags_for_reading_serve_a_simulation_too(tfal, quick_model, complete, tmp_path):
    complete["выход"] = complete.pop("mole_fraction").astype(str).mask(complete.index >= 200, "PENDING")
    complete["NO"] = complete.index * 37 % 1000
    complete.to_csv(tmp_path / "t.csv", index=False, encoding="cp1251")
    flags = ("--encoding", "cp1251", "--unmeasured", "pending", "--numeric", "NO", "--seeds", 1, "--labels", 16)
    printed = tfal("simulate", tmp_path / "t.csv", "--target", "выход", *flags, "--out", tmp_path)
    assert "Left out 46 rows" in printed.err
    assert "'NO': number" in printed.err
