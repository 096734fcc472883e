"""A warning is no fix, and nothing is lost."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from tables.building import WIDE, measured, parsed, table

from tfal import Campaign, Space

pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes", "ignore:not tried in any")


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
