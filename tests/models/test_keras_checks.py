"""What KerasModel mends or refuses in a user's network."""

import keras as keras_3
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from tfal import ActiveLearner
from tfal._internal.tensorflow import tf
from tfal.models import Ensemble, KerasModel
from tfal.models._keras import keras as tf_keras
from tfal.models.adapters.keras_model import _PROBE_ROWS

pytestmark = pytest.mark.parametrize("keras", [keras_3, tf_keras], ids=["Keras 3", "tf-keras"])

X = np.random.default_rng(0).normal(size=(40, 4)).astype(np.float32)
Y = np.arange(40) % 3
SPARSE = "sparse_categorical_crossentropy"


def network(keras, *layers, loss="mse"):
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.compile("adam", loss)
    return model


def classifier(keras, *layers, loss=SPARSE):
    return KerasModel(network(keras, *layers, keras.layers.Dense(3, "softmax"), loss=loss), "classification")


def told(model, y=Y, sampler=None, x=X, **options):
    learner = ActiveLearner(model, x, sampler, fit_options={"epochs": 1}, **options)
    learner.tell(range(12), y[:12])
    return learner


def assert_functions(model):
    """Each draw gives a row one value in any company, and the draws differ."""
    adapter = KerasModel(model)
    whole = adapter.draws(X[:9], 3, seed=1)
    np.testing.assert_allclose(adapter.draws(X[[3, 20, 3]], 3, seed=1)[:, [0, 2]], whole[:, [3, 3]], atol=1e-5)
    assert np.ptp(whole, axis=0).min() > 1e-5


def test_a_classifier_without_dropout_picks_by_margin_and_the_remedies_for_other_samplers_work(keras):
    model = classifier(keras)
    rows = told(model).ask(4).indices
    likeliest = np.sort(model.model(X[12:]))
    assert list(rows) == list(12 + np.argsort(likeliest[:, -1] - likeliest[:, -2])[:4])
    with pytest.raises(ValueError, match="no randomness.*add a Dropout layer.*'random' or 'margin'"):
        ActiveLearner(model, X, "bald")
    assert len(told(model, sampler="random").ask(4)) == 4
    for drawn in (classifier(keras, keras.layers.Dropout(0.3)), Ensemble([model, classifier(keras)], "classification")):
        assert len(told(drawn, sampler="bald", sampler_options={"n_draws": 4}).ask(4)) == 4


@pytest.mark.parametrize(
    ("units", "activation", "loss"), [(3, "softmax", "mse"), (1, "sigmoid", "binary_crossentropy")]
)
def test_a_classifier_needs_its_task(keras, units, activation, loss):
    model = network(keras, keras.layers.Dropout(0.2), keras.layers.Dense(units, activation), loss=loss)
    with pytest.raises(ValueError, match="pass task='classification', or task='regression'"):
        ActiveLearner(KerasModel(model), X)
    np.testing.assert_allclose(KerasModel(model, "classification").draws(X, 2).sum(axis=2), 1, rtol=1e-5)
    assert KerasModel(model, "regression").draws(X, 2).shape[:2] == (2, 40)


def test_logits_become_probabilities_only_if_the_loss_says_that_they_are_logits(keras):
    model = network(keras, keras.layers.Dense(3), loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    np.testing.assert_allclose(KerasModel(model, "classification").predict(X), tf.nn.softmax(model(X)), atol=1e-6)
    for activation in (None, "sigmoid"):
        with pytest.raises(ValueError, match="not the probabilities.*softmax"):
            ActiveLearner(KerasModel(network(keras, keras.layers.Dense(3, activation)), "classification"), X)


def test_two_inputs_or_outputs_are_refused_and_the_remedies_work(keras):
    layers, left, right, both = keras.layers, keras.Input((2,)), keras.Input((2,)), keras.Input((4,))
    with pytest.raises(ValueError, match="2 inputs.*slice it inside"):
        KerasModel(keras.Model([left, right], layers.Add()([left, right])))
    heads = [layers.Dense(1)(layers.Dropout(0.3)(part)) for part in (both[:, :2], both[:, 2:])]
    with pytest.raises(ValueError, match="2 outputs.*Concatenate"):
        KerasModel(keras.Model(both, heads))
    assert KerasModel(keras.Model(both, layers.Concatenate()(heads))).draws(X, 3).shape == (3, 40, 2)


def test_a_pool_or_labels_that_do_not_suit_the_network_are_refused_before_training(keras):
    regressor = KerasModel(network(keras, keras.layers.Dropout(0.2), keras.layers.Dense(2)))
    for make, cause in [
        (lambda: told(regressor, x=X[:, :3]), r"cannot take the pool's rows, of shape \[3\]"),
        (lambda: told(regressor, x=pd.DataFrame(X).assign(kind="a")), "one array of numbers or of text"),
        (lambda: told(regressor), "1 number.*2 output"),
        (lambda: told(classifier(keras), Y + 1), "class 3.*0 to 2"),
        (lambda: told(classifier(keras), Y.astype(str)), "number the classes"),
        (lambda: told(classifier(keras), np.eye(3)[Y]), r"tell y.argmax\(1\)"),
        (lambda: told(classifier(keras, loss="categorical_crossentropy")), r"tell np.eye\(3\)\[y\]"),
        (lambda: told(classifier(keras), X[:, :3] > 0), "multi-label"),
        (lambda: KerasModel(keras.Sequential([keras.layers.Dense(1)])).fit(X, Y), "not compiled"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make()


@pytest.mark.filterwarnings("ignore:no pair")
def test_one_hot_labels_serve_for_training_and_validation_on_a_sparse_pool(keras):
    model, y = classifier(keras, keras.layers.Dropout(0.3), loss="categorical_crossentropy"), np.eye(3)[Y]
    x = scipy.sparse.csr_array(X)
    assert len(told(model, y, x=x, sampler_options={"n_draws": 4, "validation": (x, y)}).ask(3)) == 3


@pytest.mark.parametrize("kind", ["LSTM", "BatchNormalization", "GaussianNoise"])
def test_a_layer_wired_for_training_gives_joint_draws_and_keeps_its_statistics(keras, kind):
    layers, rows = keras.layers, keras.Input((4,))
    wired = {"LSTM": {"units": 8, "dropout": 0.4}, "BatchNormalization": {}, "GaussianNoise": {"stddev": 1.0}}
    hidden = getattr(layers, kind)(**wired[kind])(layers.Reshape((2, 2))(layers.Dense(4)(rows)), training=True)
    hidden = layers.Dropout(0.4)(layers.Dense(16)(layers.Flatten()(hidden)), training=True)
    model = keras.Model(rows, layers.Dense(1)(hidden))
    before = model.get_weights()
    assert_functions(model)
    np.testing.assert_equal(model.get_weights(), before)


def test_a_tf_function_keeps_no_mask(keras):
    class Compiled(keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.drop, self.last = keras.layers.Dense(16), keras.layers.Dropout(0.4), keras.layers.Dense(1)

        @tf.function
        def call(self, x, training=False):
            return self.last(self.drop(self.first(x), training=training))

    model = Compiled()
    assert_functions(model)
    assert not tf.config.functions_run_eagerly()
    np.testing.assert_allclose(model(X[:32], training=False), model.last(model.first(X[:32])), atol=1e-5)


@pytest.mark.parametrize("function", [lambda x: tf.nn.dropout(x, 0.3), lambda x: x - tf.reduce_mean(x, 0)])
def test_a_layer_that_cannot_be_held_still_is_refused_and_one_that_obeys_training_is_not(keras, function):
    class Obedient(keras.layers.Layer):
        def call(self, x, training=False):
            return function(x) if training else x

    def ending(layer, **options):
        return network(
            keras, layer, keras.layers.Dense(16), keras.layers.Dropout(0.3), keras.layers.Dense(1, **options)
        )

    with pytest.raises(ValueError, match="one row different outputs"):
        ActiveLearner(KerasModel(ending(keras.layers.Lambda(function))), X)
    with pytest.raises(ValueError, match="one row different outputs"):
        told(KerasModel(ending(keras.layers.Lambda(function), kernel_initializer="zeros"))).ask(1)
    assert_functions(ending(Obedient()))


def test_a_layer_that_mixes_rows_is_refused_when_the_first_row_is_an_average_one(keras):
    x = np.repeat([[0], [1], [-1]], 4, axis=1).astype(np.float32)
    x = np.concatenate([x[:1], np.tile(x[1:], (_PROBE_ROWS // 2 - 1, 1)), x[:1]])
    centred = keras.layers.Lambda(lambda rows: rows - tf.reduce_mean(rows, 0))
    with pytest.raises(ValueError, match="one row different outputs"):
        KerasModel(network(keras, centred, keras.layers.Dense(1, kernel_initializer="ones"))).adapt(x)


def test_a_layer_that_mixes_rows_is_refused_in_a_tiny_pool(keras):
    x = np.repeat([[0], [1], [-3]], 4, axis=1).astype(np.float32)  # The first row is the mean of the probed rows.
    centred = keras.layers.Lambda(lambda rows: rows - tf.reduce_mean(rows, 0))
    with pytest.raises(ValueError, match="one row different outputs"):
        KerasModel(network(keras, centred, keras.layers.Dense(1, kernel_initializer="ones"))).adapt(x)


@pytest.mark.parametrize(
    ("kind", "options", "x", "other"),
    [
        ("Normalization", {}, X * 100 + 500, None),
        ("Discretization", {"num_bins": 3}, X, X + 1),
        ("IntegerLookup", {}, np.array([[7], [7], [3], [5]] * 5), np.array([[3], [3], [5], [7]])),
        ("TextVectorization", {"output_mode": "tf_idf"}, np.array([["a b"], ["a"]] * 10, object), [["b a"], ["b"]]),
    ],
)
def test_a_reloaded_network_has_what_its_preprocessing_layers_learnt(keras, kind, options, x, other, tmp_path):
    def adapted_to(data):
        layer = getattr(keras.layers, kind)(**options)
        if data is not None:
            layer.adapt(tf.constant(data))
        inputs = keras.Input(x.shape[1:], dtype=tf.constant(x).dtype.name)
        model = keras.Sequential([inputs, layer, keras.layers.Dense(1)])
        model.compile("adam", "mse")
        return KerasModel(model)

    (learner := told(adapted_to(x), sampler="random", x=x)).fit()
    learner.save(tmp_path / "learner")
    loaded = ActiveLearner.load(tmp_path / "learner", adapted_to(other))
    np.testing.assert_allclose(loaded.model.predict(x), learner.model.predict(x), atol=1e-6)


@pytest.mark.parametrize("ending", ["sigmoid", "lambda", "flattened", "softmax", "softmax layer", "small logits"])
def test_an_output_is_squashed_exactly_once(keras, ending):
    layers = keras.layers
    half = {"kernel_initializer": "zeros", "bias_initializer": keras.initializers.Constant(0.5)}
    last = {
        "sigmoid": [layers.Dense(1, "sigmoid")],
        "lambda": [layers.Dense(1), layers.Lambda(tf.sigmoid)],
        "flattened": [layers.Dense(1), layers.Activation("sigmoid"), layers.Reshape(())],
        "softmax": [layers.Dense(2, "softmax")],
        "softmax layer": [layers.Dense(2), layers.Softmax()],
        "small logits": [layers.Dense(1, **half)],
    }[ending]
    loss = keras.losses.SparseCategoricalCrossentropy if "softmax" in ending else keras.losses.BinaryCrossentropy
    model = network(keras, layers.Dropout(1e-9), *last, loss=[loss(from_logits=True)])
    expected = np.reshape(tf.sigmoid(model(X)) if ending == "small logits" else model(X), (40, -1))[:, -1]
    np.testing.assert_allclose(KerasModel(model, "classification").predict(X)[:, 1], expected, atol=1e-6)


def test_a_data_frames_columns_are_matched_by_name(keras):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = ActiveLearner(KerasModel(network(keras, keras.layers.Dense(1))), frame, "random").model
    np.testing.assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(X))
    with pytest.raises(ValueError, match="the network takes"):
        model.predict(frame.rename(columns={"a": "e"}))
