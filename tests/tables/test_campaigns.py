import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from tables.building import parsed

import tfal as library
from tfal._internal.files import bundled
from tfal.campaign.goals import Goals
from tfal.campaign.report.claims import whether_labels_pay
from tfal.campaign.report.page import _accuracy
from tfal.campaign.validation import Validation
from tfal.datasets import tables

EXAMPLE, TARGET = bundled("data") / "fullerenes.csv", ("--target", "mole_fraction", "--id", "run")
SPACE = '[settings]\nt = { from = 20, to = 30, step = 2.5 }\nsolvent = ["water", "THF", "NA"]\n'
pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes")


@pytest.fixture
def space(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("space.toml").write_text(SPACE)
    return "--space", "space.toml", "--target", "yield"


def test_the_walk_through_finds_the_best_conditions(tfal, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/campaigns.md").read_text(encoding="utf-8")
    walk = page[page.index("## Three rounds") : page.index("## Goals")]
    monkeypatch.chdir(tmp_path)
    Path("space.toml").write_text(re.search(r"```toml\n(.*?)```", walk, re.DOTALL)[1])
    laboratory = re.search(r"```py\n(.*?)```", walk, re.DOTALL)[1]
    for line in "".join(re.findall(r"```sh\n(.*?)```", walk, re.DOTALL)).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "tfal":
            tfal(*arguments)
        else:
            monkeypatch.setattr("sys.argv", arguments)
            exec(laboratory, {})
    runs = pd.read_csv("runs.csv")
    assert len(runs) == 24
    assert runs["yield"][:12].max() < runs["yield"].max() > 85
    assert runs["upper_yield"].max() == 100
    report = BeautifulSoup(Path("report.html").read_text(encoding="utf-8"), "html.parser")
    assert len(report("img")) == 5
    assert all(image["src"].startswith("data:image/svg+xml") for image in report("img"))
    model = library.ActiveLearner.load("model.tfal").model
    assert np.abs(model.predict(runs) - runs["yield"]).mean() < 5


def test_a_header_alone_sets_the_columns_and_the_dialect(tfal, space):
    Path("runs.csv").write_text("Notes;Solvent;T;Yield\n")
    picks = parsed(tfal("suggest", "runs.csv", *space, "-n", 15), sep=";", decimal=",")
    assert list(picks)[-4:] == ["Notes", "Solvent", "T", "Yield"]
    assert sorted(zip(picks["T"], picks["Solvent"], strict=True)) == [
        (t, solvent) for t in (20, 22.5, 25, 27.5, 30) for solvent in ("NA", "THF", "water")
    ]


def test_runs_are_not_offered_again_and_those_outside_the_space_still_count(tfal, space):
    Path("runs.csv").write_text("t,solvent,yield\n20,Water,1\n22.5,THF,\n99,THF,3\n25,THF,failed\n")
    printed = tfal("suggest", "runs.csv", *space, "-n", 20, "--exclude", 5, "--minimize")
    assert all(words in printed.err for words in ("2 rows measured, 12 to choose", "row 4.", "yield = 1,"))
    assert not {(20, "water"), (22.5, "THF"), (25, "THF")} & set(
        map(tuple, parsed(printed)[["t", "solvent"]].to_numpy())
    )


@pytest.mark.parametrize(("flag", "sign"), [("--maximize", 1), ("--minimize", -1)])
def test_a_goal_steers_the_picks(tfal, complete, flag, sign):
    printed = tfal("suggest", EXAMPLE, *TARGET, flag, "mole_fraction", "-n", 4)
    assert all(words in printed.err for words in ("Best measured", "Best predicted", "best prospects"))
    ranks = (sign * complete["mole_fraction"]).rank(pct=True)
    assert ranks[parsed(printed)["row"] - 2].mean() > 0.6


def test_the_best_rows_of_several_goals_are_the_pareto_set():
    values = np.random.default_rng(0).integers(9, size=(60, 3)).astype(float)
    merits = values[:, :2] * [1, -1]
    expected = {tuple(a) for a in merits if not any((b >= a).all() and (b > a).any() for b in merits)}
    assert sorted(map(tuple, merits[Goals(["a", "b", "c"], [True, False, None], []).best(values)])) == sorted(
        a for a in map(tuple, merits) if a in expected
    )


def test_users_text_stays_text_in_a_report_and_classes_keep_their_names(tfal, complete, tmp_path):
    name, kind = "<script>$a_$</script>", '<img src=x> $\\frac$ "良"'
    complete["grade"] = np.where(complete.pop("mole_fraction") > 0.85, kind, "poor")
    complete.loc[30:, "grade"] = ""
    complete.rename(columns={"sultine_ratio": name}).to_csv(table := tmp_path / "t.csv", index=False)
    tfal("suggest", table, "--target", "grade", "--report", tmp_path / "r.html", "--save-model", tmp_path / "m.tfal")
    report = BeautifulSoup((tmp_path / "r.html").read_text(encoding="utf-8"), "html.parser")
    assert not report("script")
    assert all(image["src"].startswith("data:") for image in report("img"))
    assert name in report.get_text()
    assert set(parsed(tfal("predict", tmp_path / "m.tfal", table))["predicted_grade"]) == {kind, "poor"}


def test_a_saved_model_predicts_in_a_fresh_process_as_the_command_did(tfal, python, tmp_path):
    files = ("--predictions", tmp_path / "all.csv", "--save-model", tmp_path / "m.tfal")
    tfal("suggest", EXAMPLE, *TARGET, "--bounds", "mole_fraction=:0.94", "--sampler", "gpa", *files)
    again = pd.read_csv(io.StringIO(python("-m", "tfal", "predict", tmp_path / "m.tfal", EXAMPLE).stdout))
    pd.testing.assert_frame_equal(again, pd.read_csv(tmp_path / "all.csv"), rtol=1e-5)
    assert again[["predicted_mole_fraction", "upper_mole_fraction"]].max().tolist() == [0.94, 0.94]


def test_too_few_labels_give_a_report_without_a_model(tfal, space):
    printed = tfal("suggest", *space, "--report", "r.html", "--save-model", "m.tfal")
    assert "no model yet" in Path("r.html").read_text(encoding="utf-8")
    assert "m.tfal was not written" in printed.err


@pytest.mark.parametrize(("factor", "words"), [(0.5, "still pay"), (1.0, "no longer pay"), (None, "cannot tell yet")])
def test_the_sentence_on_more_labels_follows_the_errors(factor, words):
    errors, other, zeros = *np.random.default_rng(1).normal(size=(2, 80, 1)), np.zeros((80, 1))
    later = errors[::-1] if factor is None else factor * errors + 0.01 * other
    half, whole = (
        Validation([], np.arange(80), labels, zeros, found, zeros, zeros + 9, False)
        for labels, found in ((20, errors), (40, later))
    )
    assert words in whether_labels_pay(half, whole, 0, "yield")


def test_the_report_doubts_an_error_only_after_stating_it(measured_rows, read):
    truth, ones = np.linspace(-1, 1, 14)[:, None], np.ones((14, 1))
    worse_than_the_mean = Validation([], np.arange(14), 11, truth, -truth, ones, 0 * ones, False)
    _, error, doubt = _accuracy(read(measured_rows).problem, worse_than_the_mean)
    assert "typical error" in error.text
    assert doubt.text.startswith("That neither confirms")


def test_a_working_model_on_chosen_rows_is_not_called_a_constant(tfal, tmp_path):
    if not tables.location("direct_arylation"):
        pytest.skip("needs the tables under TFAL_DATA")
    complete = tables.load("direct_arylation")
    runs = complete.assign(**{"yield": np.nan})
    for _ in range(4):
        runs.to_csv(tmp_path / "runs.csv", index=False)
        printed = tfal("suggest", tmp_path / "runs.csv", "--target", "yield", "-n", 12)
        assert runs["yield"].count() < 24 or "no better than a constant" not in printed.err
        rows = parsed(printed)["row"] - 2
        runs.loc[rows, "yield"] = complete["yield"][rows]


def test_a_replay_beats_random_selection(tfal, tmp_path):
    options = ("--minimize", "--seeds", 2, "--labels", 18, "--out", tmp_path)
    printed = tfal("simulate", EXAMPLE.with_name("fullerenes_complete.csv"), *TARGET, *options)
    assert "Expected improvement found a best value" in printed.out
    best = pd.read_csv(tmp_path / "curves.csv").pivot_table("best", "labels", "sampler")
    assert best.index.tolist() == [5, 10, 15, 18]
    assert best["expected_improvement"][18] < best["random"][18]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--maximize", "temperature_C"], "no target"),
        (["--maximize", "--minimize"], "both --maximize and --minimize"),
        (["--bounds", "mole_fraction=1:0"], "lower end"),
        (["--bounds", "mole_fraction=0-1"], "COLUMN=LOW:HIGH"),
        (["--sampler", "expected_improvement"], "needs a goal"),
        (["--sampler", "herding"], "does not suit regression"),
        (["--sampler", "gap"], "unknown sampler"),
        (["--report", "report.pdf"], "must end in .html"),
        (["--space", "space.toml"], "'t'"),
    ],
)
def test_a_mistake_is_refused_before_training(tfal, space, options, cause):
    printed = tfal("suggest", EXAMPLE, *TARGET, *options, status=2)
    assert cause in printed.err
    assert "Training" not in printed.err
