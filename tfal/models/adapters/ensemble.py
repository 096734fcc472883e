"""Joint draws from an ensemble: each member is one function."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from tfal._internal.checks import checked_task, draw_generator, finite_array, whole_number
from tfal._internal.rows import in_order, is_frame, is_sparse
from tfal.models.adapters import estimators
from tfal.models.protocol import Adapts, ChecksLabels, Stateful
from tfal.models.scaling import spread_of


class Ensemble:
    """Adapts a scikit-learn forest or bagging estimator, a pipeline that ends in one, or a list of estimators.

    Predictions are ``[points]``, ``[points, outputs]`` or ``[points, classes]``. A classifier's member without
    probabilities gives probability one to the class that it predicts.

    The estimators are trained in place. A ``random_state`` that is None is set from ``seed``, so a loaded
    learner, which trains its ensemble again, gets the same members. A forest with ``warm_start`` that has all its
    trees is trained afresh, since it would otherwise ignore every new label.
    """

    def __init__(self, estimator: Any, task: str = "regression", *, seed: int = 0) -> None:
        self.task, self.estimator = checked_task(task), estimator
        self.target_scale: Any = 1.0
        self._listed = isinstance(estimator, list | tuple)
        self._estimators = list(estimator) if self._listed else [estimator]
        seed = whole_number("seed", seed, 0)
        tasks = [estimators.task_of(member) for member in self._estimators]
        if len(self._estimators) < 2 and (self._listed or not estimators.has_members(estimator)):
            raise ValueError(
                f"{estimators.name_of(estimator)} has no randomness to draw from: pass a forest, a bagging estimator "
                "or a list of at least two estimators, or give one estimator to tfal.ActiveLearner as it is. "
                "The stages of boosting are not draws"
            )
        if len({id(member) for member in self._estimators}) < len(self._estimators):
            raise ValueError("the list holds one estimator several times: make a new one for each member")
        if {"regression", "classification"} <= set(tasks):
            raise ValueError("the list mixes classifiers and regressors: all members must be for one task")
        for member, suited in zip(self._estimators, tasks, strict=True):
            if suited not in (None, task):
                raise ValueError(f"{estimators.name_of(member)} is for {suited}: pass task={suited!r}")
        for i, member in enumerate(self._estimators):
            estimators.set_missing_seeds(member, seed * len(self._estimators) + i)

    @property
    def classes(self) -> Any:
        """A classifier's classes, in the order of the probabilities."""
        first = self._estimators[0]
        return first.classes_ if hasattr(first, "classes_") else first.classes

    def adapt(self, x: Any) -> None:
        """Let the members see and check the whole pool."""
        for estimator in self._estimators:
            if isinstance(estimator, Adapts):
                estimator.adapt(x)
            else:
                estimators.check_pool(estimator, x)

    def check_labels(self, y: Any) -> None:
        """Raise ValueError for labels that a member cannot train on."""
        for estimator in self._estimators:
            if isinstance(estimator, ChecksLabels):
                estimator.check_labels(y)
            elif isinstance(estimator, BaseEstimator):
                estimators.check_labels(self.task, y)
            elif np.asarray(y).dtype.kind == "f":
                finite_array("y", y)

    def fit(self, x: Any, y: Any, **options: Any) -> None:
        """Train every estimator on all rows. ``y`` is ``[points]``, or for regression ``[points, outputs]``."""
        self.check_labels(y)
        for estimator in self._estimators:
            with estimators.explained(estimator, "train on", x), _learning_afresh(estimator):
                estimator.fit(x, y, **options)
        if self.task == "regression":
            self.target_scale = spread_of(y)
        elif len(orders := {tuple(classes) for classes in map(_classes_of, self._estimators) if classes}) > 1:
            first, second, *_ = sorted(map(list, orders), key=str)
            raise ValueError(f"the members must have the same classes in the same order, not {first} and {second}")

    def predict(self, x: Any) -> NDArray[np.float64]:
        """The members' mean. Class probabilities are those of the classes seen so far, in sorted order."""
        count = len(self._members())
        return sum(self._predictions(x, range(count)), np.zeros(())) / count

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> NDArray[np.float64]:
        """``n_draws`` members chosen by ``seed``, or all if there are fewer, as ``[draws, points, ...]``."""
        wanted, rng = draw_generator(n_draws, seed)
        draws = list(self._predictions(x, rng.permutation(len(self._members()))[:wanted]))
        if len(shapes := {draw.shape for draw in draws}) > 1:
            raise ValueError(f"the members' predictions differ in shape: {' and '.join(map(str, sorted(shapes)))}")
        return np.array(draws)

    def get_state(self) -> dict[str, NDArray[Any]]:
        """The members' states, if all have one, as tfal's own models do."""
        if not all(isinstance(member, Stateful) for member in self._estimators):
            return {}
        states = enumerate(member.get_state() for member in self._estimators)
        members = {f"{i}/{name}": array for i, state in states for name, array in state.items()}
        return members | {"target_scale": np.array(self.target_scale)}

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` returned."""
        for i, member in enumerate(self._estimators):
            member.set_state({k.removeprefix(f"{i}/"): v for k, v in state.items() if k.startswith(f"{i}/")})
        self.target_scale = state["target_scale"]

    def _members(self) -> list[Any]:
        if self._listed:
            return self._estimators
        if not hasattr(forest := estimators.last_step(self.estimator), "estimators_"):
            raise ValueError("the ensemble has not been trained yet: call fit first")
        return forest.estimators_

    def _predictions(self, x: Any, chosen: Iterable[int]) -> Iterator[NDArray[np.float64]]:
        if self._listed:
            yield from (self._of_listed(self._estimators[i], x) for i in chosen)
            return
        forest = estimators.last_step(self.estimator)
        columns = getattr(forest, "estimators_features_", None)
        with estimators.explained(self.estimator, "predict", x):
            rows = estimators.transformed(self.estimator, x)
            rows, options = _as_members_take(forest, rows)
            for i in chosen:
                member, inputs = forest.estimators_[i], rows if columns is None else rows[:, columns[i]]
                if self.task == "regression":
                    yield np.asarray(member.predict(inputs, **options), float)
                else:  # The members know the classes by their positions.
                    yield estimators.probabilities_of(member, inputs, np.arange(len(forest.classes_)), **options)

    def _of_listed(self, member: Any, x: Any) -> NDArray[np.float64]:
        with estimators.explained(member, "predict", x):
            if self.task == "regression":
                return np.asarray(member.predict(x), float)
            prediction = np.asarray(getattr(member, "predict_proba", member.predict)(x))
        if prediction.ndim > 1:
            return prediction.astype(float)
        if not hasattr(member, "classes_"):
            raise ValueError(f"{estimators.name_of(member)} gives no probabilities: give it predict_proba or classes_")
        return np.equal.outer(prediction, member.classes_).astype(float)


def _as_members_take(forest: Any, x: Any) -> tuple[Any, dict[str, bool]]:
    """The rows, and the options of ``predict``, that an ensemble hands to its members, which know no column's name."""
    if is_frame(x) and hasattr(forest, "feature_names_in_"):
        x = in_order("x", x, list(forest.feature_names_in_), "it was trained on")
    if getattr(forest, "is_categorical_", None) is not None:  # The forest encodes the categories for its trees.
        return forest._validate_X_predict(x), {"check_input": False}
    return x.tocsr() if is_sparse(x) else np.asarray(x), {}


def _classes_of(member: Any) -> list[Any]:
    """A trained member's classes, or none if it does not name them."""
    return np.asarray(getattr(member, "classes_", getattr(member, "classes", ()))).ravel().tolist()


@contextlib.contextmanager
def _learning_afresh(estimator: BaseEstimator) -> Iterator[None]:
    """Turn ``warm_start`` off, for one ``fit``, in forests and boosters that have no trees left to add."""
    complete = [
        part
        for part in estimators.parts_of(estimator)
        if getattr(part, "warm_start", False)
        and any(kind.__module__.startswith("sklearn.ensemble") for kind in type(part).__mro__)
        and (not hasattr(part, "estimators_") or len(part.estimators_) >= part.n_estimators)
    ]
    for part in complete:
        part.warm_start = False
    try:
        yield
    finally:
        for part in complete:
            part.warm_start = True
