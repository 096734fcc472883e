import keras as keras_3
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression

from tfal import ActiveLearner
from tfal._internal.tensorflow import tf
from tfal.models import BNN, Ensemble, KerasModel
from tfal.models._keras import keras as tf_keras
from tfal.models._keras import tfp

pytestmark = pytest.mark.filterwarnings("ignore:`layer.add_variable`", "ignore:The initializer")
BOTH = pytest.mark.parametrize("keras", [keras_3, tf_keras], ids=["Keras 3", "tf-keras"])


def compiled(keras, *layers):
    model = keras.Sequential([keras.Input((3,)), *layers])
    model.compile("adam", "mse")
    return model


def with_dropout(keras):
    layers = keras.layers
    inner = keras.Sequential([layers.Dense(16, "tanh"), layers.BatchNormalization(), layers.Dropout(0.3)])
    return compiled(keras, inner, layers.Dense(1))


def assert_joint(model, x):
    whole = KerasModel(model).draws(x[:9], 4, seed=1)
    assert whole.shape == (4, 9)
    assert whole.std(axis=0).min() > 0
    np.testing.assert_allclose(
        KerasModel(model, chunk=2).draws(x[[3, 8, 3]], 4, seed=1), whole[:, [3, 8, 3]], atol=1e-5
    )


@BOTH
@pytest.mark.parametrize("kind", ["Dropout", "SpatialDropout1D", "GaussianDropout", "AlphaDropout"])
def test_a_dropout_draw_is_one_function_with_the_layers_own_distribution(keras, kind, xy):
    layers = keras.layers
    spread = [layers.Dense(12), layers.Reshape((2, 6)), getattr(layers, kind)(0.3), layers.Flatten()]
    model = compiled(keras, *spread, layers.Dense(1))
    before = np.asarray(model(xy[0]))
    assert_joint(model, xy[0])
    np.testing.assert_array_equal(model(xy[0]), before)
    ours = KerasModel(model).draws(xy[0][:1], 300)
    theirs = np.asarray(model(np.tile(xy[0][:1], (5000, 1)), training=True), float)
    assert ours.std() == pytest.approx(theirs.std(), rel=0.25)
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.3 * theirs.std())


def standard_normal(kernel, bias, dtype=None):
    return tfp.layers.DistributionLambda(lambda _: tfp.distributions.MultivariateNormalDiag(tf.zeros(kernel + bias)))


@pytest.mark.parametrize(
    "layers",
    [
        lambda: [tfp.layers.DenseReparameterization(4, "tanh"), tfp.layers.DenseLocalReparameterization(1)],
        lambda: [
            tfp.layers.DenseFlipout(1),
            tfp.layers.DistributionLambda(lambda m: tfp.distributions.Normal(m, 9)),
        ],
        lambda: [tfp.layers.DenseVariational(1, standard_normal, standard_normal)],
        lambda: [
            tf_keras.layers.Reshape((3, 1)),
            tfp.layers.Convolution1DFlipout(1, 3),
            tf_keras.layers.Flatten(),
        ],
    ],
)
def test_a_draw_of_tfp_layers_is_one_function(layers, xy):
    assert_joint(compiled(tf_keras, *layers()), xy[0])


@BOTH
def test_a_keras_model_goes_through_the_learner_and_a_save(keras, xy, tmp_path):
    x, y = xy
    options = {"fit_options": {"epochs": 1}, "sampler_options": {"n_draws": 5}}
    learner = ActiveLearner(KerasModel(with_dropout(keras)), pd.DataFrame(x), "gpa", **options)
    learner.tell(range(20), y[:20])
    learner.fit()
    learner.save(tmp_path / "saved")
    loaded = ActiveLearner.load(tmp_path / "saved", KerasModel(with_dropout(keras)))
    assert list(loaded.ask(5).indices) == list(learner.ask(5).indices)


@BOTH
def test_a_keras_model_without_randomness_is_refused(keras):
    with pytest.raises(ValueError, match="no randomness"):
        ActiveLearner(KerasModel(compiled(keras, keras.layers.Dropout(0.0), keras.layers.Dense(1))), np.ones((4, 3)))


@pytest.mark.parametrize("estimator", [RandomForestRegressor(12), BaggingRegressor(max_features=2)])
def test_an_ensembles_members_are_its_draws(estimator, xy):
    x, y = xy
    model = Ensemble(estimator)
    model.fit(x, y)
    np.testing.assert_allclose(model.draws(x).mean(axis=0), estimator.predict(x))
    np.testing.assert_array_equal(model.draws(x[:4], 5, seed=2), model.draws(x, 5, seed=2)[:, :4])


def test_members_that_miss_a_class_line_up(xy):
    x, y = xy
    model = Ensemble(BaggingClassifier(max_samples=0.2), "classification")
    model.fit(x, ["a rare one", *np.where(y[1:] > 0, "high", "low")])
    np.testing.assert_allclose(model.predict(x), model.estimator.predict_proba(x))


@pytest.mark.parametrize(
    "make", [lambda: RandomForestRegressor(12), lambda: [BNN((12, 12), seed=s, steps=20) for s in range(3)]]
)
def test_a_loaded_ensemble_makes_the_same_picks(make, xy, tmp_path):
    x, y = xy
    learner = ActiveLearner(Ensemble(make()), x, "gpa")
    learner.tell(range(20), y[:20])
    learner.ask(3)
    learner.save(tmp_path / "saved")
    assert list(ActiveLearner.load(tmp_path / "saved", Ensemble(make())).ask(5).indices) == list(learner.ask(5).indices)


@pytest.mark.parametrize("estimator", [LinearRegression(), GradientBoostingRegressor(), [], [LinearRegression()]])
def test_an_estimator_without_members_is_refused(estimator):
    with pytest.raises(ValueError, match="no randomness"):
        Ensemble(estimator)


def test_an_ensemble_refuses_members_for_another_task_and_a_negative_count(xy):
    with pytest.raises(ValueError, match="pass task='classification'"):
        Ensemble(RandomForestClassifier())
    with pytest.raises(ValueError, match="pass task='regression'"):
        Ensemble([BNN(), BNN()], "classification")
    with pytest.raises(ValueError, match="n_draws"):
        Ensemble([BNN(), BNN()]).draws(xy[0], -1)
