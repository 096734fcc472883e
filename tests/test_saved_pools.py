"""A pool is stored whole, or ``save`` refuses it."""

import datetime
import decimal
import zoneinfo
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor

from tfal import ActiveLearner

BERLIN = zoneinfo.ZoneInfo("Europe/Berlin")
# The clocks go back between the last two, which have the same time of day.
HOURS = pd.date_range("2021-10-30 23:00", periods=3, freq="h", tz="UTC").tz_convert(BERLIN)
COLUMNS = {
    "float32": np.float32([0.3, np.nan, np.inf]),
    "complex": [1j, 2, 3],
    "text": ["a", None, "é\0"],
    "string": pd.array(["a", None, "nan"], "string[python]"),
    "Int64": pd.array([2**60 + 1, None, 0], "Int64"),
    "Float32": pd.array([0.3, None, 1], "Float32"),
    "boolean": pd.array([True, None, False], "boolean"),
    "days": pd.date_range("2020-01-01", periods=3, unit="s"),
    "zoned": HOURS,
    "offset": pd.to_datetime(["2020-01-01 10:00+05:30", None, "2020-01-02 10:00+05:30"]),
    "durations": pd.to_timedelta([1, None, 3], "h"),
    "periods": pd.PeriodIndex(["2020Q1", None, "2020Q3"], freq="Q"),
    "intervals": pd.IntervalIndex.from_tuples([(0, 1), None, (2, 3.5)], closed="left"),
    "zoned intervals": pd.interval_range(HOURS[0], periods=3),
    "bins": pd.cut([1, 5, np.nan], 3),
    "zoned levels": pd.Categorical(HOURS),
    "period levels": pd.Categorical(pd.period_range("2020", periods=3, freq="M"), ordered=True),
    "date levels": pd.Categorical([datetime.date(2020, 1, 1), None, datetime.date(2020, 1, 1)]),
    "sparse": pd.arrays.SparseArray([0, 0, 2]),
    "dates": [datetime.date(2020, 1, 1), datetime.time(10, 30), None],
    "mixed": [1, "1", np.nan],
    "tuples": [(1, "a"), (2,), ()],
}
CELLS = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(),
        st.floats(),
        st.text(),
        st.binary(),
        st.dates(),
        st.times(),
        st.timedeltas(),
        st.decimals(),
        st.fractions(),
        st.uuids(),
        st.datetimes(timezones=st.sampled_from([None, datetime.UTC])),
        st.sampled_from(
            [
                *(pd.NA, pd.NaT, HOURS[2], HOURS[2].to_pydatetime(), pd.Timestamp(1), pd.Timedelta(1), Path("a/b")),
                *(pd.Period("2020-03"), pd.Interval(0, 1.5), np.float32(0.3), np.datetime64("2020"), np.eye(2), {1}),
            ]
        ),
    ),
    lambda cells: st.lists(cells, max_size=2) | st.tuples(cells) | st.dictionaries(st.integers(), cells, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("pools") / "learner"

    def save_and_load(pool):
        ActiveLearner(DummyRegressor(), pool).save(path)
        return ActiveLearner.load(path, DummyRegressor()).x_pool

    return save_and_load


@pytest.mark.parametrize("name", COLUMNS)
def test_each_kind_of_column_comes_back_as_cells_index_and_names(name, reloaded):
    values = pd.Index(COLUMNS[name], name=name, tupleize_cols=False)
    levels = pd.MultiIndex.from_arrays([values, [1, 1, 2]], names=["outer", None])
    frames = [pd.DataFrame({name: COLUMNS[name]}), pd.DataFrame(np.eye(3), values, values)]
    for frame in [*frames, pd.DataFrame(np.eye(3), levels, levels)]:
        pd.testing.assert_frame_equal(reloaded(frame), frame, check_exact=True, check_index_type=True)
    pd.testing.assert_series_equal(reloaded(frames[0][name]), frames[0][name], check_exact=True)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=1, max_size=4))
def test_any_cells_come_back_in_a_list_an_object_array_and_a_frame(reloaded, cells):
    array = np.fromiter(cells, object)
    assert repr(reloaded(cells)) == repr(cells)
    assert repr(reloaded(array[:, None]).tolist()) == repr(array[:, None].tolist())
    assert repr(reloaded(pd.Series(array, dtype=object).to_frame())[0].tolist()) == repr(cells)


@pytest.mark.parametrize(
    "array",
    [
        np.ma.masked_equal([[1, 2], [3, 2]], 2),
        np.array(["a", "bc"], "T"),
        np.array([(1, "a")], [("n", int), ("s", "U1")]),
    ],
)
def test_other_arrays_come_back(array, reloaded):
    assert (reloaded(array).tolist(), reloaded(array).dtype) == (array.tolist(), array.dtype)


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame, pd.Series])
def test_a_pool_that_cannot_be_stored_is_refused_until_it_is_left_out(kind, tmp_path):
    pool = kind([decimal.Context(), None])
    (learner := ActiveLearner(DummyRegressor(), pool)).tell([0], [1.5])
    with pytest.raises(ValueError, match="type Context.*pool=False"):
        learner.save(tmp_path / "learner")
    assert not list(tmp_path.iterdir())
    learner.save(tmp_path / "learner", pool=False)
    assert ActiveLearner.load(tmp_path / "learner", DummyRegressor(), x_pool=pool).labels.tolist() == [1.5]


@pytest.mark.parametrize(
    ("file", "names"), [("learner-1-frame.tfal", ["float32", "Int64", "days", "mixed"]), ("learner-2.tfal", COLUMNS)]
)
def test_a_stored_frame_of_each_version_opens_whole(file, names):
    learner = ActiveLearner.load(Path(__file__).parent / "formats" / file, DummyRegressor())
    assert (learner.labelled.tolist(), learner.labels.tolist()) == ([1], [2.5])
    expected = pd.DataFrame({name: COLUMNS[name] for name in names})
    assert list(learner.x_pool) == list(expected)
    for name in names:  # As objects, since versions of pandas differ in the types that they infer.
        assert learner.x_pool[name].dropna().tolist() == expected[name].dropna().tolist()
