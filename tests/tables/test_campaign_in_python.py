"""``tfal.Campaign`` does what the command does, from DataFrames."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import tfal as library
from tfal._internal.files import bundled

EXAMPLE = bundled("data") / "fullerenes.csv"
SPACE = """[settings]
heat = { from = 20, to = 140 }
dose = { from = 0.01, to = 10, log = true }
base = ["NaOH", "K3PO4", "none"]
"""
pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes")


def parsed(printed):
    return pd.read_csv(io.StringIO(printed.out))


def gain(runs):
    distance = ((runs["heat"] - 95) / 50) ** 2 + np.log10(runs["dose"] / 0.8) ** 2 / 4
    return (np.where(runs["base"] == "none", 60, 100) * np.exp(-distance)).round(1)


def test_three_rounds_in_a_space_are_the_commands(tfal, capsys, tmp_path):
    (space := tmp_path / "space.toml").write_text(SPACE)
    campaign, table = library.Campaign(None, "gain", space=library.Space.read(space), maximize="gain", seed=3), []
    for n in (12, 4, 4):
        expected = parsed(
            tfal("suggest", *table, "--space", space, "--target", "gain", "--maximize", "--seed", 3, "-n", n)
        )
        picks = campaign.suggest(n)
        columns = ["heat", "dose", "base", "score", "predicted_gain", "std_gain"]
        pd.testing.assert_frame_equal(
            picks[columns].reset_index(drop=True), expected[columns], check_dtype=False, rtol=1e-4
        )
        assert len(campaign.running) == n
        campaign.tell(picks.assign(gain=gain(picks)))
        assert campaign.running.empty
        campaign.measured.to_csv(tmp_path / "runs.csv", index=False)
        table = [tmp_path / "runs.csv"]
    campaign.report(tmp_path / "report.html")
    assert campaign.best()["gain"].tolist() == sorted(campaign.measured["gain"], reverse=True)
    assert capsys.readouterr() == ("", "")


def test_rounds_on_a_table_are_the_commands(tfal, quick_model, complete, tmp_path):
    runs = pd.read_csv(EXAMPLE)
    campaign = library.Campaign(runs, "mole_fraction", identifier="run")
    for _ in range(3):
        runs.to_csv(tmp_path / "runs.csv", index=False)
        command = ("suggest", tmp_path / "runs.csv", "--target", "mole_fraction", "--id", "run", "-n", 5)
        picks, expected = campaign.suggest(5), parsed(tfal(*command))
        assert picks["run"].tolist() == expected["run"].tolist() == runs["run"][picks.index].tolist()
        campaign.tell(complete.loc[picks.index])
        runs.loc[picks.index] = complete.loc[picks.index]
    assert (len(campaign.measured), len(campaign.problem.pool)) == (35, 211)


def test_picks_count_as_running_until_they_are_told(quick_model, complete):
    campaign = library.Campaign(complete[:20], "mole_fraction", candidates=complete[20:].iloc[:, :-1], ignore="run")
    first, second = campaign.suggest(4), campaign.suggest(4)
    assert not set(first.index) & set(second.index)
    with pytest.raises(ValueError, match="'failed' in row"):
        campaign.tell(first.assign(mole_fraction=[0.5, 0.6, 0.7, "failed"]))
    campaign.tell(second.assign(mole_fraction=0.5, temperature_C=second["temperature_C"] + 1))
    assert (campaign.running.index.tolist(), len(campaign.measured)) == (first.index.tolist(), 24)


def test_classes_may_first_appear_in_a_later_round(quick_model, complete):
    campaign = library.Campaign(None, "grade", candidates=complete.iloc[:, 1:-1])
    picks = campaign.suggest(14)
    campaign.tell(picks.assign(grade=np.where(complete["mole_fraction"][picks.index] > 0.85, "good", "poor")))
    assert set(campaign.predict(complete)["predicted_grade"]) == {"good", "poor"}


@pytest.mark.parametrize("model", ["process", "bnn", RandomForestRegressor(30)], ids=str)
def test_any_models_intervals_are_calibrated(complete, model):
    complete = complete.sample(frac=1, random_state=0)
    campaign = library.Campaign(complete[:60], "mole_fraction", identifier="run", model=model)
    found = campaign.predict(complete[60:])
    misses = (found["predicted_mole_fraction"] - complete["mole_fraction"][60:]).abs() / found["std_mole_fraction"]
    assert 0.82 < (misses <= 1.645).mean() < 0.99
    assert (campaign.errors()["error"] < campaign.errors()["baseline"]).all()


def test_the_thesis_method_runs_on_a_table_and_is_saved(tfal, tmp_path):
    files = ("--predictions", tmp_path / "all.csv", "--save-model", tmp_path / "m.tfal")
    printed = tfal("suggest", EXAMPLE, "--target", "mole_fraction", "--model", "bnn", "--sampler", "gpa", *files)
    assert all(words in printed.err for words in ("Bayesian neural network", "'gpa'"))
    again = parsed(tfal("predict", tmp_path / "m.tfal", EXAMPLE))
    pd.testing.assert_frame_equal(again, pd.read_csv(tmp_path / "all.csv"), rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"targets": "fraction"}, "nearest is 'mole_fraction'"),
        ({"model": "forest"}, "unknown model"),
        ({"maximize": "run"}, "maximize= names 'run', which is no target"),
        ({"bounds": (0, 1)}, "a pair for each name"),
        ({"sampler": "bald"}, "does not suit regression"),
        ({"runs": None}, "needs runs, candidates or a space"),
        ({"runs": np.ones((3, 3))}, "must be a pandas DataFrame"),
        ({"task": "classes"}, "task must be"),
    ],
)
def test_a_mistake_names_its_cause(complete, options, cause):
    with pytest.raises(ValueError, match=cause):
        library.Campaign(**{"runs": complete, "targets": "mole_fraction", "identifier": "run"} | options)
