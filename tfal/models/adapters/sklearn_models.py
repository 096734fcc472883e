"""Draws from any scikit-learn estimator or pipeline, which the learner wraps in one of these classes."""

from typing import Any

import numpy as np
import scipy.special
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from tfal._internal.checks import draw_generator, whole_number
from tfal._internal.rows import row_count, take
from tfal.models.adapters import estimators
from tfal.models.adapters.ensemble import Ensemble
from tfal.models.adapters.sklearn_posterior import Posterior
from tfal.models.protocol import Model
from tfal.models.scaling import Array, spread_of

_ANCHORS = 500


def wrapped(estimator: BaseEstimator, seed: int) -> Model:
    """The model that draws from a copy of ``estimator`` in the way that suits it."""
    task = estimators.task_of(estimator) or "regression"
    if estimators.has_members(estimator):
        return Ensemble(_untrained_copy(estimator, seed), task)
    if isinstance(estimators.last_step(estimator), GaussianProcessRegressor):
        return ProcessModel(estimator, seed=seed)
    if hasattr(estimator, "predict_proba"):
        return ProbabilityModel(estimator, seed=seed)
    return Committee(estimator, seed=seed)


def _untrained_copy(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """A seeded copy whose encoders accept new categories, since the pool has some that no labelled row has."""
    try:
        copy = clone(estimator)
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"scikit-learn cannot copy {estimators.name_of(estimator)}: {error}") from None
    estimators.set_missing_seeds(copy, seed)
    for part in estimators.parts_of(copy):
        if isinstance(part, OneHotEncoder | OrdinalEncoder) and part.handle_unknown == "error":
            if not isinstance(part.categories, str):
                continue
            if isinstance(part, OneHotEncoder):
                part.set_params(handle_unknown="ignore")
            else:
                part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
    return copy


def _shapes_of_scores(estimator: BaseEstimator) -> list[str | None]:
    return [getattr(part, "decision_function_shape", None) for part in estimators.parts_of(estimator)]


class EstimatorModel:
    """Trains a new copy of an estimator in each ``fit``, and leaves the given one as it is.

    Attributes:
        estimator: the copy that was trained on all labels.
    """

    def __init__(self, estimator: BaseEstimator, *, seed: int = 0) -> None:
        self.task = estimators.task_of(estimator) or "regression"
        self.target_scale: float | Array = 1.0
        self._seed = whole_number("seed", seed, 0)
        self.estimator = _untrained_copy(estimator, self._seed)
        self._trained = False

    @property
    def classes(self) -> NDArray[Any]:
        """A classifier's classes that have a label, in the order of the probabilities."""
        return self.estimator.classes_

    def adapt(self, x: Any) -> None:
        """Check the pool."""
        estimators.check_pool(self.estimator, x)

    def check_labels(self, y: ArrayLike) -> None:
        """Raise ValueError for labels that the estimator cannot train on."""
        estimators.check_labels(self.task, y)

    def fit(self, x: Any, y: ArrayLike, **options: Any) -> None:
        """Train on ``y`` of shape ``[points]``, or for regression ``[points, outputs]``; options go to its ``fit``."""
        self.check_labels(y)
        labels = np.asarray(y, float) if self.task == "regression" else np.ravel(y)
        estimator = clone(self.estimator)
        with estimators.explained(estimator, "train on", x):
            estimator.fit(x, labels, **options)
            self._prepare_draws(estimator, x, labels, options)
        self.estimator, self._trained = estimator, True
        if self.task == "regression":
            self.target_scale = spread_of(labels)

    def predict(self, x: Any) -> Array:
        """The estimator's prediction ``[points]`` or ``[points, outputs]``, or probabilities ``[points, classes]``."""
        self._require_training()
        return self._prediction(self.estimator, x)

    def _prepare_draws(self, estimator: BaseEstimator, x: Any, y: NDArray[Any], options: dict[str, Any]) -> None:
        """Compute what the draws need beyond the newly trained ``estimator``."""

    def _require_training(self) -> None:
        if not self._trained:
            raise ValueError("the model has not been trained yet: call fit first")

    def _prediction(self, estimator: BaseEstimator, x: Any) -> Array:
        with estimators.explained(estimator, "predict", x):
            if self.task == "regression":
                return np.asarray(estimator.predict(x), float)
            if hasattr(estimator, "predict_proba"):
                return np.asarray(estimator.predict_proba(x), float)
            # Votes alone would leave most rows tied. One-against-one scores are for pairs of classes, and of no use.
            if hasattr(estimator, "decision_function") and "ovo" not in _shapes_of_scores(estimator):
                scores = estimator.decision_function(x)
                return scipy.special.softmax(np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores, 1)
            return estimators.probabilities_of(estimator, x, self.classes)


class ProbabilityModel(EstimatorModel):
    """A classifier whose probabilities are its only draw."""

    @property
    def no_spread(self) -> str:
        """Why most samplers cannot use this model, and what to do about it."""
        name = estimators.name_of(self.estimator)
        return f"{name} has only one. For draws that differ, pass tfal.models.Committee(estimator) as the model"

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """``[1, points, classes]``, whatever ``n_draws`` is."""
        return self.predict(x)[None]


class Committee(EstimatorModel):
    """Any scikit-learn estimator or pipeline as a bootstrap committee, in which each member is one draw.

    A member is a copy of the estimator, trained on the labelled rows drawn with replacement. A classifier's rows
    are drawn class by class, so every member knows every class. A classifier without probabilities gives the softmax
    of its ``decision_function``, which ranks rows but is not calibrated, or failing that a vote for one class. The
    given estimator stays as it is. ``predict`` uses one more copy, ``estimator``, which is trained on all labels.

    Args:
        members: how many copies are trained for the draws.
        seed: fixes the members' rows, and every ``random_state`` that is None.
    """

    def __init__(self, estimator: BaseEstimator, members: int = 30, *, seed: int = 0) -> None:
        super().__init__(estimator, seed=seed)
        count = whole_number("members", members, 2)
        self._members = [_untrained_copy(estimator, self._seed * count + i) for i in range(count)]

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """``n_draws`` members chosen by ``seed``, or all if there are fewer, as ``[draws, points, ...]``."""
        wanted, rng = draw_generator(n_draws, seed)
        self._require_training()
        return np.array([self._prediction(self._members[i], x) for i in rng.permutation(len(self._members))[:wanted]])

    def _prepare_draws(self, estimator: BaseEstimator, x: Any, y: NDArray[Any], options: dict[str, Any]) -> None:
        rng, members = np.random.default_rng(self._seed), []
        strata = np.zeros(len(y)) if self.task == "regression" else y
        groups = [np.flatnonzero(strata == value) for value in np.unique(strata)]
        weights = {name: np.asarray(value) for name, value in options.items() if name.endswith("sample_weight")}
        for member in map(clone, self._members):
            rows = np.sort(np.concatenate([rng.choice(group, len(group)) for group in groups]))
            resampled = {name: values[rows] for name, values in weights.items() if values.ndim}
            member.fit(take(x, rows), y[rows], **(options | resampled))
            members.append(member)
        self._members = members


class ProcessModel(EstimatorModel):
    """A ``GaussianProcessRegressor``, or a pipeline that ends in one, whose draws come from its posterior."""

    _anchors: Any = None

    def adapt(self, x: Any) -> None:
        """Choose the rows of the pool at which the draws have the posterior's exact covariance."""
        super().adapt(x)
        self._anchors = take(x, np.random.default_rng(self._seed).permutation(row_count(x))[:_ANCHORS])

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Array:
        """``[n_draws, points]`` or ``[n_draws, points, outputs]``, without observation noise."""
        count, rng = draw_generator(n_draws, seed)
        self._require_training()
        with estimators.explained(self.estimator, "predict", x):
            return self._posterior.draws(estimators.transformed(self.estimator, x), count, rng)

    def noise_variance(self, x: Any) -> Array:
        """The process's ``alpha`` and white noise in the target's squared units, shaped as ``predict``."""
        self._require_training()
        return self._posterior.noise_variance(estimators.transformed(self.estimator, x))

    def _prepare_draws(self, estimator: BaseEstimator, x: Any, y: NDArray[Any], options: dict[str, Any]) -> None:
        if self._anchors is None:
            raise ValueError("the draws need the pool: call adapt first")
        anchors = estimators.transformed(estimator, self._anchors)
        self._posterior = Posterior(estimators.last_step(estimator), anchors, y)
