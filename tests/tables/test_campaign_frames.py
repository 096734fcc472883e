"""A campaign keeps track of its runs, and gives the user's own values back."""

import numpy as np
import pandas as pd
import pytest
from tables.building import WIDE, measured, peak, rmse

from tfal import Campaign, Space

pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes", "ignore:not tried in any")


@pytest.fixture
def campaign():
    """Too few runs for a model, and candidates whose index repeats theirs."""
    return Campaign(measured(6).assign(cost=range(20, 50, 5)), ["y", "cost"], candidates=Space(WIDE).sample(6, 1))


def test_discarding_a_pick_keeps_the_measured_run_of_that_index(campaign):
    campaign.discard(campaign.suggest(2).index[0])
    assert (len(campaign.measured), len(campaign.running)) == (6, 1)
    with pytest.raises(ValueError, match="0 runs have the index 9"):
        campaign.discard(9)


def test_targets_may_be_told_one_after_the_other(campaign):
    picks = campaign.suggest(2)
    campaign.tell(picks.assign(y=[1.5, 2.5], cost=np.nan))
    assert len(campaign.running) == 2
    campaign.tell(picks.assign(y=np.nan, cost=[31, 32]))
    assert campaign.measured[["y", "cost"]][6:].to_numpy().tolist() == [[1.5, 31], [2.5, 32]]
    assert campaign.running.empty


def test_other_runs_with_a_picks_index_leave_it_running(campaign):
    campaign.suggest(3)
    campaign.tell(measured(6, seed=5).assign(cost=range(21, 51, 5)))
    assert (len(campaign.measured), len(campaign.running)) == (12, 3)


def test_a_run_that_is_told_again_is_the_same_run(campaign):
    picks = campaign.suggest(2).assign(y=[872, 3.5], cost=[31, 32])
    campaign.tell(picks)
    campaign.tell(picks)
    with pytest.raises(ValueError, match="already told with 'y' = 872.*replace=True"):
        campaign.tell(picks.assign(y=[87.2, 3.5]))
    campaign.tell(picks.assign(y=[87.2, 3.5]), replace=True)
    assert campaign.measured["y"][6:].tolist() == [87.2, 3.5]


@pytest.mark.filterwarnings("ignore:column 'base'")
def test_tell_reads_rows_as_the_constructor_does():
    campaign = Campaign(measured(8).assign(base=["KOH", "LDA"] * 4), "y")
    more = measured(4, seed=1).assign(base=["DBU", "dbu", "DBU.", "koh"])
    with pytest.raises(ValueError, match="'-999' in row.*may stand for no result"):
        campaign.tell(more.assign(y=-999))
    campaign.tell(more)
    assert campaign.measured["base"][8:].tolist() == ["DBU", "DBU", "DBU", "KOH"]


@pytest.mark.parametrize("levels", [["Pd–C", "5 µm silica"], [True, False], [7, 0]], ids=str)
@pytest.mark.parametrize("kind", ["category", "space"])
def test_levels_and_classes_come_back_as_they_were_given(tmp_path, tfal, levels, kind):
    space = Space(WIDE | {"k": levels})
    runs = measured(settings=WIDE | {"k": levels}, truth=lambda rows: peak(rows) + 40 * (rows["k"] == levels[0]))
    pool = {"space": space} if kind == "space" else {"candidates": space.sample(40, 1).astype({"k": kind})}
    campaign = Campaign(runs if kind == "space" else runs.astype({"k": kind}), "y", **pool)
    picks = campaign.suggest(6)
    assert [(value, type(value)) for value in sorted(set(picks["k"].tolist()))] == [
        (v, type(v)) for v in sorted(levels)
    ]
    campaign.tell(picks.assign(y=picks["predicted_y"]))
    assert set(campaign.measured["k"]) == set(levels)
    assert rmse(campaign.predict(runs), runs["y"]) < 2
    campaign.save_model(tmp_path / "m.tfal")
    runs.to_csv(tmp_path / "runs.csv", index=False)
    tfal("predict", tmp_path / "m.tfal", tmp_path / "runs.csv", "-o", tmp_path / "all.csv")
    assert rmse(pd.read_csv(tmp_path / "all.csv"), runs["y"]) < 2


def test_a_target_of_flags_is_predicted_as_flags(tmp_path):
    runs = measured(40).assign(y=lambda rows: rows["heat"] > 100)
    campaign = Campaign(runs, "y")
    assert (campaign.predict(runs)["predicted_y"] & runs["y"]).sum() == runs["y"].sum()
    campaign.report(tmp_path / "r.html")
    campaign.save_model(tmp_path / "m.tfal")


def test_picks_in_the_runs_unit_can_join_the_runs():
    runs = measured(6).assign(heat=lambda rows: rows["heat"].map("{} °C".format))
    picks = Campaign(runs, "y", space=Space(WIDE)).suggest(2)
    assert len(Campaign(pd.concat([runs, picks.assign(y=[1.5, 2.5])]), "y", space=Space(WIDE)).measured) == 8


@pytest.mark.parametrize("rules", [{"b": ["thf", "x"]}, [{"b": "THF"}, {"B": "x"}]], ids=str)
def test_values_that_are_ruled_out_are_not_offered(rules):
    space = Space({"a": [1, 2, 3], "b": ["x", "THF", "water"]})
    assert Campaign(None, "y", space=space, rule_out=rules).problem.pool["b"].tolist() == ["water"] * 3
    with pytest.raises(ValueError, match="rule_out names 'DMF'"):
        Campaign(None, "y", space=space, rule_out={"b": "DMF"})


def test_an_index_that_may_hide_a_setting_is_refused():
    runs = measured(12)
    with pytest.raises(ValueError, match="index 'heat' .* reset_index"):
        Campaign(runs.set_index("heat"), "y")
    with pytest.raises(ValueError, match="MultiIndex"):
        Campaign(pd.concat({"plate 1": runs}), "y")
    assert len(Campaign(runs.rename_axis("run"), "y").measured) == 12
