"""The molecules here are random clouds of atoms, except where a test loads QM9."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tfal import ActiveLearner, models
from tfal._internal.tensorflow import tf
from tfal.datasets import downloads, qm9
from tfal.experiments.section_6_5 import LastLayerDraws
from tfal.models import base
from tfal.models.schnet import convolution as schnet_convolution
from tfal.models.schnet import layers as schnet_layers
from tfal.models.schnet import model as schnet
from tfal.models.schnet import molecules
from tfal.models.stepwise_training import StepwiseTrainer

RNG = np.random.default_rng(0)
X = np.concatenate([RNG.choice([1, 6, 7, 8], (40, 9, 1)), RNG.uniform(0, 4.5, (40, 9, 3))], axis=2)
X[np.arange(9) >= RNG.integers(1, 10, (40, 1))] = 0
Y = -np.sqrt(X[..., 0]).sum(axis=1) + RNG.normal(0, 0.1, 40)


def new(**options):
    return models.SchNet(16, **{"learning_rate": 3e-3} | options)


@pytest.fixture(scope="module", params=[schnet_convolution.ByProducts, schnet_convolution.ByLoops])
def form(request):
    if request.param is schnet_convolution.ByLoops:
        pytest.importorskip("numba", reason="needs the fast extra")
    return request.param


@pytest.fixture(scope="module")
def model(form):
    """A model with a network of its own, which the cache of networks does not hand to other tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schnet_convolution, "fastest", form)
        trainer = StepwiseTrainer(schnet_layers.SchNetwork(16, 3, 5.0, 25))
    model = new()
    model._trainer = lambda: trainer
    return model.fit(X, Y, 30, 8)


def plain_energy(model, atoms, masks=(1, 1, 1)):
    """One molecule, atom by atom, with the filter network evaluated at each distance."""
    network, saved = model._trainer().network, model.get_state()
    network.set_weights(base.shaped(saved["weights"], network.weights))

    def dense(layer, x):
        return x @ layer.kernel.numpy().astype(float) + (layer.bias.numpy() if layer.use_bias else 0)

    def ssp(x):
        return np.logaddexp(0, x) - np.log(2)

    atoms = atoms[atoms[:, 0] > 0]
    x = network.embedding.embeddings.numpy()[atoms[:, 0].astype(int)].astype(float)
    for block, mask in zip(network.blocks, masks, strict=True):
        mixed, messages = dense(block.mix, x), np.zeros_like(x)
        for i, j in np.ndindex(len(x), len(x)):
            r = np.linalg.norm(atoms[i, 1:] - atoms[j, 1:])
            if i != j and r < 5:
                gaussians = np.exp(-((r - np.linspace(0, 5, 25)) ** 2) / (2 * (5 / 24) ** 2))
                messages[i] += mixed[j] * dense(block.filter_output, ssp(dense(block.filter_hidden, gaussians)))
        x = x + dense(block.update, ssp(dense(block.hidden, messages)) * mask)
    outputs = dense(network.head_output, ssp(dense(network.head_hidden, x)))
    return (saved["atom_scale"] * outputs + saved["atom_shift"]).sum()


def test_the_energy_and_the_draws_equal_a_plain_forward_pass(model):
    np.testing.assert_allclose(model.predict(X[:8]), [plain_energy(model, atoms) for atoms in X[:8]], atol=1e-4)
    masks = base.dropout_masks(np.random.default_rng(4), 3, [16] * 3, 0.3)
    expected = [[plain_energy(model, atoms, one) for atoms in X[:4]] for one in zip(*masks, strict=True)]
    np.testing.assert_allclose(model.draws(X[:4], 3, seed=4), expected, atol=1e-4)


def test_the_last_layer_gives_the_energy_and_the_covariance_of_its_draws(model):
    features, saved = model.last_layer(X), model.get_state()
    sizes = (X[..., 0] > 0).sum(axis=1)
    np.testing.assert_allclose(
        features @ saved["weights"][-9:] + sizes * saved["atom_shift"], model.predict(X), atol=1e-4
    )
    np.testing.assert_allclose(np.cov(LastLayerDraws(model).draws(X, 25).T), features @ features.T, atol=1e-9)


def test_training_lowers_the_error(model):
    assert np.abs(model.predict(X) - Y).mean() < np.abs(new().fit(X, Y, 0).predict(X) - Y).mean() / 3


@pytest.mark.parametrize("seed", range(3))
def test_rotation_translation_and_the_order_of_atoms_change_nothing(model, seed):
    rng = np.random.default_rng(seed)
    moved = X[:, rng.permutation(9)]
    moved[..., 1:] = moved[..., 1:] @ Rotation.random(random_state=seed).as_matrix() + rng.normal(0, 50, 3)
    np.testing.assert_allclose(model.predict(moved), model.predict(X), atol=1e-4)


def test_other_molecules_of_the_batch_change_nothing(model):
    np.testing.assert_allclose([model.predict(atoms[None])[0] for atoms in X], model.predict(X), atol=1e-4)
    np.testing.assert_allclose(model.draws(X[::-3], 4, seed=1), model.draws(X, 4, seed=1)[:, ::-3], atol=1e-4)


def test_molecules_far_apart_add_up(model):
    both = np.concatenate([X[:20], X[20:] + [0, 20, 0, 0]], axis=1)
    np.testing.assert_allclose(model.predict(both), model.predict(X[:20]) + model.predict(X[20:]), atol=1e-4)


def test_the_convolution_and_its_own_gradient_equal_the_formula_and_its_automatic_gradient(form):
    def filters(distances):
        return tf.sin(np.float32(distances[:, None]) * rates) * heights

    plain_batch, convolution = molecules.Graphs(X, 5.0).batch(np.array([3, 1, 4])), form(5.0, 25)
    batch = plain_batch.padded()
    rates, heights, h = (tf.constant(RNG.normal(size=(n, 9)), tf.float32) for n in (1, 1, len(batch.element)))
    first, second = (np.eye(len(h), dtype=np.float32)[ends] for ends in (plain_batch.first, plain_batch.second))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(inputs := [h, rates, heights])
        fast = tf.sin(convolution.on(list(map(tf.constant, batch)), [filters(convolution.nodes)])[0](h))
        w = filters(plain_batch.distance)
        plain = tf.sin(tf.matmul(first.T, w * tf.matmul(second, h)) + tf.matmul(second.T, w * tf.matmul(first, h)))
    np.testing.assert_allclose(fast, plain, atol=1e-4)
    for ours, expected in zip(tape.gradient(fast, inputs), tape.gradient(plain, inputs), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


def test_the_shifted_softplus_and_its_gradient_hold_far_from_zero():
    x = tf.constant([-1e4, -30, -1, 0, 1e-3, 2, 30, 80, 100, 1e4])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = schnet_layers.shifted_softplus(x)
    np.testing.assert_allclose(y, np.logaddexp(0, x) - np.log(2), rtol=1e-6, atol=2e-7)
    np.testing.assert_allclose(tape.gradient(y, x), tf.sigmoid(x), atol=2e-7)


@pytest.mark.parametrize("validation", [None, (X[:5], Y[:5] + 9)])
def test_a_training_in_parts_equals_an_unbroken_one(validation):
    options = {"epochs": 32 if validation else 20, "batch_size": 20, "validation": validation}
    first, second = new(decay=True).fit(X, Y, part=(0, 17), **options), new(decay=True)
    second.set_state(first.get_state())
    second.fit(X, Y, part=(17, options["epochs"]), **options)
    np.testing.assert_array_equal(second.predict(X), new(decay=True).fit(X, Y, **options).predict(X))
    assert second.get_state()["plateau"][0] == (0.8 if validation else 1)


def test_a_saved_learner_resumes(tmp_path):
    learner = ActiveLearner(new(), X, "gpa", fit_options={"epochs": 2}, sampler_options={"n_draws": 5})
    with pytest.raises(ValueError, match="one number for each molecule"):
        learner.tell(range(10), Y[:10, None])
    learner.tell(range(10), Y[:10])
    learner.fit()
    learner.save(tmp_path / "saved")
    picks = []
    for each in (learner, ActiveLearner.load(tmp_path / "saved")):
        each.tell([20, 21], Y[20:22])
        picks.append(each.ask(5).scores)
    np.testing.assert_array_equal(*picks)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": X[..., 1:]}, "shape"),
        ({"x": X * [1.5, 1, 1, 1]}, "atomic number"),
        ({"x": X * 0}, "molecule 0 of x has no atoms"),
        ({"y": Y[:3]}, "each of 40 molecules"),
        ({"part": (1, 2)}, "part must start"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        new().fit(**{"x": X, "y": Y, "epochs": 2} | arguments)


def test_divergence_leaves_the_model_as_it_was():
    model = new(learning_rate=1e30).fit(X, Y, 0)
    before = model.predict(X)
    with pytest.raises(ValueError, match="diverged"):
        model.fit(X, Y, 3, 8)
    np.testing.assert_array_equal(model.predict(X), before)


def test_qm9_has_the_known_energies_and_is_parsed_once(monkeypatch):
    if not qm9.location():
        pytest.skip("needs the qm9 extra")
    atoms, energy = qm9.load()
    free = np.array([-37.846772, -54.583861, -75.064579]) - 0.500273 * np.array([4, 3, 2])
    np.testing.assert_allclose(energy[:3] / 27.211386 + free, [-40.47893, -56.525887, -76.404702], atol=1e-9, rtol=0)
    assert (len(energy), energy.mean()) == (130_831, pytest.approx(-76.116, abs=1e-3))
    assert atoms[2, :4, 0].tolist() == [8, 1, 1, 0]
    assert np.linalg.norm(atoms[2, 0, 1:] - atoms[2, 1, 1:]) == pytest.approx(0.962, abs=1e-3)
    monkeypatch.setattr(qm9, "_tables", lambda: None)
    np.testing.assert_array_equal(qm9.load().energy, energy)


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("TFAL_CACHE", str(tmp_path))
    (tmp_path / "qm9").mkdir()
    (tmp_path / "qm9/parsed-1.npz").write_bytes(b"PK damaged")
    monkeypatch.setattr(qm9, "_tables", lambda: None)
    with pytest.raises(downloads.MissingData, match=r"pip install 'tfal\[qm9\]'"):
        qm9.load()


def test_padded_batches_train_and_predict_as_plain_ones_do(monkeypatch):
    found = []
    for padding in (False, True):
        monkeypatch.setattr(schnet, "uses_onednn", lambda padding=padding: padding)
        trained = new().fit(X, Y, 2, 8)
        found.append(np.vstack([trained.predict(X), trained.draws(X, 3)]))
    np.testing.assert_allclose(*found, rtol=1e-4)
    graphs = molecules.Graphs(X, 5.0)
    assert len({len(graphs.batch(np.arange(count)).padded().first) for count in range(1, 20)}) <= 2


TOTALS = Y + sum(energy * qm9.HARTREE * (X[..., 0] == z).sum(axis=1) for z, energy in qm9.REFERENCES.items())
WITH_SULPHUR = np.concatenate([X, X[:2]])
WITH_SULPHUR[40:, 0, 0] = 16


@pytest.mark.parametrize("first", [2, 5, 30])
def test_total_energies_are_learnt_as_well_as_the_small_ones(first):
    model, copy = new().fit(X[:first], TOTALS[:first], 1).fit(X[:30], TOTALS[:30], 5, 8), new()
    copy.set_state(model.get_state())
    assert np.abs(copy.predict(X[30:]) - TOTALS[30:]).mean() < 0.2
    assert np.abs(copy.draws(X[30:]).mean(axis=0) - TOTALS[30:]).mean() < 0.2
    assert "references" not in new().fit(X[:first], Y[:first], 0).fit(X, Y, 0).get_state()


@pytest.mark.parametrize("listed", [True, False], ids=["format 2", "format 1"])
def test_an_element_without_a_label_is_refused_until_it_has_one(listed):
    state, model = new().fit(X, Y, 1).get_state(), new()
    model.set_state({name: value for name, value in state.items() if listed or name != "elements"})
    for method in (model.predict, model.draws, model.last_layer):
        with pytest.raises(ValueError, match=r"molecule 40 of x has the atomic number 16.*only \[1, 6, 7, 8\]"):
            method(WITH_SULPHUR)
    assert np.isfinite(model.fit(WITH_SULPHUR[40:], Y[:2], 1).predict(WITH_SULPHUR)).all()


def test_a_learner_asks_for_the_element_that_has_no_label():
    learner = ActiveLearner(new(), WITH_SULPHUR, "lcmd", fit_options={"epochs": 2})
    learner.tell(range(25), Y[:25])
    assert learner.ask(1).indices[0] >= 40
    with pytest.raises(ValueError, match="atomic number 16"):
        learner.model.predict(WITH_SULPHUR)
