"""What every sampler promises. A new sampler joins through its row in the table; its extra arguments go in ``call``."""

import inspect
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samplers.transcriptions import assert_matches, normal

from tfal import samplers
from tfal._internal.sampler_table import SAMPLERS, Input
from tfal._internal.tensorflow import tf
from tfal.samplers.posterior import LargeNoiseWarning
from tfal.samplers.probabilities import in_proportion

EXPORTED = [name for name in samplers.__all__ if name != "Selection"]
ON_PROBABILITIES = [name for name in EXPORTED if SAMPLERS[name].task == "classification"]
NAMES = [name for name in EXPORTED if name not in ON_PROBABILITIES]
POOL, LABELLED = normal(0, 8, 30), normal(1, 8, 5)
PROBABILITIES = np.random.default_rng(0).dirichlet(np.ones(3), (8, 30))


def taking(argument):
    return [name for name in NAMES if argument in inspect.signature(getattr(samplers, name)).parameters]


def call(name, pool=POOL, n=6, **options):
    if name == "infogain":
        options.setdefault("noise_variance", 0.1)
    if name.endswith("balance"):
        options = {"reference": PROBABILITIES, "tau": 0.1} | options
    if name == "expected_improvement":
        options.setdefault("labelled", None)
    if name == "herding":
        options.setdefault("features", pool[0] + pool[1] ** 2)
    return getattr(samplers, name)(pool, n, **options)


def assert_same(first, second, **tolerance):
    assert_matches(first, (second.indices, second.scores), **tolerance)


@pytest.mark.parametrize("name", EXPORTED)
def test_the_row_in_the_table_names_every_keyword_of_the_function(name):
    row = SAMPLERS[name]
    named = {*row.arguments, *(each.name.lower() for each in row.inputs), "pool", "n"}
    named |= {"tau"} if Input.REFERENCE in row.inputs else set()
    named |= {"labelled_features"} if Input.FEATURES in row.inputs else set()
    assert set(inspect.signature(getattr(samplers, name)).parameters) == named
    assert [other.colour for other in SAMPLERS.values()].count(row.colour) == 1


@pytest.mark.parametrize("name", EXPORTED)
@pytest.mark.parametrize("n", [0, 1, np.int64(6), 30])
def test_gives_n_distinct_positions_each_with_a_score(name, n):
    draws = PROBABILITIES if name in ON_PROBABILITIES else POOL
    pool = draws.copy()
    selection = call(name, pool, n)
    assert isinstance(selection, samplers.Selection)
    assert (selection.indices.dtype, selection.scores.dtype) == (np.int64, np.float64)
    assert selection.indices.shape == selection.scores.shape == (n,)
    assert len(set(selection.indices) & set(range(30))) == n
    assert np.isfinite(selection.scores).all()
    np.testing.assert_array_equal(pool, draws)


@pytest.mark.parametrize("name", NAMES)
class TestEveryRegressionSampler:
    def test_repeats_itself_and_leaves_its_inputs_alone(self, name):
        pool, labelled = POOL.copy(), LABELLED.copy()
        options = {"labelled": labelled} if name in taking("labelled") else {}
        assert_same(call(name, pool, **options), call(name, pool, **options), rtol=0)
        np.testing.assert_array_equal(pool, POOL)
        np.testing.assert_array_equal(labelled, LABELLED)

    def test_takes_float32_tensors_lists_and_a_single_output_axis(self, name):
        single = POOL.astype(np.float32)
        expected = call(name, single.astype(np.float64))
        for pool in (
            single,
            tf.constant(single),
            single.tolist(),
            single[:, :, None],
            np.asfortranarray(single),
        ):
            assert_same(call(name, pool), expected, rtol=1e-12)

    @pytest.mark.parametrize("unit", [1e-30, 1e30])
    def test_picks_depend_on_neither_unit_nor_mean(self, name, unit):
        options = {"noise_variance": 0.1 * unit**2} if name in taking("noise_variance") else {}
        np.testing.assert_array_equal(call(name, (POOL + 1e4) * unit, **options).indices, call(name).indices)

    def test_two_rows_repeated_give_distinct_positions(self, name):
        assert len(set(call(name, np.tile(POOL[:, :2], 5), 6).indices)) == 6

    @settings(max_examples=15, deadline=None, derandomize=True, database=None)
    @given(st.integers(2, 6), st.integers(1, 3), st.lists(st.integers(0, 4), max_size=10), st.integers(0, 99))
    def test_a_pool_with_duplicates_and_certain_points_can_be_emptied(self, name, draws, outputs, rows, seed):
        distinct = normal(seed, draws, 5, outputs)
        distinct[:, 0] = 0.3
        selection = call(name, distinct[:, [1, *rows]], len(rows) + 1)
        assert sorted(selection.indices) == list(range(len(rows) + 1))
        assert np.all(selection.scores >= 0)

    @pytest.mark.parametrize(
        ("pool", "n", "cause"),
        [
            (np.where(POOL[2, 7] == POOL, np.nan, POOL), 1, "NaN.*draw 2 at point 7"),
            (np.where(POOL[2, 7] == POOL, -np.inf, POOL), 1, "infinite"),
            (POOL * 1e200, 1, "overflow"),
            (POOL[0], 1, "shape"),
            (POOL[:1], 1, "two draws"),
            (POOL.astype(str), 1, "real numbers"),
            (POOL, 31, "31.*30"),
            (POOL[:, :0], 1, "1.*0 points"),
            *[(POOL, n, "n must be a whole number") for n in (True, 2.0, -1, None)],
        ],
    )
    def test_names_the_cause_of_bad_input(self, name, pool, n, cause):
        with pytest.raises(ValueError, match=cause):
            call(name, pool, n)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "random"])
def test_equal_draws_are_reported_as_no_uncertainty(name):
    with pytest.raises(ValueError, match="no spread.*no uncertainty"):
        call(name, np.tile(POOL[0], (8, 1)))


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        (name, argument, value)
        for argument, values in {
            "noise_variance": [0, -1.0, np.nan, np.inf, True, np.ones(3)],
            "batch_size": [0, -1, 2.0, True],
            "labelled": [LABELLED[:7], normal(0, 8, 5, 2), LABELLED * np.nan],
            "seed": [-1, None],
            "temperature": [0],
            "stop_at_noise": [0, np.nan],
            "stop_at_quantile": [-0.1, 1.1, np.nan, True],
        }.items()
        for name in taking(argument)
        for value in values
    ],
)
def test_a_bad_option_is_named(name, argument, value):
    with pytest.raises(ValueError, match=argument):
        call(name, **{argument: value})


@pytest.mark.parametrize("name", taking("labelled"))
def test_an_empty_labelled_set_is_no_labelled_set(name):
    for empty in ([], POOL[:, :0]):
        assert_same(call(name, labelled=empty), call(name))


@pytest.mark.parametrize("name", sorted(set(taking("noise_variance")) - {"infogain"}))
def test_a_noise_variance_that_defeats_conditioning_brings_a_warning_whose_advice_works(name):
    largest = POOL.var(axis=0, ddof=1).max()
    with pytest.warns(LargeNoiseWarning, match="near-duplicates") as caught:
        call(name, noise_variance=2.1 * largest)
    with warnings.catch_warnings():
        warnings.simplefilter("error", LargeNoiseWarning)
        call(name, noise_variance=1.9 * largest)
        call(name, noise_variance=float(str(caught.pop(LargeNoiseWarning).message).split()[-1]))


@pytest.mark.parametrize("name", taking("progress"))
def test_progress_rises_to_n(name):
    seen = []
    call(name, progress=seen.append)
    assert seen == sorted(set(seen))
    assert seen[-1] == 6


@pytest.mark.parametrize("name", sorted(set(taking("seed")) - {"expected_improvement"}))
def test_the_seed_matters(name):
    """Expected improvement uses its seed only to weigh several goals."""
    assert list(call(name, seed=1).indices) != list(call(name, seed=2).indices)


@pytest.mark.parametrize("name", sorted(set(NAMES) - set(taking("seed"))))
def test_ties_go_to_the_lowest_position(name):
    pool = POOL[:, [0]] * [0.1, 1, 1 + 1e-13, 1]
    assert call(name, pool, 1).indices[0] == 1


@pytest.mark.parametrize("name", ["variance", *sorted(set(taking("labelled")) - {"lcmd", "expected_improvement"})])
def test_positions_refer_to_the_whole_pool(name):
    unrelated = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) * np.sqrt([9, 1, 5])
    assert list(call(name, unrelated, 2).indices) == [0, 2]


@pytest.mark.parametrize("name", sorted(set(EXPORTED) - {"random", "infogain", "power_bald", "power_balance"}))
def test_the_picks_do_not_depend_on_the_order_of_the_pool(name):
    pool, order = PROBABILITIES if name in ON_PROBABILITIES else POOL, np.random.default_rng(0).permutation(30)
    np.testing.assert_array_equal(order[call(name, pool[:, order], 12).indices], call(name, pool, 12).indices)


@pytest.mark.parametrize("name", ON_PROBABILITIES)
def test_certain_draws_on_a_sorted_pool_do_not_send_the_picks_to_its_first_rows(name):
    """A forest's trees are certain. Its first 100 points here are those on which they all agree."""
    votes = np.random.default_rng(0).integers(4, size=(8, 200))
    votes[:, :100] = 0
    pool = np.eye(4)[votes]
    options = {"reference": pool} if name.endswith("balance") else {"features": votes.T} if name == "herding" else {}
    assert call(name, pool, 20, **options).indices.min() >= 100


def test_power_sampling_takes_a_tiny_score_before_a_score_of_zero():
    scores = tf.constant(np.r_[np.zeros(50), np.full(5, 1e-12)])
    assert all(set(in_proportion(scores, 5, seed).indices) == set(range(50, 55)) for seed in range(5))
