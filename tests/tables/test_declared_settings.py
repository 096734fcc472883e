"""What the user declared beats any guess, and candidates never define what is normal."""

import numpy as np
import pandas as pd
import pytest
from tables.building import WIDE, measured, peak, rmse

import tfal as library
from tfal import Campaign, Space

pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes", "ignore:not tried in any")


@pytest.mark.parametrize("seed", range(3))
def test_narrowing_or_widening_a_space_barely_changes_the_predictions_inside_it(seed):
    rng, runs = np.random.default_rng(seed), measured(seed=seed)
    low = rng.integers(60, 150)
    narrow = WIDE | {"heat": {"from": low, "to": low + rng.integers(2, 20)}}
    inside, wider = Space(narrow).sample(50), WIDE | {"heat": {"from": -500, "to": 200 * rng.integers(2, 9)}}
    usual = Campaign(runs, "y", space=Space(WIDE)).predict(inside)
    assert rmse(usual, peak(inside)) < 1.5
    for options in ({"space": Space(narrow)}, {"space": Space(wider)}, {"candidates": Space(narrow).sample(900)}):
        assert rmse(Campaign(runs, "y", **options).predict(inside), usual["predicted_y"]) < 0.03 * runs["y"].std()


def test_a_learners_narrow_pool_makes_no_outliers_of_its_labels():
    runs, near = measured(), Space(WIDE | {"heat": {"from": 118, "to": 122}}).sample(900)
    learner = library.ActiveLearner(library.defaults.model(), pd.concat([runs.drop(columns="y"), near]))
    learner.tell(range(30), runs["y"])
    learner.fit()
    assert np.abs(learner.model.predict(near) - peak(near)).mean() < 1.5


@pytest.mark.parametrize("declared", [True, False])
def test_a_blank_does_not_cancel_a_logarithm(declared):
    def truth(rows):
        return 50 * np.exp(-(np.log10(rows["dose"].clip(1e-9) / 0.3) ** 2))

    settings = {"dose": {"from": 1e-3, "to": 1e3, "log": True}, "heat": [20, 30]}
    runs, new = measured(25, settings=settings, truth=truth), Space(settings).sample(200, 1)
    runs.loc[25] = [0, 20, 0.1]
    campaign = Campaign(runs, "y", **({"space": Space(settings)} if declared else {"candidates": new}))
    assert rmse(campaign.predict(new), truth(new)) < 1.5


@pytest.mark.parametrize("narrow", [[0.001, 0.003, 0.01], [0.003], {"from": 0.001, "to": 0.01}], ids=str)
def test_narrowing_a_space_keeps_the_logarithm_that_the_runs_call_for(narrow):
    def truth(rows):
        return 50 * np.exp(-(np.log10(rows["dose"] / 0.003) ** 2) / 2) + rows["hours"]

    runs = measured(40, settings={"dose": {"from": 1e-4, "to": 10, "log": True}, "hours": WIDE["hours"]}, truth=truth)
    space = Space({"dose": narrow, "hours": WIDE["hours"]})
    assert rmse(Campaign(runs, "y", space=space).predict(space.sample(50)), truth(space.sample(50))) < 1.5


def test_a_setting_far_outside_its_range_does_not_squeeze_the_others():
    runs, new = measured(40), Space(WIDE).sample(200, 1)
    runs.loc[runs["y"].idxmin(), "heat"] = 150_000
    assert rmse(Campaign(runs, "y", space=Space(WIDE)).predict(new), peak(new)) < 2


@pytest.mark.parametrize("tried", [["water", "ethanol"], ["water"]])
@pytest.mark.filterwarnings("ignore:column 'solvent'")
def test_candidates_in_a_new_solvent_do_not_remove_its_column(tried):
    runs = measured(
        settings=WIDE | {"solvent": tried}, truth=lambda rows: peak(rows) + 30 * (rows["solvent"] == "water")
    )
    new = Space(WIDE | {"solvent": ["THF"]}).sample(40)
    campaign = Campaign(runs, "y", candidates=new)
    assert campaign.errors()["error"].item() < 6  # It would be 15 without the solvent.
    assert campaign.predict(new)["std_y"].min() > runs["y"].std() / 2


@pytest.mark.filterwarnings("ignore:column 'salt'")
def test_a_column_with_one_value_and_blanks_is_a_setting():
    runs = measured(40).assign(salt=[5, None, None, 5, 5] * 8)
    runs["y"] += 30 * runs["salt"].notna()
    assert Campaign(runs, "y").errors()["error"].item() < 4


def test_a_dose_without_a_logarithm_or_a_label_gets_a_wide_interval():
    runs = measured(settings=WIDE | {"dose": {"from": 0.01, "to": 100, "log": True}})
    found = Campaign(runs, "y").predict(runs[:3].assign(dose=[0, -5, 1]))["std_y"] / runs["y"].std()
    assert found.between(0.9, 1.5).tolist() == [True, True, False]


def test_a_setting_that_the_space_leaves_out_is_pointed_out():
    runs = measured().assign(name=[f"run {i}" for i in range(30)])
    with pytest.warns(UserWarning, match="'hours': not used, no setting of the space .*list it there"):
        assert len(Campaign(runs, "y", space=Space({"heat": WIDE["heat"]})).warnings) == 1


def test_a_run_that_was_recorded_with_rounding_can_be_the_best():
    parts = dict.fromkeys("abc", {"from": 0, "to": 1})
    space = Space(parts | {"heat": [40, 60, 80]}, [{"of": list(parts), "total": 1}])
    runs = pd.DataFrame([[0.33, 0.33, 0.33, 80.3, 9], [1, 0, 0, 40, 2], [0, 1, 0, 70, 99]], columns=[*space.names, "y"])
    with pytest.warns(UserWarning, match="row 2 lies outside the space"):
        assert Campaign(runs, "y", space=space, maximize="y").best()["y"].tolist() == [9, 2]


def test_the_best_run_and_the_level_to_beat_lie_inside_the_space():
    runs = measured()
    campaign = Campaign(runs, "y", space=Space(WIDE | {"heat": {"from": 0, "to": 50}}), maximize="y")
    assert campaign.best()["y"].tolist() == sorted(runs["y"][runs["heat"] <= 50], reverse=True)
    assert campaign.best(predicted=True)["heat"].max() <= 50
    picks = campaign.suggest(3)
    assert picks["score"].iloc[0] > 0
    assert peak(picks).max() > campaign.best()["y"].max()


@pytest.mark.parametrize("noisy", [np.float32, lambda values: values * 3 / 3 + 0.1 - 0.1], ids=["float32", "sums"])
@pytest.mark.parametrize("listed", [True, False])
def test_no_pick_repeats_a_measured_or_running_setting_while_others_are_left(quick_model, noisy, listed):
    space = Space({"a": {"from": 0.1, "to": 0.9, "step": 0.1}, "b": [0.3, 1, "auto"]})
    grid, rng = space.sample(27), np.random.default_rng(0)
    twice = pd.concat([grid, grid], ignore_index=True)
    options = {"candidates": twice, "categorical": "b"} if listed else {"space": space}
    campaign, seen = Campaign(None, "y", **options), []
    for n in (5, 6, 3, 7, 6):
        picks = campaign.suggest(n)
        seen += zip(picks["a"], picks["b"], strict=True)
        told = picks[1:].assign(y=rng.normal(size=n - 1), a=noisy(picks["a"][1:].to_numpy()))
        campaign.tell(told.replace({} if listed else {"b": {"1": "1.0", "0.3": "0,30"}}).reset_index(drop=True))
    assert len(set(seen)) == 27


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("a = [0,25, 1,5, 2]", "decimal commas"),
        ("a = [\n  1,5,\n  2,5,\n]", "decimal commas"),
        ("a = { from = 0,5, to = 2 }", "decimal comma"),
        ("a = [“x”, “y”]", "curly quotation"),
    ],
)
def test_a_space_as_it_is_typed_gets_a_remedy(files, line, remedy):
    files(s_toml=f"[settings]\nb = [1,2,4]\nc = [1,2,3,\n4,5,6]\n{line}\n")
    with pytest.raises(ValueError, match=remedy):
        Space.read("s.toml")


@pytest.mark.parametrize(
    ("spellings", "levels"),
    [(["c1ccncc1", "C1CCNCC1"], 2), (["Co", "CO"], 2), (["No", "no", "yes"], 2), (["H2O", "h2o", "THF", "thf."], 2)],
)
@pytest.mark.filterwarnings("ignore:column 'a'")
def test_letter_case_is_kept_where_it_can_tell_two_things_apart(spellings, levels):
    assert len(Campaign(pd.DataFrame({"a": spellings * 3, "y": np.nan}), "y").columns["a"].levels) == levels


def test_each_of_many_levels_gets_its_own_prediction():
    runs = pd.DataFrame({"ligand": [f"L{i}x" for i in range(48)] * 2, "y": np.tile(np.arange(48.0), 2)})
    assert rmse(Campaign(runs, "y").predict(runs), runs["y"]) < 1
    assert np.abs(library.defaults.model().fit(runs[["ligand"]], runs["y"]).predict(runs) - runs["y"]).max() < 2
