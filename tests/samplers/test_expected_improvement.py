import numpy as np
import pytest
from scipy.stats import norm

from tfal.samplers import expected_improvement

RNG = np.random.default_rng(0)
POOL, LABELLED = RNG.normal(size=(60, 40)), RNG.normal(size=(60, 4))


@pytest.mark.parametrize("sign", [1, -1])
def test_each_pick_raises_the_expected_best_value_most(sign):
    found, best = expected_improvement(POOL, 6, labelled=LABELLED, maximize=sign > 0), (sign * LABELLED).max(axis=1)
    for pick, score in zip(found.indices, found.scores, strict=True):
        gains = [np.mean(np.maximum(best, values)) - np.mean(best) for values in sign * POOL.T]
        assert (pick, score) == (np.argmax(gains), pytest.approx(max(gains)))
        best = np.maximum(best, sign * POOL[:, pick])


def test_one_pick_has_the_closed_form_of_a_normal_distribution():
    draws = 0.3 + 2 * norm.ppf((np.arange(4000) + 0.5) / 4000)[:, None]
    z = (0.3 - 1) / 2
    score = expected_improvement(draws, 1, labelled=np.ones((4000, 1))).scores[0]
    assert score == pytest.approx(2 * (z * norm.cdf(z) + norm.pdf(z)), rel=2e-3)


def test_a_pending_point_is_not_picked_again():
    first = expected_improvement(POOL, 2, labelled=LABELLED).indices
    assert expected_improvement(POOL, 1, labelled=np.c_[LABELLED, POOL[:, first[0]]]).indices[0] == first[1]


def test_where_no_draw_improves_the_closest_points_are_picked():
    found = expected_improvement(POOL * 0.01 + np.arange(40), 3, labelled=LABELLED + 1000)
    assert (found.indices.tolist(), found.scores.tolist()) == ([39, 38, 37], [0, 0, 0])


def test_several_goals_spread_the_picks_over_the_pareto_front_in_any_units():
    angles = np.linspace(0, np.pi / 2, 20)
    front = np.c_[np.cos(angles), np.sin(angles)]
    pool = np.vstack([0.6 * front, front]) + RNG.normal(0, 0.01, (30, 40, 2))
    picks = expected_improvement(pool, 8, labelled=pool[:, :3]).indices
    assert picks.min() >= 20
    assert np.ptp(picks) >= 8
    flipped = pool * [1e4, -1]
    np.testing.assert_array_equal(
        expected_improvement(flipped, 8, labelled=flipped[:, :3], maximize=[True, False]).indices, picks
    )


def test_an_output_that_is_no_goal_has_no_bearing():
    pool, labelled = (np.stack([RNG.normal(size=part.shape), part], axis=2) for part in (POOL, LABELLED))
    found = expected_improvement(pool, 5, labelled=labelled, maximize=[None, True])
    np.testing.assert_array_equal(found.indices, expected_improvement(POOL, 5, labelled=LABELLED).indices)


@pytest.mark.parametrize("maximize", ["yes", 1, [True, False], None])
def test_bad_goals_are_refused(maximize):
    with pytest.raises(ValueError, match="maximize must be"):
        expected_improvement(POOL, 1, labelled=LABELLED, maximize=maximize)
