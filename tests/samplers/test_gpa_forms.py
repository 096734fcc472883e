"""All four forms of GPA against equation 5.10, and the parts that only the tuned path has."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samplers import transcriptions
from samplers.transcriptions import assert_matches, normal

from tfal import samplers
from tfal._internal.tensorflow import tf
from tfal.samplers import _gpa, dense, posterior
from tfal.samplers._gpa import bounds

FORMS = [("fast_gpa", 1), *[(name, m) for name in ("gpa", "batch_gpa", "fast_batch_gpa") for m in (1, 4)]]
POOLS = {
    "normal": lambda: normal(0, 20, 3000),
    "equal variances": lambda: normal(0, 20, 3000) / normal(0, 20, 3000).std(0) * np.linspace(1, 1.001, 3000),
    "heavy tails": lambda: normal(0, 20, 3000) * np.exp(normal(1, 3000)),
    "smooth": lambda: normal(0, 20, 8) @ np.cos(np.outer(np.arange(8), np.linspace(0.1, 2.9, 3000))),
    "two outputs": lambda: normal(0, 20, 1500, 2) @ np.array([[1, 0.8], [0, 0.4]]),
}


@pytest.fixture(params=[0, 10**6], ids=["as a large pool", "as a small pool"])
def short_lists(monkeypatch, request):
    """Make small pools go through many shortlists."""
    monkeypatch.setattr(bounds, "_LARGE_POOL", request.param)
    monkeypatch.setattr(_gpa, "_SHORTEST_LIST", 16)


@pytest.mark.parametrize(("name", "batch_size"), FORMS)
@pytest.mark.parametrize(("labelled", "noise"), [(0, 0.1), (15, 0.1), (3, 1e-6)])
@pytest.mark.parametrize("outputs", [(), (3,)])
def test_follows_equation_5_10_beyond_the_rank(name, batch_size, labelled, noise, outputs):
    pool, known = normal(0, 10, 50, *outputs), normal(1, 10, labelled, *outputs)
    options = {"batch_size": batch_size} if batch_size > 1 else {}
    selection = getattr(samplers, name)(pool, 22, labelled=known, noise_variance=noise, **options)
    assert_matches(selection, transcriptions.gpa(pool, 22, known, noise, batch_size), rtol=1e-6)


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize(("batch_size", "noise"), [(1, 0.1), (7, 0.1), (1, 1e-6)])
@pytest.mark.usefixtures("short_lists")
def test_lazy_selection_is_exact(kind, batch_size, noise):
    pool, known = np.split(POOLS[kind](), [-3], axis=1)
    if kind == "smooth":
        known = known + normal(2, 20, 3)
    selection = samplers.gpa(pool, 60, labelled=known, noise_variance=noise, batch_size=batch_size)
    assert_matches(selection, transcriptions.gpa(pool, 60, known, noise, batch_size), rtol=1e-4)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(3, 30), st.integers(2, 300), st.integers(1, 6), st.integers(0, 999))
def test_lazy_and_dense_agree_among_duplicates(draws, distinct, batch_size, seed):
    pool = normal(seed, draws, distinct)[:, np.random.default_rng(seed).integers(distinct, size=300)]
    expected = samplers.fast_batch_gpa(pool, 20, batch_size=batch_size)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_gpa, "_SHORTEST_LIST", 8)
        selection = samplers.gpa(pool, 20, batch_size=batch_size)
    assert_matches(selection, (expected.indices, expected.scores))
    assert np.all(np.diff(selection.scores) <= 1e-9 * selection.scores[1:])


@pytest.mark.parametrize("unit", [1e-25, 1.0, 1e25])
@pytest.mark.parametrize("noise", [0.1, 1e-12])
def test_a_sketch_never_undercuts_a_score(unit, noise):
    pool = (normal(0, 30, 5) @ normal(1, 5, 6000))[:, :, None] * unit
    known, points = bounds.Bounds(pool, pool[:, :3], noise * unit**2), tf.range(6000, dtype=tf.int64)
    assert np.all(known.upper >= known.scores(known.at(points)[1]))
    known.root = tf.constant(np.linalg.qr(normal(2, 29, 29))[0] * np.logspace(0, -3, 29))
    assert known.features is None
    assert np.all(known.estimate(points) >= known.scores(known.at(points)[1]))


def test_a_large_pool_is_not_copied_while_its_bounds_suffice(monkeypatch):
    pool, known = normal(0, 20, 30_000), normal(1, 20, 200)
    expected = samplers.gpa(pool, 150, labelled=known, stop_at_quantile=0)
    monkeypatch.setattr(bounds.Bounds, "update_all", None)
    assert_matches(samplers.gpa(pool, 150, labelled=known), (expected.indices, expected.scores))


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.usefixtures("short_lists")
def test_shortlists_can_empty_the_pool(batch_size):
    pool = normal(0, 6, 80) * (np.arange(80) % 4 > 0)
    expected = samplers.fast_batch_gpa(pool, 80, batch_size=batch_size)
    assert_matches(samplers.gpa(pool, 80, batch_size=batch_size), (expected.indices, expected.scores))


def test_a_large_pool_needs_no_square_matrix_and_shows_progress():
    seen = []
    selection = samplers.gpa(normal(0, 10, 200_000), 1000, progress=seen.append)
    assert len(set(selection.indices)) == 1000
    assert len(seen) > 3


def test_a_twin_is_picked_only_if_it_still_beats_the_rest():
    twins_and_weaker = np.array([[1, 1, 0.5], [1, 1, -0.5], [-1, -1, 0.5], [-1, -1, -0.5]])
    assert list(samplers.gpa(twins_and_weaker, 2, noise_variance=0.01).indices) == [0, 2]
    assert list(samplers.gpa(twins_and_weaker, 2, noise_variance=10).indices) == [0, 1]


@pytest.mark.parametrize("batch_size", [1, 5])
@pytest.mark.parametrize("rule", ["stop_at_noise", "stop_at_quantile"])
@pytest.mark.usefixtures("short_lists")
def test_stopping_cuts_the_batch_at_the_first_low_score(rule, batch_size):
    pool, known = normal(0, 12, 200), normal(1, 12, 4)
    first = transcriptions.gpa_scores(pool, known, 0.1)
    least = 0.5 * 0.1 if rule == "stop_at_noise" else np.quantile(first, 0.5)
    picks, scores = transcriptions.gpa(pool, 60, known, 0.1, batch_size)
    kept = np.sum(np.array(scores) >= least)
    assert 0 < kept < 60
    selection = samplers.gpa(pool, 60, labelled=known, batch_size=batch_size, **{rule: 0.5})
    assert_matches(selection, (picks[:kept], scores[:kept]))


def test_stopping_may_pick_nothing_and_takes_one_rule():
    assert len(samplers.gpa(normal(0, 5, 9), 3, stop_at_noise=1e6)) == 0
    with pytest.raises(ValueError, match="not both"):
        samplers.gpa(normal(0, 5, 9), 3, stop_at_noise=1, stop_at_quantile=0.5)


@pytest.mark.parametrize("name", ["batch_gpa", "fast_gpa", "fast_batch_gpa"])
def test_a_dense_form_refuses_a_matrix_that_would_not_fit(name, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**6))
    with pytest.raises(ValueError, match="memory.*`gpa`"):
        getattr(samplers, name)(normal(0, 5, 400), 1)


def test_dense_progress_follows_every_iteration():
    seen = []
    samplers.fast_batch_gpa(normal(0, 5, 20), 7, batch_size=3, progress=seen.append)
    assert seen == [3, 6, 7]


def test_noise_lost_in_rounding_is_an_error():
    with pytest.raises(ValueError, match="lost in rounding"):
        samplers.gpa(normal(0, 30, 9), 2, labelled=normal(1, 30, 2), noise_variance=1e-30)


@pytest.mark.parametrize("labelled", [0, 3, 60])
@pytest.mark.parametrize("outputs", [(), (2,)])
def test_posterior_variance_in_kernel_and_feature_space(labelled, outputs):
    pool, known = normal(0, 40, 14_000, *outputs), normal(1, 40, labelled, *outputs)
    result = posterior.variance(pool, labelled=known, noise_variance=0.1)
    np.testing.assert_allclose(result, transcriptions.gpa_scores(pool, known, 0.1), rtol=1e-9)


def test_conditioning_without_noise_clears_the_point():
    pool = normal(0, 20, 6)
    covariance = dense.posterior_covariance(pool, None, 0.1)
    np.testing.assert_allclose(covariance, np.cov(pool.T))
    after = dense.condition_on_point(covariance, 2, 0).numpy()
    np.testing.assert_allclose(np.diag(after), transcriptions.gpa_scores(pool, pool[:, [2]], 0), atol=1e-12)
