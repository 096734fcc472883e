"""The images here are noise with a bright row that gives the class."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier

from tfal import ActiveLearner, models, samplers
from tfal._internal import rules
from tfal._internal.tensorflow import tf
from tfal.models import base, compiled_loops
from tfal.models.images import model as images
from tfal.models.images import networks, subnetworks

Y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 12, 12)) + 2.0 * (np.arange(12) // 4 == Y[:, None])[..., None]
BLOCKS = ((6, 3, True), (8, 2, False), (8, 2, True))
FIT = {"epochs": 2, "examples": 640}


def new(classes=3, **options):
    return models.ImageClassifier(classes, BLOCKS, 16, **{"learning_rate": 1e-2, "rate": 0.3} | options)


@pytest.fixture(scope="module")
def model():
    return new().fit(X[:60], Y[:60], 10, examples=640)


def plain_probabilities(model, x, masks):
    """Layer, dropout, pooling, ReLU, in the authors' order."""
    saved = model.get_state()
    weights = base.shaped(saved["weights"], model._trainer().network.weights)
    h = (x[..., None] - saved["shift"]) / saved["scale"]
    for i, (_, size, pooled) in enumerate(model.get_config()["blocks"]):
        patches = np.lib.stride_tricks.sliding_window_view(h, (size, size), (1, 2))
        h = (np.einsum("nijcuv,uvcd->nijd", patches, weights[2 * i]) + weights[2 * i + 1]) * masks[i]
        half = h.shape[1] // 2
        h = h[:, : 2 * half, : 2 * half].reshape(len(h), half, 2, half, 2, -1).max(axis=(2, 4)) if pooled else h
        h = np.maximum(h, 0)
    h = np.maximum((h.reshape(len(h), -1) @ weights[-4] + weights[-3]) * masks[-1], 0)
    return softmax(h @ weights[-2] + weights[-1], axis=1)


@pytest.mark.parametrize(
    "blocks", [BLOCKS, ((4, 3, False), (5, 3, True)), ((2, 2, True), (2, 3, True)), ((4, 3, True),)]
)
def test_draws_equal_a_plain_forward_pass_with_one_mask_for_all_images(blocks, monkeypatch):
    monkeypatch.setattr(images, "_CHUNK_PIXELS", 1000)
    monkeypatch.setattr(subnetworks, "_CHUNK_NUMBERS", 6000)
    model = models.ImageClassifier(3, blocks, 16, learning_rate=1e-2).fit(X, Y, 1, examples=320)
    masks = base.dropout_masks(np.random.default_rng(2), 8, [block[0] for block in blocks] + [16], 0.5)
    expected = [plain_probabilities(model, X[:20], one) for one in zip(*masks, strict=True)]
    np.testing.assert_allclose(model.draws(X[:20], 8, seed=2), expected, atol=2e-5)
    with model._trainer().loaded(model.get_state()["weights"]) as network:  # As on a GPU.
        np.testing.assert_allclose(network.drawn(model._scaled(X[:20, ..., None]), *masks), expected, atol=2e-5)
    np.testing.assert_allclose(model.predict(X[:20]), plain_probabilities(model, X[:20], [1] * 4), atol=1e-5)


def test_the_gradients_that_skip_zeros_are_those_of_stock_layers(monkeypatch):
    pytest.importorskip("numba", reason="needs the fast extra")
    rng, found = np.random.default_rng(0), []
    x, masks = rng.normal(size=(7, 13, 16, 2)).astype(np.float32), base.dropout_masks(rng, 7, [6, 8, 8, 16], 0.3)
    for loops in (True, False):
        monkeypatch.setattr(compiled_loops, "available", lambda loops=loops: loops)
        network = networks.ImageNetwork(x.shape[1:], 3, BLOCKS, 16)
        network.set_weights(base.shaped(network.initial_weights(np.random.default_rng(1)), network.weights))
        with tf.GradientTape() as tape:
            loss = network.batch_loss(x, Y[:7], np.ones(7, np.float32), *masks)
        found.append(base.flat([each.numpy() for each in tape.gradient(loss, network.weights)]))
    assert found[0][:100].any()
    np.testing.assert_allclose(*found, atol=1e-5)


def test_it_learns(model):
    assert np.mean(model.predict(X[60:]).argmax(axis=1) == Y[60:]) > 0.9


def test_early_stopping_keeps_the_best_weights():
    """Against wrong validation labels, learning only loses accuracy."""
    wrong = (X[60:], (Y[60:] + 1) % 3)
    accuracy = [np.mean(new().fit(X, Y, n, examples=128).predict(wrong[0]).argmax(1) == wrong[1]) for n in range(1, 8)]
    stopped = new().fit(X, Y, 10**6, examples=128, validation=wrong, patience=4)
    expected = new().fit(X, Y, int(np.argmax(accuracy)) + 1, examples=128)
    np.testing.assert_array_equal(stopped.predict(X), expected.predict(X))


def test_restart_forgets_the_earlier_training():
    first, second = new().fit(X, Y, **FIT), new().fit(X, 2 - Y, **FIT)
    np.testing.assert_array_equal(*(m.fit(X, Y, restart=True, **FIT).predict(X) for m in (first, second)))


@pytest.mark.filterwarnings("ignore:no pair")
@pytest.mark.parametrize("sampler", rules.names("classification"))
def test_the_learner_copes_with_a_class_of_one_label_and_one_of_none(sampler, tmp_path):
    options = {} if sampler == "random" else {"n_draws": 6}
    learner = ActiveLearner(new(["a", "b", "c"]), X, sampler, fit_options=FIT, sampler_options=options)
    learner.tell([0, 3, 1], ["a", "a", "b"])
    learner.save(tmp_path / "saved")
    rows = learner.ask(5).indices
    assert len(set(rows) - {0, 1, 3}) == 5
    assert list(ActiveLearner.load(tmp_path / "saved").ask(5).indices) == list(rows)


def test_the_threshold_is_a_quarter_of_the_validation_error(model, monkeypatch):
    seen = {}

    def balance(pool, n, *, reference, tau, progress):
        seen.update(reference=reference, tau=tau)
        return samplers.bald(pool, n)

    monkeypatch.setattr(samplers, "balance", balance)
    labels = model.predict(X[:10]).argmax(axis=1)
    labels[:3] = (labels[:3] + 1) % 3
    rules.Rule("balance", {"n_draws": 4, "validation": (X[:10], labels), "reference": X[10:17]})(model, X, X, 2, 5)
    assert seen["tau"] == pytest.approx(0.3 / 4)
    np.testing.assert_array_equal(seen["reference"], model.draws(X[10:17], 4, seed=5))


def test_a_forests_validation_error_counts_an_unseen_class_as_wrong():
    x, y = X.reshape(90, -1), np.array(["a", "b", "c"])[Y]
    forest = models.Ensemble(RandomForestClassifier(20), "classification")
    forest.fit(x[Y < 2], y[Y < 2])
    assert rules._error_rate(forest, x, y) == 1 / 3


def test_a_saved_learner_asks_for_its_validation_data_back(model, tmp_path):
    data = {"validation": (X[60:], Y[60:])}
    learner = ActiveLearner(model, X[:60], sampler_options={"n_draws": 4, **data})
    learner.tell(range(9), Y[:9], trained=True)
    learner.save(tmp_path / "saved")
    with pytest.raises(ValueError, match="validation data: pass it back"):
        ActiveLearner.load(tmp_path / "saved")
    loaded = ActiveLearner.load(tmp_path / "saved", sampler_options=data)
    np.testing.assert_array_equal(loaded.ask(3).scores, learner.ask(3).scores)


def test_vgg16_with_random_weights_trains_and_gives_joint_draws():
    x = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    model = models.ImageClassifier(10, "vgg16-random", 512, learning_rate=1e-4).fit(x, [0, 1, 2, 3], 0)
    before = model.get_state()["weights"]
    after = model.fit(x, [0, 1, 2, 3], 1, 4, examples=4).get_state()["weights"]
    assert len(after) == 14_714_688 + 513 * 512 + 513 * 10
    assert (before[:1728] != after[:1728]).any()
    np.testing.assert_allclose(model.draws(x, 2, seed=1)[:, 2:], model.draws(x[2:], 2, seed=1), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: new().fit(X[:, 0], Y), "shape"),
        (lambda: new().fit(X, Y + 1), "none of the classes"),
        (lambda: new().fit(X, Y[:5]), "90 images"),
        (lambda: new().fit(X, Y, validation=(X[:30], Y[:1])), "30 images"),
        (lambda: new().fit(X[:, :4, :4], Y), "do not fit"),
        (lambda: new().fit(np.where(X[7, 0, 0] == X, np.nan, X), Y), "image 7"),
        (lambda: new().predict(X), "not been trained"),
        (lambda: models.ImageClassifier(3, "resnet"), "blocks"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
