"""Ordinary steps of a campaign give the right answer or a refusal, in the command and in Python alike."""

import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from tables.building import WIDE, measured, peak, rmse, table, workbook

import tfal as library
from tfal import Campaign, Space
from tfal.campaign.report import claims, figures
from tfal.campaign.validation import cross_validate

pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes", "ignore:not tried in any")


def parsed(printed):
    return pd.read_csv(io.StringIO(printed.out), keep_default_na=False)


def coverage(found, truth):
    return np.mean(np.abs(found["predicted_y"] - truth) <= 1.645 * found["std_y"])


# What the user declared beats any guess, and candidates never define what is normal.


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


# A column is understood once.


@pytest.mark.parametrize(("form", "other"), [("{} mg", "0.8 g"), ("{}%", "80 ppm"), ("${}", "€5"), ("{}", "5 K")])
def test_a_saved_model_predicts_as_suggest_did_and_refuses_another_unit(tfal, files, form, other):
    rng = np.random.default_rng(len(form))
    runs = Space(WIDE).sample(40).assign(metal=[*["Pd", "Ni", "ni.", "Ni."] * 8, *["secretium", "Pt"] * 4], site="A1")
    runs["y"] = (peak(runs) + 9 * (runs["metal"] == "Pd") + rng.normal(size=40)).where(runs.index < 24)
    runs["heat"] = runs["heat"].map(form.format)
    files(runs_csv=runs, new_csv=runs.drop(columns="site"), other_csv=runs[:1].assign(heat=other))
    tfal("suggest", "runs.csv", "--target", "y", "--predictions", "all.csv", "--save-model", "m.tfal")
    columns = ["predicted_y", "std_y"]
    again = parsed(tfal("predict", "m.tfal", "new.csv"))
    np.testing.assert_allclose(again[columns], pd.read_csv("all.csv")[columns], rtol=1e-5)
    assert other.strip("0123456789. ") in tfal("predict", "m.tfal", "other.csv", status=2).err
    with zipfile.ZipFile("m.tfal") as saved:
        content = b"".join(map(saved.read, saved.namelist())).replace(b"\0", b"")
    assert b"Pd" in content
    assert b"secretium" not in content


def test_a_model_of_format_1_takes_cells_with_a_unit_unless_their_size_shows_another(tfal, files):
    """That format has no units. The runs had 100 to 750 mg, and the release predicted 42 for the first row."""
    model = Path(__file__).parents[1] / "formats/learner-1-units.tfal"
    files(same_csv="mass,dose\n420 mg,1\n420 mg,0\n", other_csv="mass,dose\n0.42 g,1\n")
    found = parsed(tfal("predict", model, "same.csv"))
    assert found["predicted_y"][0] == pytest.approx(42, abs=1e-3)
    assert found["std_y"].between(10, 40).tolist() == [False, True]
    assert "is in 'g' here, far from" in tfal("predict", model, "other.csv", status=2).err


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(("form", "mark"), [("{} °C", "."), ("{}%", "."), ("€{}", ","), ("{}rpm", ","), ("{}", ",")])
def test_the_output_is_valid_input(tfal, quick_model, files, form, mark, suffix):
    space = '[settings]\nheat = { from = 0, to = 200 }\nhours = { from = 1, to = 9 }\nbase = ["NA", "=x", 1.5]\n'
    runs = measured(12).assign(base=["NA", "1.50"] * 6)
    cells = runs.astype(str).replace(r"\.", mark, regex=True)
    cells["heat"] = cells["heat"].map(form.format)
    files(s_toml=space, runs_csv=cells.to_csv(index=False, sep=";"))
    options = ("--space", "s.toml", "--target", "y", "-n", 30)
    tfal("suggest", "runs.csv", *options, "-o", f"next.{suffix}")
    assert "Counted 30 rows" in tfal("suggest", f"next.{suffix}", *options).err
    if suffix == "csv":
        picks = pd.read_csv("next.csv", sep=";", dtype=str, keep_default_na=False)
        assert picks["heat"].str.fullmatch(form.format(rf"\d+([{mark}]\d)?")).all()
        files(runs_csv=pd.concat([cells, picks[list(cells)].assign(y="7")]).to_csv(index=False, sep=";"))
        assert "42 rows measured" in tfal("suggest", "runs.csv", *options, "--keep", 7).err


def test_an_interval_holds_the_truth_far_out_and_for_a_blank():
    campaign = Campaign(measured(truth=lambda rows: 3 * rows["heat"] - rows["hours"]), "y")
    rows = pd.DataFrame({"heat": [-900, -150, 260, 400, 5000, 190], "hours": 5})
    assert coverage(campaign.predict(rows), 3 * rows["heat"] - 5) == 1
    with pytest.warns(UserWarning, match="not tried.*'heat' = no value"):
        assert 150 < campaign.predict(rows.assign(heat=np.nan))["std_y"][0] < 300


@pytest.mark.filterwarnings("ignore:column 'heat'")
def test_measured_runs_with_a_blank_do_not_mislead_the_model():
    runs, new = measured(40), Space(WIDE).sample(200, 1)
    runs.loc[runs["y"].nsmallest(4).index, "heat"] = np.nan
    assert rmse(Campaign(runs, "y").predict(new), peak(new)) < 3


@pytest.mark.parametrize(("values", "tried"), [(["a", "b", "c"], ["a", "b"]), ([10, 20, 30], [10])])
def test_intervals_widen_where_nothing_was_tried(values, tried):
    runs, new = measured(settings=WIDE | {"k": tried}), Space(WIDE | {"k": values[-1:]}).sample(100)
    for options in ({"space": Space(WIDE | {"k": values})}, {}):
        with pytest.warns(UserWarning, match=f"not tried.*'k' = '{values[-1]}'"):
            assert coverage(Campaign(runs, "y", **options).predict(new), 1.4 * peak(new)) > 0.85


def test_an_evenly_spaced_index_of_a_parquet_file_is_a_setting(read, tmp_path):
    pytest.importorskip("pyarrow")
    rows = pd.DataFrame({"b": [3, 1, 2], "yield": [1.5, 2.5, None]}, pd.RangeIndex(20, 50, 10, name="heat"))
    rows.to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").problem.inputs["heat"].tolist() == [20, 30, 40]


def test_formulas_that_were_saved_as_zero_are_refused(read, tmp_path):
    plain = workbook(tmp_path / "a.xlsx", runs=[["a", "b", "yield"], *([i * i, f"=A{i}*2", i] for i in range(2, 6))])
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        for name in source.namelist():  # XlsxWriter saves this value.
            copy.writestr(name, source.read(name).replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>"))
    assert openpyxl.load_workbook(tmp_path / "b.xlsx", data_only=True).active["B2"].value == 0
    with pytest.raises(ValueError, match="'=A2\\*2' in row 2.*formula"):
        read(tmp_path / "b.xlsx")


# A warning is no fix, and nothing is lost.


@pytest.mark.parametrize("factor", [10, 0.1, -1])
def test_a_result_that_the_others_contradict_stops_the_campaign(tfal, files, factor):
    runs = measured(40)
    row = runs["y"].nlargest(3).index[-1]
    runs.loc[row, "y"] *= factor
    files(runs_csv=runs)
    command = ("suggest", "runs.csv", "--target", "y", "--predictions", "all.csv")
    assert f"pass --keep {row + 2}" in tfal(*command, status=2).err
    tfal(*command, "--keep", row + 2)
    campaign = Campaign(runs, "y")
    with pytest.raises(ValueError, match=f"contradict .* in row {row} "):
        campaign.errors()
    campaign.discard(row)
    assert campaign.errors()["error"].item() < 3


@pytest.mark.parametrize(
    ("runs", "noise", "factors"), [(14, 0.1, [10]), (40, 8, [10]), (40, 0.3, [10, 0.1])], ids=["few", "noisy", "two"]
)
def test_other_slips_stop_it_too(runs, noise, factors):
    rows = measured(runs, noise=noise, truth=lambda rows: rows["heat"] / 4 + 5 * rows["hours"])
    slipped = rows["y"].nlargest(len(factors)).index
    rows.loc[slipped, "y"] *= factors
    with pytest.raises(ValueError, match=f"contradict .* in row {slipped[0]} "):
        Campaign(rows, "y").errors()


@pytest.mark.parametrize(
    "truth",
    [
        lambda rows: 90.0 * (rows.index == 3),
        lambda rows: 90.0 * (rows.index == 3) + np.random.default_rng(0).random(len(rows)),
        lambda rows: 10 ** (rows["heat"] / 25),
        lambda rows: 1e6 * (rows["heat"] > 185) + 1,
    ],
    ids=["lone success", "lone success in noise", "long tail", "penalty"],
)
@pytest.mark.filterwarnings("ignore:column 'y'")
def test_a_rare_result_is_no_contradiction(truth):
    assert len(Campaign(measured(truth=truth, noise=0), "y", space=Space(WIDE)).suggest(1)) == 1


def test_a_result_well_outside_its_bounds_is_refused():
    runs = pd.DataFrame({"a": [1, 5, 9], "y": [20.5, 101, 60]})
    campaign = Campaign(runs, "y", bounds={"y": (0, 100)})
    with pytest.raises(ValueError, match="'y' is 101 in row 1, well outside"):
        Campaign(runs, "y", bounds={"y": (None, 70)})
    with pytest.raises(ValueError, match="-40 in row 7"):
        campaign.tell(pd.DataFrame({"a": [2], "y": [-40]}, [7]))
    assert len(campaign.measured) == 3


def test_a_placeholder_among_classes_is_refused_when_it_is_told():
    campaign = Campaign(pd.DataFrame({"a": [1, 5, 9], "y": ["passed", "failed", "passed"]}), "y")
    with pytest.raises(ValueError, match="'Pending' in row 0.*unmeasured='Pending'"):
        campaign.tell(pd.DataFrame({"a": [2], "y": ["Pending"]}))


def test_a_row_with_a_cell_too_few_and_a_rule_that_matches_nothing_are_refused(rows, read):
    with pytest.raises(ValueError, match="fewer cells than the header in row 4.*--keep 4"):
        read([*rows[:3], rows[3][1:], *rows[4:]])
    assert len(read([*rows[:-1], rows[-1][:-1]], keep=["25"]).pool) == 16
    with pytest.raises(ValueError, match="matches no row; the nearest is 'water'"):
        read(rows, exclude=["solvent=waterr"])


def test_dropped_values_are_not_offered_from_a_space(tfal, files):
    files(s_toml='[settings]\na = [1, 2, 3]\nb = ["x", "THF"]\n', runs_csv="a,b,y\n1,x,\n")
    printed = tfal("suggest", "runs.csv", "--space", "s.toml", "--target", "y", "--drop", "b=thf", "a=3", 2)
    assert parsed(printed)[["a", "b"]].to_numpy().tolist() == [[2, "x"]]


@pytest.mark.parametrize("names", [["Min", "Max"], ["start", "stop", "step"]])
def test_ranges_and_the_means_of_the_measured_rows_are_no_runs(read, save, names):
    runs = table(run=list("abcdef"), a=[1, 5, 3, 12, 7, 8], b=[2, 2, 9, 4, 1, 6], y=[1.25, 2.5, 7, 3.5, "", ""])
    notes = [[name, str(i), str(9 * i), ""] for i, name in enumerate(names)]
    rows = [runs[0], *notes, [""] * 4, *runs[1:], ["", "5.25", "4.25", "3.5625"]]
    with pytest.warns(UserWarning, match="skipped row"):
        in_python = Campaign(pd.read_csv(save(rows)), "y", identifier="run").problem
    for problem in (read(rows, ["y"]).problem, in_python):
        assert problem.inputs["a"].tolist() == [1, 5, 3, 12, 7, 8]


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
@pytest.mark.parametrize("flag", ["-o", "--predictions"])
def test_results_typed_into_an_output_are_never_replaced(tfal, files, tmp_path, name, flag):
    runs = Space(WIDE).sample(8).assign(y=[1.5, *[""] * 7])
    files(runs_csv=runs)
    command = ("suggest", "runs.csv", "--target", "y", "-n", 3, flag, name)
    tfal(*command)
    tfal(*command)
    picks = (pd.read_excel if name.endswith("xlsx") else pd.read_csv)(name)
    picks.loc[2, "y"] = 41.5
    (picks.to_excel if name.endswith("xlsx") else picks.to_csv)(name, index=False)
    typed = (tmp_path / name).read_bytes()
    assert "'41.5' for 'y' in row 4" in tfal(*command, status=2).err
    assert (tmp_path / name).read_bytes() == typed
    runs.loc[picks["row"][2] - 2, "y"] = 41.5
    files(runs_csv=runs)
    tfal(*command)


@pytest.mark.parametrize("addition", ["column", "heading", "sheet"])
def test_nothing_else_that_was_added_to_an_output_is_replaced(tfal, files, addition):
    files(runs_csv=Space(WIDE).sample(8).assign(y=""))
    command = ("suggest", "runs.csv", "--target", "y", "-n", 3, "-o", "next.xlsx")
    tfal(*command)
    book = openpyxl.load_workbook("next.xlsx")
    sheet = book.create_sheet("raw") if addition == "sheet" else book.active
    column = sheet.max_column + (addition == "column")
    sheet.cell(1, column, "y (%)"), sheet.cell(2, column, 41.5)
    book.save("next.xlsx")
    assert "not replaced" in tfal(*command, status=2).err


def test_a_corrected_result_does_not_block_the_file_of_predictions(tfal, files):
    runs = Space(WIDE).sample(8).assign(y=[1.5, 2.5, *[""] * 6])
    for result in (872, 87.2):
        files(runs_csv=runs.replace({"y": {1.5: result}}))
        tfal("suggest", "runs.csv", "--target", "y", "-n", 3, "--predictions", "all.csv")
        assert pd.read_csv("all.csv")["y"][0] == result


@pytest.mark.parametrize("labels", [4, 20])
def test_the_order_of_the_rows_changes_no_pick(complete, labels):
    runs = complete.assign(mole_fraction=complete["mole_fraction"][:labels]).drop(columns="run")
    picks = [Campaign(rows, "mole_fraction").suggest(5) for rows in (runs, runs.sample(frac=1, random_state=0))]
    pd.testing.assert_frame_equal(*(each.reset_index(drop=True) for each in picks))


# Every sentence is a claim.


def test_reports_on_pure_noise_name_no_setting_and_promise_no_gain():
    """Both sentences need a confirmed model."""
    space, confirmed = Space(WIDE | {"base": ["a", "b", "c"]}), 0
    for seed in range(20):
        runs = space.sample(15 + 2 * seed, seed).assign(y=np.random.default_rng(seed).normal(size=15 + 2 * seed))
        confirmed += Campaign(runs, "y", seed=seed).errors()["confirmed"].item()
    assert confirmed <= 2


@pytest.mark.parametrize(
    ("weights", "sentence"),
    [
        ((0, 0), "cannot tell yet what matters"),
        ((1, 0), "y depends most on heat."),
        ((1, 25), "cannot tell which setting"),
    ],
)
def test_the_report_names_only_the_settings_that_held_out_runs_need(tmp_path, weights, sentence):
    runs = measured(40, truth=lambda rows: rows[["heat", "hours"]] @ weights, noise=5)
    Campaign(runs, "y").report(tmp_path / "r.html")
    text = BeautifulSoup((tmp_path / "r.html").read_text(encoding="utf-8"), "html.parser").get_text()
    assert sentence in text
    assert any(weights) or not any(words in text for words in ("depends", "still pay for", "no longer pay"))


def test_a_few_runs_of_rare_classes_do_not_show_that_more_runs_are_useless(quick_model):
    runs = Space(WIDE).sample(80)
    problem = Campaign(runs.assign(y=np.where(runs.index % 27, "none", "hit")), "y").problem
    assert "cannot tell yet" in claims.whether_labels_pay(*(cross_validate(problem, 0, s) for s in (0.5, 1)), 0, "y")


def test_the_best_is_shown_with_all_its_digits_and_the_report_repeats_the_warnings(tfal, files, tmp_path):
    files(runs_csv="a,base,y\n1,KOH,1550.053\n5,koh,1550.075\n9,LDA,\n7,LDA,\n")
    printed = tfal("suggest", "runs.csv", "--target", "y", "--maximize", "--report", "r.html")
    assert "y = 1550.075," in printed.err
    page = BeautifulSoup((tmp_path / "r.html").read_text(encoding="utf-8"), "html.parser").get_text().casefold()
    said = [line.removeprefix("Warning: ") for line in printed.err.splitlines() if line.startswith("Warning")]
    assert len(said) == 3
    assert all(warning.casefold() in page for warning in said)


def test_long_names_stay_distinct_in_a_picture():
    names = [f"{'a' * 80} {middle} {'b' * 80}" for middle in "xy"] + [f"{'long ' * 9}{end}" for end in "AB"]
    assert len(set(figures.fitted(names))) == 4
