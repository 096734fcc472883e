"""The networks against NumPy transcriptions of their formulas."""

import numpy as np
import pytest

from tfal._internal.tensorflow import tf
from tfal.models import BNN, NCP
from tfal.models._keras import tfp
from tfal.models.dense.bnn import BayesianNetwork
from tfal.models.dense.training import CompiledTrainer

HIDDEN = (12, 12)


def softplus(x):
    return np.logaddexp(0, x)


class Transcription:
    def __init__(self, model):
        network = model.network
        self.layers = [layer.get_weights() for layer in network.stack[:-1]]
        self.mu, rho, self.bias = network.stack[-1].get_weights()
        self.sigma, self.head = softplus(rho), network.noise_head.get_weights()

    def h(self, x):
        for kernel, bias in self.layers:
            x = np.maximum(x @ kernel + bias, 0.2 * (x @ kernel + bias))
        return x

    def noise_std(self, x):
        return softplus(self.h(x) @ self.head[0] + self.head[1]) + 1e-6

    def loss(self, x, y, epsilon, labels, beta):
        mean, std = self.h(x) @ (self.mu + self.sigma * epsilon) + self.bias, self.noise_std(x)
        kl = np.sum(np.log(0.1 / self.sigma) + (self.sigma**2 + self.mu**2) / (2 * 0.1**2) - 0.5)
        return (np.log(2 * np.pi * std**2) / 2 + (y - mean) ** 2 / (2 * std**2))[:, 0] + beta * kl / labels


@pytest.fixture(scope="module")
def model(xy):
    return BNN(HIDDEN, standardise=False).fit(*xy, epochs=40)


def test_the_bayesian_layers_are_tfps(xy, model):
    for each, count in ((model, 1), (BNN(HIDDEN, bayesian="all").fit(*xy, epochs=0), 3)):
        assert sum(type(layer) is tfp.layers.DenseReparameterization for layer in each.network.layers) == count


def test_mean_noise_and_covariance_equal_their_formulas(model, xy):
    x, known = xy[0][:15], Transcription(model)
    features = known.h(x) * known.sigma[:, 0]
    kernel, mean = features @ features.T, (known.h(x) @ known.mu + known.bias)[:, 0]
    np.testing.assert_allclose(model.predict(x), mean, atol=1e-5)
    np.testing.assert_allclose(model.noise_variance(x), known.noise_std(x)[:, 0] ** 2, rtol=1e-4)
    np.testing.assert_allclose(np.cov(model.draws(x, 20_000).T), kernel, atol=0.04 * kernel.max())
    np.testing.assert_allclose(np.cov(model.exact_draws(x).T), kernel, atol=1e-5 * kernel.max())
    np.testing.assert_allclose(model.exact_draws(x).mean(axis=0), mean, atol=1e-5)


def test_the_exact_kernel_of_two_outputs(xy):
    x, y = xy
    model = BNN(HIDDEN, standardise=False).fit(x, np.c_[y, x[:, 2]], epochs=20)
    known = Transcription(model)
    kernel = np.einsum("ah,bh,ho,op->aobp", known.h(x[:4]), known.h(x[:4]), known.sigma**2, np.eye(2))
    np.testing.assert_allclose(np.cov(model.exact_draws(x[:4]).reshape(-1, 8).T), kernel.reshape(8, 8), atol=1e-5)


def test_gradient_draws_have_the_gradient_kernel(model, xy):
    x, network = xy[0][:6], model.network
    means = [v for layer in network.stack for v in layer.weights if "scale" not in v.name]
    gradients = []
    for row in x:
        with tf.GradientTape() as tape:
            output = network(row[None].astype(np.float32))
        gradients.append(np.concatenate([g.numpy().ravel() for g in tape.gradient(output, means)]))
    kernel = np.inner(gradients, gradients)
    np.testing.assert_allclose(np.cov(model.gradient_draws(x, 40_000).T), kernel, atol=0.05 * kernel.max())


def test_the_losses_equal_their_formulas(model, xy):
    rng = np.random.default_rng(1)
    x, y, epsilon, shift = (
        a.astype(np.float32) for a in (xy[0][:5], xy[1][:5, None], rng.normal(size=(12, 1)), rng.normal(size=(5, 3)))
    )
    found = model.network.losses_by_row(tf.constant(x), y, [epsilon], 37.0)
    np.testing.assert_allclose(found, Transcription(model).loss(x, y, epsilon, 37, 1), rtol=1e-4, atol=1e-5)

    ncp = NCP(HIDDEN, standardise=False, input_noise_std=0.3, prior_weight=0.7).fit(*xy, epochs=5)
    known = Transcription(ncp)
    h = known.h(x + 0.3 * shift)
    mean, variance = h @ known.mu + known.bias, h**2 @ known.sigma**2
    contrast = 0.5 * np.log(variance) + (1 + (y - mean) ** 2) / (2 * variance) - 0.5
    found = ncp.network.losses_by_row(tf.constant(x), y, [shift, epsilon], 37.0)
    np.testing.assert_allclose(found, known.loss(x, y, epsilon, 37, 0) + 0.7 * contrast[:, 0], rtol=1e-4)


class LinearRegression(BayesianNetwork):
    """The inputs as features and a known noise, which leaves conjugate Bayesian linear regression."""

    def features(self, x, noise=None):
        return x + 0 * super().features(x, noise)

    def noise_std(self, features):
        return 0.5 + 0 * super().noise_std(features)


def test_the_posterior_is_the_conjugate_one_at_each_number_of_labels():
    trainer = CompiledTrainer(LinearRegression.built_for(3, 1, (3,), every_layer=False, prior_std=0.1, kl_weight=1.0))
    rng = np.random.default_rng(0)
    weights = trainer.initial_weights(rng)
    for n in (20, 200):
        x = rng.normal(size=(n, 3)).astype(np.float32)
        x -= x.mean(axis=0)
        y = (x @ [[0.3], [-0.2], [0.1]] + 0.5 * rng.normal(size=(n, 1))).astype(np.float32)
        (weights,) = trainer.train(
            weights,
            x,
            y,
            stages=[400_000 // n],
            batch_size=16,
            learning_rate=3e-3,
            decay=True,
            labels=n,
            seed=[0],
        )
        mu, rho, _ = trainer.network.stack[-1].get_weights()
        precision = x.T @ x / 0.25 + np.eye(3) / 0.01
        np.testing.assert_allclose(mu, np.linalg.solve(precision, x.T @ y / 0.25), atol=0.01)
        # The best factorised normal has the exact mean, and the diagonal of the precision.
        np.testing.assert_allclose(softplus(rho[:, 0]), np.diag(precision) ** -0.5, rtol=0.06)
