import itertools
import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tfal import ActiveLearner, Space

TEXT = """
[settings]
temperature = { from = 20, to = 140 }
dose = { from = 0.01, to = 10, log = true }
minutes = { from = 5, to = 60, step = 5 }
solvent = ["water", "ethanol", "THF"]
resin = { from = 10, to = 80 }
filler = { from = 0, to = 60 }
hardener = { from = 5, to = 30 }

[[mixture]]
of = ["resin", "filler", "hardener"]
total = 100
"""


@pytest.fixture
def read(tmp_path):
    def space(text=TEXT, encoding="utf-8"):
        (tmp_path / "space.toml").write_bytes(text.encode(encoding))
        return Space.read(tmp_path / "space.toml")

    return space


def test_a_sample_is_seeded_valid_and_even(read):
    space = read()
    rows = space.sample(1000, seed=1)
    pd.testing.assert_frame_equal(rows, read(TEXT.replace("\n", "\r\n"), "utf-8-sig").sample(1000, seed=1))
    assert not rows.equals(space.sample(1000, seed=2))
    assert (len(rows), list(rows)) == (1000, space.names)
    assert space.contains(rows).all()
    np.testing.assert_allclose(rows[["resin", "filler", "hardener"]].sum(axis=1), 100, rtol=1e-14)
    assert set(rows["minutes"]) == set(range(5, 61, 5))
    for values, span in ((rows["temperature"], (20, 140)), (np.log10(rows["dose"]), (-2, 1))):
        assert np.ptp(np.histogram(values, 8, span)[0]) <= 6


def test_a_small_grid_is_whole_and_a_huge_one_is_sampled():
    small = Space({"a": {"from": 0.1, "to": 0.35, "step": 0.1}, "b": ["x", 2]})
    assert small.sample(100).to_numpy().tolist() == [[a, b] for a in (0.1, 0.2, 0.3) for b in ("x", "2")]
    huge = Space({f"x{i}": {"from": 1, "to": 10, "step": 1} for i in range(12)})
    assert (huge.size, huge.sample(64).shape) == (10**12, (64, 12))
    assert Space({"a": {"from": 0, "to": 1}}).sample(5000)["a"].nunique() == 5000


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3), st.integers(1, 4)), min_size=2, max_size=4),
    st.integers(0, 20),
)
def test_a_mixture_with_steps_has_exactly_the_combinations_that_add_up(parts, total):
    ranges = {
        f"p{i}": {"from": low, "to": low + step * count, "step": step} for i, (low, step, count) in enumerate(parts)
    }
    values = [range(r["from"], r["to"] + 1, r["step"]) for r in ranges.values()]
    expected, mixture = (
        [c for c in itertools.product(*values) if sum(c) == total],
        [{"of": list(ranges), "total": total}],
    )
    if not expected:
        with pytest.raises(ValueError, match=r"mixture 1\.total"):
            Space(ranges, mixture)
        return
    space = Space(ranges, mixture)
    assert list(space.sample(1000).itertuples(index=False, name=None)) == expected
    assert set(space.near(pd.DataFrame([dict.fromkeys(ranges, 50)]), 9).itertuples(index=False, name=None)) <= set(
        expected
    )


def test_a_mixture_is_uniform_on_its_simplex():
    rows = Space(dict.fromkeys("abcd", {"from": 0, "to": 1}), [{"of": list("abcd"), "total": 1}]).sample(2000)
    np.testing.assert_allclose(rows.mean(), 1 / 4, atol=0.015)
    np.testing.assert_allclose(rows.std(), math.sqrt(3 / 80), atol=0.015)


def test_candidates_near_a_row_are_valid_though_the_row_is_not(read):
    space = read()
    best = space.sample(1).assign(temperature=150.0, solvent="toluene", resin=np.nan)
    rows = space.near(best, 300)
    assert space.contains(rows).all()
    assert rows["temperature"].median() > 130


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("from = 20", "form = 20", "settings.temperature has the unknown key 'form'.*'from'"),
        ("to = 140", 'to = "140 °C"', "settings.temperature.to must be a finite number"),
        ("to = 140", "to = 20", "settings.temperature.from .* must be below"),
        ("to = 140", "to = inf", "settings.temperature.to"),
        ("0.01", "0", "settings.dose.from must be positive"),
        ("0.01", "0,01", "not valid TOML.*dose ="),
        ("log = true", 'log = "yes"', "settings.dose.log"),
        ("step = 5", "step = 0", "settings.minutes.step"),
        ('"ethanol"', '"water"', "settings.solvent has the level 'water' twice"),
        ('["water", "ethanol", "THF"]', '"water"', "settings.solvent must be a range"),
        ('["resin",', '["rasin",', r"mixture 1\.of names 'rasin'.*'resin'"),
        ('["resin",', '["dose",', "'dose', but a part of a mixture"),
        ("total = 100", "total = 200", r"mixture 1\.total is 200.*15 and 170"),
        ("total = 100", "", "mixture 1 lacks the key 'total'"),
        ("[[mixture]]", "[mixture]", "two brackets"),
        ("[settings]", "[setting]", "unknown key 'setting'"),
    ],
)
def test_a_mistake_names_its_key(read, old, new, cause):
    with pytest.raises(ValueError, match=f"space.toml.*{cause}"):
        read(TEXT.replace(old, new))


@pytest.mark.parametrize("kind", [np.array, list, scipy.sparse.csr_matrix, pd.DataFrame])
def test_every_kind_of_pool_can_be_extended(kind):
    learner = ActiveLearner(Ridge(), kind([[0, 1], [1, 0], [2, 2]]))
    assert learner.extend(np.array([[0.5, 3], [4, 4]])).tolist() == [3, 4]
    learner.tell([0, 1, 3], [1.0, 2.0, 3.0])
    assert sorted(learner.ask(2).indices) == [2, 4]
    if kind is not list:
        with pytest.raises(ValueError, match="x_new has"):
            learner.extend(np.ones((1, 3)))
        assert len(learner.labelled) + len(learner.pending) == learner.x_pool.shape[0] == 5
