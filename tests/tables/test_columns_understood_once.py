"""A column is understood once."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from tables.building import WIDE, measured, parsed, peak, rmse, workbook

from tfal import Campaign, Space

pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes", "ignore:not tried in any")


def coverage(found, truth):
    return np.mean(np.abs(found["predicted_y"] - truth) <= 1.645 * found["std_y"])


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
