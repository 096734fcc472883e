"""A search in a space reaches ends, corners and zeros."""

import numpy as np
import pytest

from tfal import Campaign, Space

pytestmark = pytest.mark.filterwarnings("ignore:distutils Version classes")
NAMES = list("abcdef")


@pytest.mark.parametrize(
    ("setting", "low", "high"),
    [
        ({"from": 0, "to": 7.3}, 0, 7.3),
        ({"from": 10, "to": 50, "step": 2.5}, 10, 50),
        ({"from": 0.2, "to": 9, "log": True}, 0.2, 9),
        ([1, 2, 3, 5, 8, 9], 1, 9),
    ],
    ids=["range", "step", "log", "levels"],
)
def test_the_first_pick_and_the_best_prediction_are_the_corner(setting, low, high):
    space, weights = Space(dict.fromkeys(NAMES, setting) | {"base": ["x", "z"]}), np.array([1, -1, 2, -2, 1, -1])
    runs = space.sample(32)
    levels = np.log(runs[NAMES]) if "log" in setting else runs[NAMES]
    campaign = Campaign(runs.assign(y=levels @ weights - 5 * (runs["base"] == "z")), "y", space=space, minimize="y")
    corner = [*np.where(weights > 0, low, high), "z"]
    assert campaign.suggest(2)[space.names].iloc[0].tolist() == corner
    assert campaign.best(predicted=True)[space.names].iloc[0].tolist() == corner


def test_the_parts_of_a_mixture_reach_their_ends():
    parts = dict.fromkeys(NAMES, {"from": 0, "to": 100}) | {"c": {"from": 0, "to": 60}}
    space = Space(parts, [{"of": NAMES, "total": 100}])
    runs = space.sample(32)
    campaign = Campaign(runs.assign(y=runs @ [1, 4, 6, 2, 0, 1]), "y", space=space, maximize="y")
    assert campaign.suggest(1)[NAMES].iloc[0].tolist() == [0, 40, 60, 0, 0, 0]


@pytest.mark.parametrize("seed", range(3))
def test_a_moved_row_lies_in_the_space_and_on_its_steps(seed):
    parts = {"a": {"from": 5, "to": 60, "step": 5}, "b": {"from": 0, "to": 70}, "c": {"from": 10, "to": 40, "step": 10}}
    others = {"d": {"from": 1, "to": 10, "step": 4}, "e": {"from": 1e-3, "to": 5, "log": True}, "f": [True, False]}
    space, rng = Space(parts | others, [{"of": list(parts), "total": 100}]), np.random.default_rng(seed)
    rows = space.sample(200, seed)
    for _ in range(3):
        rows = space.moved(rows, rng)
        assert space.contains(rows).all()
        np.testing.assert_allclose(rows[list(parts)].sum(axis=1), 100)
        assert not (rows[["a", "c", "d"]] - [0, 0, 1]).mod([5, 10, 4]).any(axis=None)
    assert {1e-3, 5} <= set(rows["e"])
