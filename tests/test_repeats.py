import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

from tfal import ActiveLearner, Space, samplers
from tfal._internal.repeats import denoised, groups


@pytest.mark.parametrize(
    ("noisy", "meant"),
    [
        ([0.1 + 0.2, np.float32(0.3), 1 - 1e-16, -0.0], [0.3, 0.3, 1, 0]),
        (np.float32([1e-30, 2.5e-7, 1234.567, 1e20]), [1e-30, 2.5e-7, 1234.567, 1e20]),
        (np.arange(-1, 1, 0.001), np.arange(-1000, 1000) / 1000),
        (np.float32([1e-18, 1]), [1e-18, 1]),
    ],
)
def test_noise_is_removed(noisy, meant):
    assert denoised(noisy).tolist() == list(meant)


def test_numbers_without_noise_stay():
    exact = [1000000.1, 1000000.2, 1000000.125, 0.5, 1e-18, 5e-324, 1e300, 2**30, 2**52 + 1, np.nan, -np.inf]
    np.testing.assert_array_equal(denoised(exact), exact)


@pytest.mark.parametrize(
    "cells",
    [
        [0.3, 1000000.1, 0.1 + 0.2, 1000000.2],
        [np.nan, 0.0, np.nan, 1.0],
        pd.array([None, 0.3, None, 0.4], "Float32"),
        [2**60, 2**60 + 1, 2**60, 0],
        [1, "1", 1.0, None],
        [np.float32(0.3), "none", 0.3, 3],
        [None, "a", np.nan, "A"],
        pd.Categorical([0.3, 1, 0.1 + 0.2, None]),
        pd.to_datetime(["2020-01-01", None, "2020-01-01", "2020-01-02"], utc=True),
        [[1, 2], [2, 1], [1.0, 2], None],
        [{"a": [1]}, {"a"}, {"a": [1]}, bytearray(1)],
        [np.ones(2), np.ones(3), np.ones(2, int), np.zeros(2)],
    ],
)
def test_equal_cells_share_a_number(cells):
    assert groups(pd.DataFrame({"same": "x", "cells": cells})).tolist() == [0, 1, 0, 2]


def test_rows_are_equal_only_if_all_their_cells_are():
    rows = np.random.default_rng(0).integers(3, size=(200, 4))
    numbers = groups(pd.DataFrame(rows, columns=list("aabb"), index=[0] * 200))
    np.testing.assert_array_equal(numbers[:, None] == numbers, (rows[:, None] == rows).all(axis=2))
    assert groups(pd.DataFrame({"a": []})).tolist() == []


class Linear:
    task, target_scale = "regression", 1.0

    def fit(self, x, y):
        pass

    def draws(self, x, n_draws, seed=0):
        return np.random.default_rng(seed).normal(size=(n_draws, 1)) * (1 + np.asarray(x)[:, 0])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 5), min_size=5, max_size=14), st.sampled_from(["variance", "random"]), st.data())
def test_no_pick_repeats_a_setting_while_others_are_left(levels, sampler, data):
    levels = np.array(levels)
    noisy = np.where(np.arange(len(levels)) % 2, levels * 0.1, np.float32(levels / 10))
    learner = ActiveLearner(Linear(), pd.DataFrame({"dose": noisy}), sampler)
    learner.tell([0, 1], [0.0, 1.0])
    learner.reserve([2])
    picks = learner.ask(n := data.draw(st.integers(1, len(levels) - 3))).indices
    assert len(set(picks)) == n
    fresh, offered = set(levels[3:]) - set(levels[:3]), set(levels[3:])
    assert len(set(levels[picks[: len(fresh)]]) & fresh) == min(n, len(fresh))
    assert len(set(levels[picks[: len(offered)]])) == min(n, len(offered))


def test_an_array_keeps_its_repeats_and_a_frame_without_any_has_the_arrays_picks():
    def picks(pool, sampler):
        learner = ActiveLearner(Linear(), pool, sampler)
        learner.tell([0, 1], [0.0, 1.0])
        return learner.ask(3).indices.tolist()

    assert picks(np.array([[9.0], [1], [2], [9], [9], [3]]), "variance") == [3, 4, 5]
    distinct = np.random.default_rng(0).normal(size=(30, 2))
    for sampler in ("random", "lcmd"):
        assert picks(pd.DataFrame(distinct), sampler) == picks(distinct, sampler)


def test_a_batch_that_the_sampler_ends_is_not_filled_with_repeats():
    def one(model, x_candidates, x_labelled, n, seed):
        return samplers.Selection([0], [1.0])

    learner = ActiveLearner(Linear(), pd.DataFrame({"dose": [0, 1, 0, 2, 3, 2]}), one)
    learner.tell([0, 1], [0.0, 1.0])
    assert learner.ask(3).indices.tolist() == [3]


def test_a_loop_on_a_grid_measures_every_setting_before_it_repeats_one():
    """Extra trees all agree at a measured setting, so the repeats that fill the last batch have no spread."""
    space = Space({"width": [1, 2, 3], "load": [0.1, 0.2, 0.3, 0.4]})
    learner = ActiveLearner(ExtraTreesRegressor(10), space.sample(4))
    rows = learner.available
    for seed in range(1, 5):
        learner.tell(rows, learner.x_pool.iloc[rows].prod(axis=1))
        rows = learner.ask(3, among=learner.extend(space.sample(12, seed))).indices
    assert len(learner.x_pool.iloc[learner.labelled].drop_duplicates()) == 12
