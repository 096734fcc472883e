"""``to_keras``: the same model, as stock TFP layers in the caller's units."""

import numpy as np
import pytest

from tfal.models import BNN, NCP, KerasModel
from tfal.models._keras import keras, tfd, tfp

HIDDEN = (12, 12)
KINDS = {"output": lambda: BNN(HIDDEN), "all": lambda: BNN(HIDDEN, bayesian="all"), "ncp": lambda: NCP(HIDDEN)}


@pytest.fixture(scope="module")
def data(xy):
    """In units that are far from standardised."""
    return xy[0] * [1, 50, 0.01] + [3, -200, 1], 40 * xy[1] + 700


def variational(exported):
    return [layer for layer in exported.layers if type(layer) is tfp.layers.DenseReparameterization]


def stds(exported):
    return [layer.kernel_posterior.stddev().numpy() for layer in variational(exported)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_call_samples_weights_from_the_models_posterior(kind, data):
    x, model = data[0][:8], KINDS[kind]().fit(*data, epochs=30)
    exported = model.to_keras()
    keras.utils.set_random_seed(0)
    assert isinstance(exported(x), tfd.Distribution)
    assert all(type(layer).__module__.startswith(("tf_keras", "tensorflow_probability")) for layer in exported.layers)
    assert not np.array_equal(exported(x).mean(), exported(x).mean())
    means, spread = np.array([exported(x).mean() for _ in range(200)]), model.draws(x, 2000).std(axis=0)
    assert (np.abs(means.mean(axis=0) - model.predict(x)) < 0.3 * spread).all()
    np.testing.assert_allclose(means.std(axis=0), spread, rtol=0.2)
    if kind != "all":
        np.testing.assert_allclose(exported(x).variance(), model.noise_variance(x), rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "options", "weight"),
    [(BNN(HIDDEN), {}, 1 / 120), (BNN(HIDDEN, kl_weight=0.5), {"labels": 10}, 0.05), (NCP(HIDDEN), {}, 1 / 120)],
)
def test_the_losses_hold_the_kl_term(model, options, weight, data):
    exported = model.fit(*data, epochs=30).to_keras(**options)
    exported(data[0])
    mu, (sigma,) = variational(exported)[0].kernel_posterior.mean().numpy(), stds(exported)
    divergence = np.sum(np.log(0.1 / sigma) + (sigma**2 + mu**2) / (2 * 0.1**2) - 0.5)
    assert float(sum(exported.losses)) == pytest.approx(weight * divergence, rel=1e-3)


@pytest.mark.parametrize(("kind", "column"), [("output", False), ("all", True), ("ncp", False)])
def test_keras_fit_trains_sigma_and_leaves_the_model_alone(kind, column, data):
    x, y = data
    model = KINDS[kind]().fit(x, y, epochs=5)
    exported, prediction = model.to_keras(), model.predict(x)
    before = stds(exported)
    losses = exported.fit(x, y[:, None] if column else y, 16, epochs=40, verbose=0).history["loss"]
    assert np.mean(losses[-5:]) < np.mean(losses[:5]) - 0.2
    assert all(np.abs(new / old - 1).max() > 0.02 for new, old in zip(stds(exported), before, strict=True))
    np.testing.assert_array_equal(model.predict(x), prediction)


def test_several_outputs_are_one_event_and_the_adapter_takes_the_model(data):
    x, y = data[0], np.c_[data[1], data[0][:, 0]]
    model = BNN(HIDDEN).fit(x, y, epochs=5)
    exported = model.to_keras()
    assert (exported(x).mean().shape, exported(x).log_prob(y).shape) == ((120, 2), (120,))
    assert (np.abs(KerasModel(exported).predict(x) - model.predict(x)) < 0.15 * model.target_scale).all()


def test_an_untrained_model_is_refused_and_an_unknown_count_of_labels_is_named(data):
    with pytest.raises(ValueError, match="not been trained"):
        BNN(HIDDEN).to_keras()
    model = BNN(HIDDEN).fit(*data, epochs=1)
    model.set_state({name: array for name, array in model.get_state().items() if name != "total_labels"})
    with pytest.raises(ValueError, match="number of labels: pass it as labels="):
        model.to_keras()
