import numpy as np
import pandas as pd
import pytest

from tfal._internal.files import bundled
from tfal.models import BNN, NCP, DropoutClassifier, DropoutNet
from tfal.models.dense import model as dense

HIDDEN = (12, 12)
KINDS = {
    "BNN": lambda **options: BNN(HIDDEN, **options),
    "BNN, every layer": lambda **options: BNN(HIDDEN, bayesian="all", **options),
    "NCP": lambda **options: NCP(HIDDEN, **options),
    "DropoutNet": lambda **options: DropoutNet(HIDDEN, **options),
}


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
class TestEveryModel:
    def test_learns(self, make, xy):
        x, y = xy
        model = make(learning_rate=1e-2, decay=True).fit(x[:100], y[:100], epochs=200)
        assert np.std(model.predict(x[100:]) - y[100:]) < 0.6 * y.std()

    def test_a_draw_is_one_function_in_any_chunk(self, make, xy, monkeypatch):
        x, y = xy
        model = make().fit(x, y, epochs=2)
        whole = model.draws(x, 7, seed=3)
        assert whole.shape == (7, 120)
        assert whole.std(axis=0).min() > 1e-3
        assert not np.allclose(whole, model.draws(x, 7, seed=4))
        monkeypatch.setattr(dense, "_CHUNK_NUMBERS", 30)
        rows = [5, 80, 5, 17, 5]
        np.testing.assert_allclose(model.draws(x[rows], 7, seed=3), whole[:, rows], atol=1e-5)

    def test_same_seed_same_result_even_with_a_callback_and_another_model_between(self, make, xy):
        x, y = xy
        seen, other = [], make(seed=2)

        def callback(done):
            seen.append(done)
            other.fit(x, y, epochs=1)

        first = make(seed=1, decay=True).fit(x, y, epochs=7, callback=callback, callback_every=3)
        assert seen == [3, 6, 7]
        np.testing.assert_array_equal(first.predict(x), make(seed=1, decay=True).fit(x, y, epochs=7).predict(x))
        assert not np.allclose(first.predict(x), make(seed=2, decay=True).fit(x, y, epochs=7).predict(x))

    def test_state_and_config_resume_exactly(self, make, xy):
        x, y = xy
        model = make(seed=5).fit(x, y, epochs=2)
        twin = type(model)(**model.get_config())
        twin.set_state(model.get_state())
        np.testing.assert_array_equal(twin.fit(x, y, epochs=2).draws(x, 3), model.fit(x, y, epochs=2).draws(x, 3))

    def test_units_cancel(self, make, xy):
        x, y = xy
        plain = make().fit(x, y, epochs=3)
        moved = make().fit(x * 1e6 - 3, y * 1e-3 + 1e5, epochs=3)
        assert moved.target_scale == pytest.approx(plain.target_scale * 1e-3)
        np.testing.assert_allclose((moved.draws(x * 1e6 - 3, 4) - 1e5) * 1e3, plain.draws(x, 4), atol=1e-4)

    def test_several_outputs(self, make, xy):
        x, y = xy
        both = np.c_[y, 100 * x[:, 2]]
        model = make(learning_rate=1e-2, decay=True).fit(x, both, epochs=200)
        assert model.draws(x, 5).shape == (5, 120, 2)
        np.testing.assert_allclose(model.target_scale, both.std(axis=0))
        assert np.all(np.std(model.predict(x) - both, axis=0) < 0.4 * both.std(axis=0))


def test_fit_continues_from_the_present_weights(xy):
    x, y = xy
    model = BNN(HIDDEN).fit(x, y, epochs=50)
    before = model.predict(x)
    assert 0 < np.abs(model.fit(x[:5], y[:5], epochs=1).predict(x) - before).max() < 0.1


def test_scaling_from_a_few_labels_gives_way_to_more(xy):
    x, y = xy
    model = BNN(HIDDEN).fit(x[:2], [1.0, 1.0], epochs=1)
    assert model.fit(x[:60], y[:60], epochs=1).target_scale == pytest.approx(y[:60].std())
    assert model.fit(x, y, epochs=1).target_scale == pytest.approx(y[:60].std())


def test_diverging_training_is_named_and_undone(xy):
    x, y = xy
    good = BNN(HIDDEN).fit(x, y, epochs=2)
    for rate in (1e3, 1e30):
        model = BNN(HIDDEN, learning_rate=rate)
        model.set_state(good.get_state())
        with pytest.raises(ValueError, match="diverged.*learning_rate"):
            model.fit(x, y, epochs=5)
        np.testing.assert_array_equal(model.predict(x), good.predict(x))


def test_classifier_takes_names_and_a_class_without_labels(xy):
    x, y = xy
    names = np.where(y > 0, "high", "low")
    model = DropoutClassifier(["low", "high", "unseen"], HIDDEN, learning_rate=1e-2).fit(x, names, epochs=50)
    assert np.mean(model.predict(x).argmax(axis=1) == (y > 0)) > 0.85
    np.testing.assert_allclose(model.draws(x, 4).sum(axis=2), np.ones((4, 120)), atol=1e-6)
    with pytest.raises(ValueError, match="'other' in row 1"):
        model.fit(x[:2], ["low", "other"])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x, y: BNN().predict(x), "not been trained"),
        (lambda x, y: BNN().fit(x, y[:5]), "120 rows and y has 5"),
        (lambda x, y: BNN().fit(x[:0], y[:0]), "at least one"),
        (lambda x, y: BNN().fit(x[:, 0], y), r"\[points, features\]"),
        (lambda x, y: BNN().fit(x, np.where(y == y[4], np.inf, y)), "y has .* row 4"),
        (lambda x, y: BNN().fit(np.where(x == x[7, 2], np.nan, x), y), "row 7, column 2"),
        (lambda x, y: BNN().fit(pd.DataFrame({"a": y, "b": "text"}), y), "column 'b'"),
        (lambda x, y: BNN().fit(x, y, epochs=-1), "epochs"),
        (lambda x, y: BNN().fit(x, y, batch_size=0), "batch_size"),
        (lambda x, y: BNN(HIDDEN).fit(x, y, 1).predict(x[:, :2]), "2 features, but the model has 3"),
        (lambda x, y: BNN(HIDDEN).fit(x, y, 1).fit(x, x), "3 outputs, but the model has 1"),
        (lambda x, y: BNN(HIDDEN).fit(pd.DataFrame(x), y, 1).predict(pd.DataFrame(x)[[2, 1, 0]]), "columns"),
        (lambda x, y: BNN(HIDDEN, bayesian="all").fit(x, y, 1).exact_draws(x), "bayesian='output'"),
        (
            lambda x, y: DropoutNet(HIDDEN).set_state(BNN(HIDDEN).fit(x, y, 1).get_state()),
            "another architecture",
        ),
        (lambda x, y: BNN(()), "hidden"),
        (lambda x, y: BNN(learning_rate=0), "learning_rate"),
        (lambda x, y: DropoutNet(rate=1), "rate"),
    ],
)
def test_bad_input_names_its_cause(call, cause, xy):
    with pytest.raises(ValueError, match=cause):
        call(*xy)


def test_a_noiseless_target_does_not_crowd_out_another():
    runs = pd.read_csv(bundled("data") / "fullerenes_complete.csv").drop(columns="run").to_numpy()
    x, y, rows = runs[:, :3], runs[:, 3], np.random.default_rng(0).permutation(len(runs))[:40]
    predicted = BNN(learning_rate=3e-3, decay=True).fit(x[rows], np.c_[y, x @ [0, 1, 2]][rows]).predict(x)[:, 0]
    assert np.sqrt(np.mean((predicted - y) ** 2)) < 0.6 * y.std()
