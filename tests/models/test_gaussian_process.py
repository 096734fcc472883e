import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern

from tfal.models import GaussianProcess
from tfal.models.process import model as gaussian_process
from tfal.models.process.posterior import Parameters, Prior, Process, Settings

RNG = np.random.default_rng(0)
U, NEW = RNG.random((25, 3)), RNG.uniform(-0.2, 1.2, (30, 3))
SETTING = np.r_[np.arange(25), 0, 0, 7]
Y = np.sin(4 * U[SETTING, 0]) + U[SETTING, 1] + RNG.normal(0, 0.1, 28)
COLUMNS = np.arange(3), np.ones(3, bool)
VECTOR = np.array([-0.5, 0.2, 1.0, 0.4, -0.7, 0.0, 0.3, -0.8, -3.0])


def scikit_learns(vector, u, y):
    """The same process, with every replicate as a row of its own."""
    p = Parameters.of(vector)
    kernel = np.exp(2 * p.amplitude) * Matern(1, nu=2.5) + np.exp(2 * p.trend) * DotProduct(0) + 1
    return GaussianProcessRegressor(kernel, alpha=np.exp(p.noise), optimizer=None).fit(warped(u, p), y)


def warped(u, p):
    bends = np.where(p.bends == 0, 1e-12, p.bends)
    return (np.expm1(bends * u) / np.expm1(bends) - 0.5) / np.exp(p.lengths)


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_the_posterior_and_the_likelihood_are_scikit_learns():
    prior, data = Prior(*COLUMNS, warp=True, trend=True), Settings.of(U, Y, SETTING)
    process, shift, scale = Process(prior, VECTOR, data), data.y.mean(), data.y.std()
    new = np.clip(NEW, 0, 1)
    oracle = scikit_learns(VECTOR, U[SETTING], (Y - shift) / scale)
    mean, std = oracle.predict(warped(new, Parameters.of(VECTOR)), return_std=True)
    np.testing.assert_allclose(process.mean(new), shift + scale * mean, rtol=1e-6)
    np.testing.assert_allclose(process.variance(new), (scale * std) ** 2, rtol=1e-6)

    def unexplained(vector):
        log_prior = -np.sum(((vector - prior.moments[0]) / prior.moments[1]) ** 2) / 2
        return prior.loss(vector, data)[0] + scikit_learns(vector, U[SETTING], Y).log_marginal_likelihood() + log_prior

    assert unexplained(VECTOR) == pytest.approx(unexplained(VECTOR + 0.3), abs=1e-6)


def test_the_gradient_is_that_of_the_loss():
    prior = Prior(np.array([0, 1, 1]), np.array([True, False, False]), warp=True, trend=True)
    data, vector = Settings.of(U, Y, SETTING), np.delete(VECTOR, [2, 5])
    expected = scipy.optimize.approx_fprime(vector, lambda v: prior.loss(v, data)[0], 1e-6)
    np.testing.assert_allclose(prior.loss(vector, data)[1], expected, atol=1e-3)


def test_left_out_predictions_are_those_of_the_other_settings():
    prior, y = Prior(*COLUMNS, warp=True, trend=True), (Y[:25] - Y[:25].mean()) / Y[:25].std()
    mean, variance = Process(prior, VECTOR, Settings.of(U, y, np.arange(25))).left_out()
    expected, std = scikit_learns(VECTOR, U[1:], y[1:]).predict(warped(U[:1], Parameters.of(VECTOR)), return_std=True)
    assert (mean[0], variance[0]) == pytest.approx((expected[0], std[0] ** 2 + np.exp(VECTOR[-1])), rel=1e-6)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_draws_are_whole_functions_with_the_posteriors_variance(noise):
    x = RNG.random((120, 2))
    model = GaussianProcess().fit(x, np.sin(5 * x[:, 0]) * x[:, 1] + RNG.normal(0, noise, 120))
    (mean, std), draws = model.predict(NEW[:, :2], return_std=True), model.draws(NEW[:, :2], 1500, seed=1)
    spread = np.sqrt(std**2 - model.noise_variance(NEW[:, :2]))
    np.testing.assert_allclose(draws.std(axis=0), spread, rtol=0.25)
    assert np.abs((draws.mean(axis=0) - mean) / spread).max() < 0.12
    np.testing.assert_allclose(model.draws(NEW[5:9, :2], 1500, seed=1), draws[:, 5:9], atol=1e-7)


@pytest.mark.parametrize(("noise", "single"), [(0.2, True), (0, False)])
def test_draws_are_made_in_float32_only_where_that_is_accurate(noise, single):
    x = RNG.random((120, 2))
    (process,) = GaussianProcess(trend=True).fit(x, np.sin(5 * x[:, 0]) + x[:, 1] + RNG.normal(0, noise, 120))._fitted
    quick, exact = (process.functions(50, np.random.default_rng(0), tolerance)(NEW[:, :2]) for tolerance in (0.03, 0))
    assert np.array_equal(quick, exact) != single
    assert np.abs(quick - exact).max() < 0.03 * np.median(exact[1:].std(axis=0))
    np.testing.assert_allclose(exact[0], process.mean(NEW[:, :2]), atol=1e-6)


def test_outputs_have_their_own_length_scales_and_units():
    y = np.c_[np.sin(4 * U[:, 0]), 1e6 * U[:, 2] ** 2]
    model, new = GaussianProcess().fit(U * [1, 1e3, 1e-3], y), RNG.uniform(0.1, 0.9, (30, 3))
    errors = model.predict(new * [1, 1e3, 1e-3]) - np.c_[np.sin(4 * new[:, 0]), 1e6 * new[:, 2] ** 2]
    assert (np.abs(errors).max(axis=0) < 0.05 * model.target_scale).all()
    assert model.draws(U, 4).shape == (4, 25, 2)


def test_a_categorys_levels_share_one_length_scale():
    table = pd.DataFrame({"t": U[:, 0], "solvent": np.resize(["a", "b", "c"], 25)})
    assert len(Parameters.of(GaussianProcess().fit(table, Y[:25]).get_state()["parameters"][0]).lengths) == 2


def test_a_gap_is_refused_in_exactly_the_columns_that_the_model_uses():
    with pytest.raises(ValueError, match="missing value in row 0, column 1"):
        GaussianProcess().fit(U, Y[:25]).predict(pd.DataFrame(NEW * [1, np.nan, 1]))
    model = GaussianProcess().fit(pd.DataFrame(U), Y[:25])
    np.testing.assert_array_equal(model.predict(pd.DataFrame(NEW).assign(note=np.nan)), model.predict(NEW))


def test_refusals_name_the_cause_and_leave_the_model_as_it_was(monkeypatch):
    model = GaussianProcess()
    with pytest.raises(ValueError, match="not been trained"):
        model.predict(U)
    before = model.fit(U[:20], Y[:20]).predict(NEW)
    monkeypatch.setattr(gaussian_process, "MAX_SETTINGS", 20)
    for x, y, cause in [
        (U, Y[:25], "25 distinct rows"),
        (U * [1, np.nan, 1], Y[:25], "row 0, column 1"),
        (U, Y, "25 rows"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(x, y)
    np.testing.assert_array_equal(model.predict(NEW), before)
