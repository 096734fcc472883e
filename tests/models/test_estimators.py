"""scikit-learn's estimators, given to the learner as they are or in an adapter."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeRegressor

from tfal import ActiveLearner, samplers
from tfal._internal import rules
from tfal._internal.sampler_table import SAMPLERS
from tfal.models import Committee, DropoutNet, Ensemble
from tfal.models.adapters import sklearn_models

pytestmark = pytest.mark.filterwarnings("ignore:no pair of draws")

X = np.random.default_rng(0).normal(size=(120, 3))
Y = np.sin(X[:, 0]) + X[:, 1]
CLASSES = np.array(["high", "low", "middle"])[np.digitize(Y, [-0.5, 0.5])]
# The last rows have a solvent and a word that no labelled row has.
FRAME = pd.DataFrame({"dose": X[:, 1], "solvent": ["water", "THF"] * 55 + ["oil"] * 10}, index=np.arange(120)[::-1])
TEXTS = [f"{kind} sample{row % 7} batch{row // 10}" for row, kind in enumerate(CLASSES)]


def encoded(estimator, encoder=None):
    columns = make_column_transformer(
        (encoder or OneHotEncoder(sparse_output=False), ["solvent"]), remainder="passthrough"
    )
    return make_pipeline(columns, estimator)


POOLS = {
    "array": (X, lambda estimator: estimator),
    "frame": (FRAME, encoded),
    "ordinal": (FRAME, lambda estimator: encoded(estimator, OrdinalEncoder())),
    "strings": (TEXTS, lambda estimator: make_pipeline(TfidfVectorizer(), estimator)),
    "sparse": (scipy.sparse.coo_matrix(X), lambda estimator: estimator),
}


class Reversed(LogisticRegression):
    def fit(self, x, y):
        self.classes_ = super().fit(x, y).classes_[::-1]


def told(model, x=X, y=Y, sampler=None, **options):
    learner = ActiveLearner(model, x, sampler, **options)
    learner.tell(range(30), y[:30])
    return learner


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (LogisticRegression(), CLASSES),
        (SVC(), CLASSES),
        (RandomForestClassifier(8), CLASSES),
        (Ridge(), Y),
        (BaggingRegressor(n_estimators=4, max_features=0.7), Y),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_estimator_picks_from_any_pool_stays_untouched_and_resumes(estimator, y, pool, tmp_path, monkeypatch):
    monkeypatch.setattr(Committee.__init__, "__defaults__", (4,))  # Fewer members, for speed.
    x, given = POOLS[pool][0], POOLS[pool][1](estimator)
    before = repr(given)
    learner = told(given, x, y)
    learner.save(tmp_path / "saved")
    rows = learner.ask(5).indices
    assert len(set(rows) - set(range(30))) == 5
    assert len(learner.model.predict(learner.x_pool)) == len(learner.model.estimator.predict(x)) == 120
    assert repr(given) == before
    assert not hasattr(estimator, "n_features_in_")
    loaded = ActiveLearner.load(tmp_path / "saved", given, x_pool=x if pool == "sparse" else None)
    assert list(loaded.ask(5).indices) == list(rows)


def test_a_plain_classifier_picks_the_rows_nearest_its_boundary():
    learner = ActiveLearner(LogisticRegression(), X)
    learner.tell(range(30), CLASSES[:30], trained=True)
    likeliest = np.sort(LogisticRegression().fit(X[:30], CLASSES[:30]).predict_proba(X[30:]))
    assert list(learner.ask(6).indices) == list(30 + np.argsort(likeliest[:, -1] - likeliest[:, -2])[:6])


@pytest.mark.parametrize("sampler", [name for name in rules.names("classification") if SAMPLERS[name].needs_spread])
def test_a_single_draw_is_refused_at_once_and_each_remedy_works(sampler):
    estimator = encoded(LogisticRegression())
    with pytest.raises(ValueError, match=r"LogisticRegression has only one.*Committee.*'random' or 'margin'"):
        ActiveLearner(estimator, FRAME, sampler)
    for model, name in [(Committee(estimator, 4), sampler), (estimator, "random"), (estimator, "margin")]:
        assert len(told(model, FRAME, CLASSES, name).ask(3)) == 3


def test_a_committees_members_all_know_a_rare_class_and_get_their_rows_weights():
    model, y = Committee(LogisticRegression(), 10), np.array(["rare", *CLASSES[1:]])
    model.fit(X, y)
    assert model.draws(X).shape == (10, 120, 4)
    model = Committee(Ridge(1e-9), 10)
    model.fit(X, np.where(X[:, 2] > 1, 99, X[:, 0]), sample_weight=X[:, 2] <= 1)
    np.testing.assert_allclose(model.draws(X), np.tile(X[:, 0], (10, 1)), atol=1e-6)


@pytest.mark.parametrize("anchors", [120, 5])
@pytest.mark.parametrize("outputs", [1, 2])
def test_a_gaussian_process_is_drawn_from_its_posterior(anchors, outputs, monkeypatch):
    monkeypatch.setattr(sklearn_models, "_ANCHORS", anchors)
    process = GaussianProcessRegressor(RBF(1.5) + WhiteKernel(0.2), alpha=0.1, optimizer=None, normalize_y=True)
    y = 50 * Y if outputs == 1 else np.c_[50 * Y, X[:, 2]]
    learner = told(make_pipeline(StandardScaler(), process), X, y, "infogain")
    assert len(learner.ask(3)) == 3
    model, scale = learner.model, y[:30].std(axis=0)
    mean, covariance = model.estimator.predict(X[20:40], return_cov=True)
    exact = covariance.reshape(20, 20, -1)[..., 0] / np.ravel(scale)[0] ** 2 - 0.2 * np.eye(20)
    draws = model.draws(X[20:40], 20_000, seed=1)
    deviations = ((draws - mean) / scale).reshape(20_000, 20, -1)
    assert np.abs(deviations.mean(axis=0)).max() < 0.03
    np.testing.assert_allclose(deviations.var(axis=0), np.tile(np.diag(exact), (outputs, 1)).T, rtol=0.05)
    if anchors == 120:
        np.testing.assert_allclose(np.cov(deviations[..., -1].T), exact, atol=0.02)
    np.testing.assert_allclose(model.draws(X[[25, 0, 25]], 20_000, seed=1)[:, [0, 2]], draws[:, [5, 5]], atol=1e-6)
    np.testing.assert_allclose(model.noise_variance(X[:1])[0], 0.3 * scale**2)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ActiveLearner(LogisticRegression, X), "is a class"),
        (lambda: ActiveLearner(KMeans(), X), "does not learn from labels"),
        (lambda: ActiveLearner(StandardScaler(), X), "cannot both fit and predict"),
        (lambda: ActiveLearner([Ridge(), Ridge()], X), "list of estimators in tfal.models.Ensemble"),
        (lambda: ActiveLearner(Ridge(), {"a": X, "b": X}), "x_pool is a dict"),
        (lambda: ActiveLearner(Ridge(), FRAME), "column 'solvent' holds text.*OneHotEncoder"),
        (lambda: ActiveLearner(RandomForestClassifier(), TEXTS), "holds text.*TfidfVectorizer"),
        (lambda: ActiveLearner(DropoutNet(), scipy.sparse.csr_array(X)), r"sparse.*x_pool.toarray\(\)"),
        (lambda: ActiveLearner(BaggingRegressor(encoded(Ridge())), FRAME), r"holds text.*Committee\(pipeline\)"),
        (
            lambda: Ensemble([SVC(), Reversed()], "classification").fit(X, CLASSES),
            "same classes in the same order",
        ),
        (lambda: Ensemble([SVC(), SVC(C=9)]), "SVC is for classification: pass task='classification'"),
        (lambda: Ensemble(RandomForestRegressor(), "classification"), "pass task='regression'"),
        (lambda: Ensemble([SVC(), Ridge()]), "mixes classifiers and regressors"),
        (lambda: Ensemble([Ridge()] * 3), "one estimator several times"),
        (lambda: Ensemble(encoded(Ridge())), "give one estimator to tfal.ActiveLearner as it is"),
        (lambda: told(RandomForestClassifier(), X, X > 0), "multi-label"),
        (lambda: told(LogisticRegression(), X, scipy.sparse.csr_array(X > 0)), "multi-label"),
        (lambda: told(LogisticRegression(), X, Y), "whole numbers or text"),
        (lambda: told(Ridge(), X, CLASSES), "target of a regressor"),
        (lambda: told(KNeighborsRegressor(50)).ask(1), "KNeighborsRegressor could not predict.*n_neighbors"),
    ],
)
def test_what_cannot_work_is_refused_by_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("estimator", [SVC(kernel="linear"), SVC(kernel="linear", decision_function_shape="ovo")])
def test_a_committee_without_probabilities_ranks_by_its_scores_or_else_votes(estimator):
    x = np.r_[-5, 5, np.linspace(-4, 4, 9)][:, None]
    learner = ActiveLearner(Committee(estimator, 2), x, "margin")
    learner.tell([0, 1], ["low", "high"])
    if estimator.decision_function_shape == "ovr":
        assert list(learner.ask(1).indices) == [6]
    learner.fit()
    assert list(learner.model.classes[learner.model.draws(x[:2])[0].argmax(axis=1)]) == ["low", "high"]


def test_a_stack_is_taken_although_it_hides_predict_until_it_is_trained():
    stack = make_pipeline(StandardScaler(), StackingRegressor([("ridge", Ridge())], cv=2))
    assert len(told(Committee(stack, 3)).ask(2)) == 2


@pytest.mark.filterwarnings("error:X does not have valid feature names")
def test_a_gaussian_process_keeps_the_names_of_its_columns():
    assert len(told(GaussianProcessRegressor(alpha=0.1, optimizer=None), FRAME[["dose"]]).ask(2)) == 2


def test_a_model_that_has_learned_nothing_picks_at_random():
    with pytest.warns(UserWarning, match="predicts the same for all 90 candidates.*at random"):
        rows = told(DummyRegressor()).ask(5).indices
    assert rows.tolist() == told(DummyRegressor(), sampler="random").ask(5).indices.tolist()


@pytest.mark.parametrize("seed", [150_000_000, 2**32, 2**70])
def test_a_large_seed_gives_members_that_differ(seed):
    forest, trees = RandomForestRegressor(3), [ExtraTreeRegressor(), ExtraTreeRegressor()]
    for model in (Committee(ExtraTreeRegressor(), seed=seed), Ensemble(trees, seed=seed), forest):
        learner = told(model, seed=seed)
        assert len(learner.ask(2)) == 2
        assert learner.model.draws(X, 2).std(axis=0).max() > 0


@pytest.mark.parametrize("estimator", [RandomForestRegressor(4), BaggingRegressor(n_estimators=4)])
def test_an_ensembles_members_get_the_columns_by_name(estimator):
    frame = pd.DataFrame(X, columns=list("abc"))
    (learner := told(estimator, frame)).fit()
    np.testing.assert_allclose(learner.model.predict(frame[["c", "a", "b"]]), learner.model.estimator.predict(frame))


@pytest.mark.skipif(
    "categorical_features" not in RandomForestRegressor().get_params(), reason="needs scikit-learn 1.10"
)
@pytest.mark.parametrize("features", ["from_dtype", ["solvent"], [1]])
@pytest.mark.parametrize(("kind", "y"), [(RandomForestRegressor, Y), (RandomForestClassifier, Y > 0)])
def test_a_forest_with_categorical_features(kind, y, features):
    frame = FRAME.astype({"solvent": "category"}) if features == "from_dtype" else FRAME
    learner = told(kind(5, categorical_features=features), frame, y)
    assert len(learner.ask(3)) == 3
    forest = learner.model.estimator
    expected = forest.predict(frame) if y is Y else forest.predict_proba(frame)
    np.testing.assert_allclose(learner.model.draws(frame).mean(axis=0), expected)


def test_members_without_probabilities_vote():
    members = [SVC(), SVC(C=9), LogisticRegression()]
    learner = told(Ensemble(members, "classification"), X, CLASSES)
    assert len(learner.ask(3)) == 3
    votes = [member.predict(X)[:, None] == member.classes_ for member in members[:2]]
    np.testing.assert_allclose(learner.model.predict(X), np.mean([*votes, members[2].predict_proba(X)], axis=0))
    learner = told(Ensemble(BaggingClassifier(SVC()), "classification"), X, CLASSES)
    assert len(learner.ask(3)) == 3
    np.testing.assert_allclose(learner.model.predict(X), learner.model.estimator.predict_proba(X))


def test_the_members_of_a_pipelines_forest_are_its_draws():
    model = Ensemble(make_pipeline(TfidfVectorizer(), RandomForestRegressor(5)))
    model.fit(TEXTS, Y)
    np.testing.assert_allclose(model.draws(TEXTS).mean(axis=0), model.estimator.predict(TEXTS))


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestRegressor(5, warm_start=True),
        make_pipeline(StandardScaler(), BaggingRegressor(warm_start=True)),
        [GradientBoostingRegressor(n_estimators=5, warm_start=True) for _ in range(2)],
    ],
)
def test_an_estimator_with_warm_start_learns_new_labels(estimator):
    model, before = Ensemble(estimator), repr(estimator)
    model.fit(X, Y)
    model.fit(X, Y + 100)
    assert model.predict(X).min() > 90
    assert repr(estimator) == before


@pytest.fixture
def given_to_balance(monkeypatch):
    seen = {}

    def balance(pool, n, *, reference, tau, progress):
        seen.update(pool=pool, tau=tau)
        return samplers.bald(pool, n)

    monkeypatch.setattr(samplers, "balance", balance)
    return seen


@pytest.mark.parametrize("options", [{}, {"n_draws": 3}])
def test_balance_pairs_each_member_of_a_committee_of_three_with_each_other(options, given_to_balance):
    members = [LogisticRegression(C=c) for c in (0.1, 1, 10)]
    told(Ensemble(members, "classification"), X, CLASSES, sampler_options=options).ask(2)
    own = [member.predict_proba(X[30:]) for member in members]
    which = [next(i for i in range(3) if np.allclose(own[i], draw)) for draw in given_to_balance["pool"]]
    assert sorted(map(sorted, zip(which[:3], which[3:], strict=True))) == [[0, 1], [0, 2], [1, 2]]


def test_balance_says_when_it_leaves_out_an_odd_draw(given_to_balance):
    with pytest.warns(UserWarning, match="the last of 5 is left out"):
        told(RandomForestClassifier(9), X, CLASSES, "balance", sampler_options={"n_draws": 5}).ask(2)
    assert len(given_to_balance["pool"]) == 4


def test_validation_labels_may_be_one_hot_or_a_column(given_to_balance):
    def tau(y):
        told(RandomForestClassifier(4), X, CLASSES, "balance", sampler_options={"validation": (X, y)}).ask(2)
        return given_to_balance["tau"]

    assert tau(pd.get_dummies(CLASSES)) == tau(CLASSES[:, None]) == tau(CLASSES) > 0
    for y, cause in [(X > 0, "multi-label"), (np.eye(120), "120 columns"), (np.arange(120), "labels such as 0")]:
        with pytest.raises(ValueError, match=cause):
            tau(y)
