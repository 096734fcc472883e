import numpy as np
import pytest
from scipy.optimize import minimize, rosen, rosen_der

from tfal import ActiveLearner, models, simulation
from tfal._internal import device
from tfal._internal.tensorflow import tf
from tfal.datasets import satellite
from tfal.experiments.parts import section_6_6_work as control
from tfal.models.value import lbfgs

X, VALUE, GRADIENT = satellite.validation()
Y = np.column_stack([VALUE, GRADIENT])


def trained(iterations=200, **options):
    return models.ValueNet((8, 8), seed=1).fit(X[:30], Y[:30], iterations, **options)


def forward(weights, x):
    """The network's value, from the flat weights, in float64."""
    low, high = X[:30].min(axis=0), X[:30].max(axis=0)
    w1, b1, w2, b2, w3, b3 = np.split(weights, np.cumsum([48, 8, 64, 8, 8]))
    h = np.tanh(np.tanh((2 * (x - low) / (high - low) - 1) @ w1.reshape(6, 8) + b1) @ w2.reshape(8, 8) + b2)
    return (h @ w3 + b3 + 1) / 2 * np.ptp(VALUE[:30]) + VALUE[:30].min()


def slopes(weights, x):
    return np.stack([forward(weights, x + 1e-30j * e).imag / 1e-30 for e in np.eye(6)], axis=1)


def losses(weights):
    errors = (
        2 * (np.column_stack([forward(weights, X[:30]), slopes(weights, X[:30])]) - Y[:30]) / np.ptp(Y[:30], axis=0)
    )
    return errors[:, 0] ** 2 + 10 * (errors[:, 1:] ** 2).sum(axis=1)


def test_value_gradient_and_loss_are_those_of_the_formulas():
    model = trained(5)
    weights = model.get_state()["weights"].astype(float)
    np.testing.assert_allclose(model.predict(X[:50]), forward(weights, X[:50]), atol=1e-4)
    np.testing.assert_allclose(model.gradient(X[:50]), slopes(weights, X[:50]), atol=1e-4)
    expected = np.array([(losses(weights + step) - losses(weights - step)) / 2e-6 for step in 1e-6 * np.eye(137)])
    np.testing.assert_allclose(model.loss_gradients(X[:30], Y[:30]), expected.T, atol=2e-3, rtol=1e-3)


def test_training_descends_as_far_as_scipys_lbfgs():
    model = trained(1)
    start = model.get_state()["weights"].astype(float)

    def objective(weights):
        model.set_state(model.get_state() | {"weights": weights.astype(np.float32)})
        return losses(weights).mean(), model.loss_gradients(X[:30], Y[:30]).mean(axis=0)

    peer = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxcor": 15, "maxiter": 60})
    ours = losses(trained(61).get_state()["weights"].astype(float)).mean()
    assert ours == pytest.approx(peer.fun, rel=0.3)
    assert ours < losses(start).mean() / 10


def test_lbfgs_finds_rosenbrocks_minimum_in_about_as_many_iterations_as_scipy():
    def objective(x):
        value = tf.reduce_sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)
        return value, tf.gradients(value, x)[0]

    start = np.linspace(-1, 0, 10)
    end = tf.function(lbfgs.advance, autograph=False)(objective, lbfgs.start(tf.constant(start)), tf.constant(500))
    peer = minimize(rosen, start, jac=rosen_der, method="L-BFGS-B", options={"maxcor": 15, "ftol": 1e-11})
    np.testing.assert_allclose(end.position, 1, atol=1e-4)
    assert end.finished
    assert int(end.iterations) == pytest.approx(peer.nit, rel=0.25)


def test_pauses_for_the_callback_change_nothing():
    calls = []
    paused = trained(callback=lambda: calls.append(1), callback_every=60)
    assert (len(calls), paused.iterations) == (4, 200)
    np.testing.assert_array_equal(paused.predict(X[:5]), trained().predict(X[:5]))


def test_a_draw_is_one_function_and_a_saved_learner_resumes(tmp_path):
    model = trained()
    np.testing.assert_allclose(model.draws(X[:40], 5, seed=3)[:, 7:9], model.draws(X[7:9], 5, seed=3), atol=1e-4)
    learner = ActiveLearner(model, X[:100], "gpa")
    learner.tell(range(30), Y[:30], trained=True)
    learner.save(tmp_path / "saved")
    assert list(ActiveLearner.load(tmp_path / "saved").ask(4).indices) == list(learner.ask(4).indices)


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="value and its gradient"):
        models.ValueNet().fit(X[:5], VALUE[:5])
    with pytest.raises(ValueError, match="value and its gradient"):
        ActiveLearner(models.ValueNet(), X).tell(range(5), VALUE[:5])
    with pytest.raises(ValueError, match="not been trained"):
        models.ValueNet().predict(X)
    with pytest.raises(ValueError, match="another architecture"):
        models.ValueNet((4,)).set_state(trained(1).get_state())


def test_gradient_norm_takes_the_steepest_of_each_group():
    model = trained()
    norms = np.linalg.norm(model.gradient(X[:30]), axis=1)
    expected = [start + norms[start : start + 10].argmax() for start in (0, 10, 20)]
    assert list(control.gradient_norm(model, X[:30], X[:0], 3, 0).indices) == expected


@pytest.mark.parametrize(("needed", "size"), [(7.5, 128), (10.1, 80), (30, 128), (100.5, 100), (500, 128)])
def test_the_adaptive_size_rule(needed, size):
    gradients = np.random.default_rng(0).normal(size=(64, 5))
    tolerance = gradients[:8].var(axis=0, ddof=1).sum() / np.abs(gradients.mean(axis=0)).sum() / needed
    assert control.next_size(gradients, gradients[:8], tolerance) == size


def test_a_failed_solve_is_counted_and_another_state_takes_its_place(monkeypatch):
    def solve(x):
        rows = [np.flatnonzero((state == X).all(axis=1))[0] for state in x]
        return np.where(np.isin(rows, (21, 23, 25)), np.nan, VALUE[rows]), GRADIENT[rows]

    monkeypatch.setattr(satellite, "solve", solve)
    learner, source = (
        ActiveLearner(trained(1), X[:99], "random", fit_options={"iterations": 1}),
        control.Candidates(X, 20),
    )
    learner.tell(range(20), Y[:20])
    _, added = simulation.rounds(learner, source, [5], among=source.next)
    assert (sorted(added), source.failed, len(learner.pending)) == ([20, 22, 24, 26, 27], 3, 0)
    np.testing.assert_array_equal(learner.labels, Y[learner.labelled])


def test_the_dense_samplers_memory_is_judged_by_the_one_drawn_output(monkeypatch):
    monkeypatch.setattr(device, "free_bytes", lambda: 10**7)  # Enough for 300 rows, but not for seven times as many.
    learner = ActiveLearner(trained(5), X[:300], "fast_gpa", sampler_options={"n_draws": 8, "noise_variance": 1e-6})
    learner.tell(range(30), Y[:30], trained=True)
    assert len(learner.ask(3).indices) == 3
