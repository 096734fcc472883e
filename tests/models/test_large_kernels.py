"""The shortcuts of the all-Bayesian step against the plain forms."""

import numpy as np
import scipy.special
import scipy.stats

from tfal._internal.tensorflow import tf
from tfal.models import BNN
from tfal.models._keras import tfd
from tfal.models.dense import large_kernels


def test_softplus_and_its_gradient_have_float32s_precision():
    x = tf.constant(np.linspace(-30, 30, 2001), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        value = large_kernels.softplus(x)
    exact = x.numpy().astype(float)
    np.testing.assert_allclose(value, np.logaddexp(0, exact), rtol=1e-6)
    np.testing.assert_allclose(tape.gradient(value, x), scipy.special.expit(exact), rtol=1e-6)


def test_the_coded_noise_is_normal_independent_and_the_same_in_any_blocks():
    codes = large_kernels.random_codes(np.random.default_rng(0), (4000, 5, 3))
    rng = np.random.default_rng(0)
    np.testing.assert_array_equal(np.vstack([large_kernels.random_codes(rng, (n, 5, 3)) for n in (7, 3993)]), codes)
    values = large_kernels.normal_values(tf.constant(codes)).numpy().reshape(4000, 15)
    assert scipy.stats.kstest(values.ravel(), "norm").pvalue > 0.01
    np.testing.assert_allclose(np.cov(values.T), np.eye(15), atol=0.08)


def test_each_layers_divergence_is_tfps(xy):
    for layer in BNN((12, 12), bayesian="all").fit(*xy, epochs=5).network.stack:
        mean, rho, _ = layer.get_weights()
        prior = layer.kernel_prior.distribution
        plain = tfd.kl_divergence(tfd.Normal(mean, tf.nn.softplus(rho)), prior)
        np.testing.assert_allclose(tfd.kl_divergence(layer.kernel_posterior.distribution, prior), plain, atol=1e-4)
