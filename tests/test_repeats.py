import numpy as np
import pandas as pd
import pytest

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
