"""Joint draws from an ensemble: each member is one function."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal._checks import checked_task, draw_generator, whole_number
from tfal.models.scaling import spread_of


class Ensemble:
    """Adapts a scikit-learn forest or bagging estimator, or a list of estimators with ``fit`` and ``predict``.

    The estimators are trained in place. A ``random_state`` that is None is set from ``seed``, so a loaded
    learner, which trains its ensemble again, gets the same members.
    """

    def __init__(self, estimator: Any, task: str = "regression", *, seed: int = 0) -> None:
        self.task, self.estimator = checked_task(task), estimator
        self.target_scale: Any = 1.0
        self._listed = isinstance(estimator, list | tuple)
        self._estimators = list(estimator) if self._listed else [estimator]
        if hasattr(estimator, "named_steps"):
            raise ValueError("a pipeline hides its members: transform the inputs first, or bag the whole pipeline")
        if len(self._estimators) < 2 and not hasattr(estimator, "bootstrap"):
            raise ValueError(
                f"{type(estimator).__name__} has no randomness to draw from: pass a forest, a bagging "
                "estimator, or a list of at least two estimators. The stages of boosting are not draws"
            )
        seed = whole_number("seed", seed, 0)
        for i, member in enumerate(self._estimators):
            if (suited := _task_of(member)) not in (None, task):
                raise ValueError(f"{type(member).__name__} is for {suited}: pass task={suited!r}")
            settings = member.get_params() if hasattr(member, "get_params") else {}
            unset = [name for name, value in settings.items() if name.endswith("random_state") and value is None]
            if unset:
                member.set_params(**dict.fromkeys(unset, seed * len(self._estimators) + i))

    @property
    def classes(self) -> Any:
        """A classifier's classes, in the order of the probabilities."""
        first = self._estimators[0]
        return first.classes_ if hasattr(first, "classes_") else first.classes

    def adapt(self, x: Any) -> None:
        for estimator in self._estimators:
            if hasattr(estimator, "adapt"):
                estimator.adapt(x)

    def fit(self, x: Any, y: Any, **options: Any) -> None:
        for estimator in self._estimators:
            estimator.fit(x, y, **options)
        if self.task == "regression":
            self.target_scale = spread_of(y)

    def predict(self, x: Any) -> NDArray[np.float64]:
        """The members' mean. Class probabilities are those of the classes seen so far, in sorted order."""
        return np.mean([self._predict(x, i) for i in range(len(self._members()))], axis=0)

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> NDArray[np.float64]:
        """``n_draws`` members chosen by ``seed``, or all if there are fewer, as ``[draws, points, ...]``."""
        wanted, rng = draw_generator(n_draws, seed)
        chosen = rng.permutation(len(self._members()))[:wanted]
        return np.array([self._predict(x, i) for i in chosen], float)

    def get_state(self) -> dict[str, NDArray[Any]]:
        """The members' states, if all have one, as tfal's own models do."""
        if not all(hasattr(member, "get_state") for member in self._estimators):
            return {}
        states = enumerate(member.get_state() for member in self._estimators)
        members = {f"{i}/{name}": array for i, state in states for name, array in state.items()}
        return members | {"target_scale": np.array(self.target_scale)}

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        for i, member in enumerate(self._estimators):
            member.set_state({k.removeprefix(f"{i}/"): v for k, v in state.items() if k.startswith(f"{i}/")})
        self.target_scale = state["target_scale"]

    def _members(self) -> list[Any]:
        if not self._listed and not hasattr(self.estimator, "estimators_"):
            raise ValueError("the ensemble has not been trained yet: call fit first")
        return self._estimators if self._listed else self.estimator.estimators_

    def _predict(self, x: Any, i: int) -> NDArray[Any]:
        member = self._members()[i]
        if not self._listed:
            columns = getattr(self.estimator, "estimators_features_", None)
            x = np.asarray(x) if columns is None else np.asarray(x)[:, columns[i]]
        if self.task == "regression":
            return member.predict(x)
        if self._listed:
            return getattr(member, "predict_proba", member.predict)(x)
        probabilities = np.zeros((len(x), len(self.estimator.classes_)))
        probabilities[:, member.classes_.astype(int)] = member.predict_proba(x)
        return probabilities


def _task_of(member: Any) -> str | None:
    return "classification" if hasattr(member, "predict_proba") else getattr(member, "task", None)
