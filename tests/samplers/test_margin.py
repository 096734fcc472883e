import numpy as np
import pytest

from tfal import samplers


@pytest.mark.parametrize(("draws", "classes"), [(1, 2), (1, 5), (7, 4)])
def test_margin_picks_the_least_gap_between_the_two_likeliest_classes(draws, classes):
    pool = np.random.default_rng(0).dirichlet(np.ones(classes), (draws, 40))
    ranked = np.sort(pool.mean(axis=0))
    gaps = ranked[:, -1] - ranked[:, -2]
    selection = samplers.margin(pool, 9)
    assert list(selection.indices) == list(np.argsort(gaps)[:9])
    np.testing.assert_allclose(selection.scores, 1 - np.sort(gaps)[:9])


def test_equal_draws_will_do_and_ties_go_to_the_lowest_position():
    assert list(samplers.margin([[[0.9, 0.1], [0.4, 0.6], [0.6, 0.4]]] * 2, 2).indices) == [1, 2]


@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        (np.full((5, 2), 0.5), r"shape \[S, points, classes\]"),
        (np.ones((1, 5, 2)), "not logits"),
        (np.ones((0, 5, 2)), "at least one draw"),
        (np.full((1, 1, 2), 0.5), "larger than the pool"),
    ],
)
def test_margin_names_the_cause_of_bad_input(pool, cause):
    with pytest.raises(ValueError, match=cause):
        samplers.margin(pool, 2)
