"""Samplers that are named as FILE.py:FUNCTION."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest

from tfal import plots
from tfal._internal import own_sampler
from tfal._internal.sampler_table import SAMPLERS
from tfal.experiments.report import section_6_4

HEAD = "from tfal.samplers import Selection\ndef pick(model, x, x_labelled, n, seed):\n    "
X = np.arange(5.0)[:, None]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_sampler_imports_its_neighbour_and_a_copy_needs_no_file(tmp_path):
    (tmp_path / "neighbour_of_mine.py").write_text("FIRST = 3")
    body = "return Selection(range(FIRST, FIRST + n), x[:n, 0])\nfrom neighbour_of_mine import FIRST"
    (tmp_path / "mine.py").write_text(HEAD + body)
    sampler = own_sampler.load("mine.py:pick")
    (tmp_path / "mine.py").unlink()
    assert list(pickle.loads(pickle.dumps(sampler))(None, X, X, 2, 0).indices) == [3, 4]


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("other.py:pick", "pass", "there is no file .*other.py"),
        ("mine.py", "pass", "write it as mine.py:FUNCTION"),
        ("mine.py:far", "pass", "mine.py has no function 'far'; it defines pick$"),
        ("mine.py:pick", "return )", "SyntaxError: .*line 3"),
        ("mine.py:pick", "pass\nraise SystemExit(1)", "failed at line 4: SystemExit"),
        ("mine.py:pick", "return 1 / 0", "mine.py:pick failed at line 3: ZeroDivisionError"),
        ("mine.py:pick", "pass\ndef pick(pool, n): pass", "takes 2 positional arguments but 5"),
        ("mine.py:pick", "return [0, 1]", r"must return tfal.samplers.Selection\(indices, scores\), not list"),
        ("mine.py:pick", "return Selection([0], [0])", r"asked for 2 picks, but its indices have the shape \[1\]"),
        ("mine.py:pick", "return Selection([0, 1], x[:, 0])", r"its scores \[5\]"),
        ("mine.py:pick", "return Selection([1, 1], [0, 0])", "mine.py:pick has position 1 more than once"),
        ("mine.py:pick", "return Selection([1, 5], [0, 0])", "mine.py:pick has position 5"),
    ],
)
def test_a_mistake_is_named(name, body, cause, tmp_path):
    (tmp_path / "mine.py").write_text(HEAD + body)
    with pytest.raises(ValueError, match=cause):
        own_sampler.load(name)(None, X, X, 2, 0)


def test_names_titles_and_colours():
    own = [r"C:\my work\mine.py:far", "work/mine.py:_near"]
    assert all(map(own_sampler.is_own, own))
    assert not any(map(own_sampler.is_own, [*SAMPLERS, "gpa:10"]))
    assert own_sampler.split(own[0]) == (r"C:\my work\mine.py", "far")
    assert list(map(plots.name, own)) == ["far (mine.py)", "near (mine.py)"]
    assert len({plots.colour(name) for name in [*own, *own, *SAMPLERS]}) == 2 + len(SAMPLERS)


def test_an_own_samplers_variants_share_no_colour_with_gpas():
    table = pd.DataFrame([(s, m) for s in ("gpa", "mine.py:far") for m in ("BNN", "NCP", "DET")])
    table = table.set_axis(["sampler", "model"], axis=1).assign(fine_tune_epochs=0, draws="joint")
    assert len({colour for _, colour, _ in section_6_4.series(table)}) == 6
