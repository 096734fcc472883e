import numpy as np
import pandas as pd
import pytest
import scipy.optimize

import tfal
from tfal import ActiveLearner, defaults, models
from tfal.models.blend import regressor as blend
from tfal.models.inputs.encoding import Encoding

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"t": RNG.uniform(20, 140, 300), "dose": 10 ** RNG.uniform(-2, 2, 300)})
TABLE["solvent"] = RNG.choice(["water", "THF", "ethanol"], 300)
Y = np.asarray(
    np.sin(TABLE["t"] / 25) + np.log10(TABLE["dose"]) / 3 + (TABLE["solvent"] == "THF") + RNG.normal(0, 0.1, 300)
)
TABLE.loc[[3, 70], "t"], TABLE.loc[[4, 71], "solvent"] = np.nan, None


@pytest.fixture(scope="module")
def model():
    return defaults.model().fit(TABLE[:50], Y[:50])


def test_nine_in_ten_measurements_lie_within_the_90_percent_interval():
    mean, std = defaults.model().fit(TABLE[5:55], Y[5:55]).predict(TABLE[100:], return_std=True)
    assert 0.83 < np.mean(np.abs(mean - Y[100:]) < 1.645 * std) < 0.97


def test_a_table_with_text_and_gaps_gets_predictions_with_their_uncertainty(model):
    mean, std = model.predict(TABLE[50:], return_std=True)
    assert np.median(np.abs(mean - Y[50:])) < 0.15
    assert np.mean(np.abs(mean - Y[50:]) < 1.645 * std) > 0.85
    assert model.predict(TABLE[:50].assign(t=200), return_std=True)[1].min() > np.median(std)
    variance = model.draws(TABLE[50:], 1000).var(axis=0) + model.noise_variance(TABLE[50:])
    np.testing.assert_allclose(np.sqrt(variance), std, rtol=0.15)


def test_neither_the_order_of_rows_and_columns_nor_the_unit_matters(model):
    other = defaults.model().fit(TABLE[:50][::-1], 1e6 * Y[:50][::-1] - 5)
    np.testing.assert_allclose((other.predict(TABLE.iloc[:, ::-1]) + 5) / 1e6, model.predict(TABLE), atol=1e-4)
    np.testing.assert_allclose(model.draws(TABLE[7:9], 5, seed=3), model.draws(TABLE, 5, seed=3)[:, 7:9], atol=1e-9)


def test_scipy_finds_the_minimum_of_a_smooth_function():
    x = RNG.uniform(-2, 2, (60, 2))
    model = defaults.model().fit(x, (x[:, 0] - 0.5) ** 2 + np.cosh(x[:, 1] + 0.3))
    found = scipy.optimize.minimize(lambda point: model.predict(point[None])[0], [-1.2, 1.1])
    np.testing.assert_allclose(found.x, [0.5, -0.3], atol=0.05)


def test_far_out_rows_of_housing_get_no_wild_predictions():
    x, y, x_test, _ = tfal.datasets.housing.load()
    model = defaults.model()
    model.adapt(x)
    predicted = model.fit(x[:50], y[:50]).predict(x_test)
    assert -3 < predicted.min() < predicted.max() < 10


def test_many_labels_bring_in_the_network_and_bound_the_processes(monkeypatch):
    monkeypatch.setattr(blend, "PROCESS_SETTINGS", 60)
    x = RNG.uniform(-2, 2, (500, 3))
    y = np.c_[np.sin(2 * x[:, 0]) * x[:, 1], x[:, 2] * x[:, 0]]
    model = defaults.model().fit(x[:400], y[:400])
    assert model.shares["network"][0] > 0.5
    assert np.abs(model.predict(x[400:]) - y[400:]).mean() < 0.08


@pytest.mark.parametrize("y", [[1.0], [2.0, 2.0, 2.0], [1.0, 3.0]])
def test_a_few_labels_are_enough(y):
    mean, std = defaults.model().fit(np.arange(len(y))[:, None], y).predict([[0.5]], return_std=True)
    assert mean[0] == pytest.approx(np.mean(y), abs=0.3)
    assert 0 < std[0] < np.inf


def test_bounds_hold_the_predictions():
    predicted = defaults.model(bounds=(0, None)).fit(TABLE[:30], Y[:30]).predict(TABLE)
    assert predicted.min() == 0 < predicted.max()
    with pytest.raises(ValueError, match="bounds must be"):
        defaults.model(bounds=(1, 0))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_an_extended_learner_on_a_table_survives_saving(task, tmp_path):
    y = Y if task == "regression" else np.where(Y > 0.5, "high", "low")
    learner = ActiveLearner(defaults.model(task, classes=["low", "high", "unseen"]), TABLE[:100])
    learner.tell(range(30), y[:30])
    learner.fit()
    rows = learner.extend(TABLE[100:].replace("water", "toluene").iloc[:, ::-1])
    assert rows.tolist() == list(range(100, 300))
    learner.save(tmp_path / "learner.tfal")
    both = learner, ActiveLearner.load(tmp_path / "learner.tfal")
    np.testing.assert_array_equal(*(each.ask(4).indices for each in both))
    learner.tell([299], y[[299]])
    learner.fit()
    assert "toluene" in learner.model.encoding.columns[2].levels


def test_the_classifier_is_about_as_sure_as_it_is_right():
    y = (Y + RNG.normal(0, 0.5, 300) > 0.5).astype(int)
    model = defaults.model("classification", classes=3).fit(TABLE[:100], y[:100])
    probabilities = model.predict(TABLE[100:])
    accuracy = np.mean(probabilities.argmax(axis=1) == y[100:])
    assert accuracy > 0.7
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)
    np.testing.assert_allclose(model.draws(TABLE[100:], 50).mean(axis=0), probabilities, atol=0.1)


@pytest.mark.parametrize("name", ["BNN", "NCP", "DropoutNet"])
def test_the_networks_give_a_standard_deviation_with_the_noise(name, xy):
    network = getattr(models, name)((8,)).fit(*xy, epochs=2)
    mean, std = network.predict(xy[0], return_std=True)
    np.testing.assert_array_equal(mean, network.predict(xy[0]))
    assert (std > network.draws(xy[0], 100).std(axis=0, ddof=1)).all()


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (pd.DataFrame({"a": ["1", "2", "x"]}), "'x' in row 2, column 'a'"),
        (pd.DataFrame({"a": [1, np.inf]}), "infinite value in row 1"),
        (pd.DataFrame({"id": ["p", "q", "r"]}), "no column to predict from"),
        (np.ones(3), r"x\[:, None\]"),
    ],
)
def test_the_encoding_names_bad_cells(x, cause):
    with pytest.raises(ValueError, match=cause):
        Encoding.of(x)


def test_a_missing_column_is_named(model):
    with pytest.raises(ValueError, match="needs one column 'dose'"):
        model.predict(TABLE.drop(columns="dose"))
