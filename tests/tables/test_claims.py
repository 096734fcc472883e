"""Every sentence is a claim."""

import numpy as np
import pytest
from bs4 import BeautifulSoup
from tables.building import WIDE, measured

from tfal import Campaign, Space
from tfal.campaign.report import claims, figures
from tfal.campaign.validation import cross_validate

pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes", "ignore:not tried in any")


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
