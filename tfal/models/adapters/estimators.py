"""What the adapters of scikit-learn's estimators share: finding out what an estimator is, and checking its data."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from tfal._internal.checks import finite_array, several_labels
from tfal._internal.rows import is_frame, is_sparse, row_count, take

_TEXT_REMEDY = (
    "Pass tfal.ActiveLearner a pipeline that begins with an encoder: for columns, make_pipeline("
    "make_column_transformer((OneHotEncoder(sparse_output=False), text_columns), remainder='passthrough'), "
    "estimator), and for a list of texts, make_pipeline(TfidfVectorizer(), estimator)"
)


def last_step(estimator: BaseEstimator) -> BaseEstimator:
    """The estimator that ends a pipeline, or the estimator itself."""
    return last_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def transformed(estimator: BaseEstimator, x: Any) -> Any:
    """The rows as they reach the ``last_step`` of a trained estimator."""
    if not isinstance(estimator, Pipeline):
        return x
    for _, step in estimator.steps[:-1]:
        # Samplers of imbalanced-learn have no transform, and act only in training.
        x = step.transform(x) if hasattr(step, "transform") else x
    return transformed(estimator.steps[-1][1], x)


def name_of(estimator: BaseEstimator) -> str:
    """What messages call an estimator."""
    return type(last_step(estimator)).__name__


def settings_of(estimator: BaseEstimator) -> dict[str, Any]:
    """All parameters, with those of nested estimators."""
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def parts_of(estimator: BaseEstimator) -> list[BaseEstimator]:
    """The estimator and all that are nested in it."""
    return [estimator, *(value for value in settings_of(estimator).values() if isinstance(value, BaseEstimator))]


def task_of(estimator: BaseEstimator) -> str | None:
    """``"regression"``, ``"classification"``, or None if the estimator does not say. Other kinds are refused."""
    if isinstance(estimator, type):
        raise ValueError(f"{estimator.__name__} is a class: pass an instance, such as {estimator.__name__}()")
    final = last_step(estimator)
    # An untrained stack of estimators hides its predict, so the class is asked too.
    if not (hasattr(final, "fit") and (hasattr(final, "predict") or hasattr(type(final), "predict"))):
        raise ValueError(f"{name_of(estimator)} cannot both fit and predict: pass a classifier or a regressor")
    kind = get_tags(final).estimator_type if isinstance(final, BaseEstimator) else None
    if kind not in (None, "classifier", "regressor"):
        raise ValueError(f"{name_of(estimator)} does not learn from labels: pass a classifier or a regressor")
    if kind == "classifier" or hasattr(estimator, "predict_proba"):
        return "classification"
    return "regression" if kind else getattr(estimator, "task", None)


def has_members(estimator: BaseEstimator) -> bool:
    """Whether the estimator is, or ends in, a forest or a bagging estimator."""
    return hasattr(last_step(estimator), "bootstrap")


def set_missing_seeds(estimator: BaseEstimator, seed: int) -> None:
    """Give every ``random_state`` that is None the value ``seed``, within the 32 bits that it may have."""
    unset = [name for name, value in settings_of(estimator).items() if name.endswith("random_state") and value is None]
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed % 2**32))


def check_pool(estimator: BaseEstimator, x: Any) -> None:
    """Refuse text for one of scikit-learn's own estimators that has no step to encode it."""
    if has_members(estimator) and isinstance(getattr(estimator, "estimator", None), Pipeline) and (text := _text_in(x)):
        raise ValueError(
            f"{name_of(estimator)} hands its pipeline an array of numbers, but {text}. Pass the pipeline itself, or "
            "tfal.models.Committee(pipeline), which trains copies of it on resampled rows"
        )
    parts = [type(part) for part in parts_of(estimator) if not isinstance(part, Pipeline)]
    packages = {tuple(kind.__module__.split(".")[:2]) for kind in parts}
    takes_text = {"compose", "dummy", "feature_extraction", "gaussian_process", "neighbors", "preprocessing"}
    if any(package[0] != "sklearn" or package[1] in takes_text for package in packages):
        return
    if any(settings_of(part).get("categorical_features") is not None for part in parts_of(estimator)):
        return
    if text := _text_in(x):
        raise ValueError(f"{name_of(estimator)} takes numbers only, but {text}. {_TEXT_REMEDY}")


def check_labels(task: str, y: ArrayLike) -> None:
    """Refuse labels that scikit-learn's estimators for this task cannot train on."""
    labels = np.asarray(y)
    if task == "regression":
        if finite_array("y, the target of a regressor,", labels).ndim > 2:
            raise ValueError(f"y must have shape [points] or [points, outputs], not {list(labels.shape)}")
    elif labels.shape[1:] not in ((), (1,)):
        raise ValueError(several_labels("y", labels.shape))
    elif labels.dtype.kind == "f" and (fractions := labels[finite_array("y", labels) % 1 != 0]).size:
        raise ValueError(f"y has {fractions[0]:g}, but a classifier's labels are whole numbers or text")


@contextlib.contextmanager
def explained(estimator: BaseEstimator, action: str, x: Any) -> Iterator[None]:
    """Say which estimator refused what, since its own error does not."""
    try:
        yield
    except (ValueError, TypeError) as error:
        remedy = f". {_TEXT_REMEDY}" if "could not convert string" in str(error) else ""
        raise ValueError(f"{name_of(estimator)} could not {action} {row_count(x):,} row(s): {error}{remedy}") from error


def probabilities_of(member: BaseEstimator, x: Any, classes: NDArray[Any], **options: bool) -> NDArray[np.float64]:
    """``[points, classes]`` for the sorted ``classes``. A member without probabilities votes for one class."""
    if not hasattr(member, "predict_proba"):
        return np.equal.outer(np.ravel(member.predict(x)), classes).astype(float)
    probabilities = np.zeros((row_count(x), len(classes)))
    probabilities[:, np.searchsorted(classes, member.classes_)] = member.predict_proba(x, **options)
    return probabilities


def _text_in(x: Any) -> str | None:
    """Where some of the pool's rows hold something other than numbers."""
    if is_sparse(x):
        return None
    rows = take(x, np.arange(min(row_count(x), 1000)))
    parts = {f"column {name!r}": cells for name, cells in rows.items()} if is_frame(rows) else {"x_pool": rows}
    for name, cells in parts.items():
        try:
            np.asarray(cells, float)
        except (ValueError, TypeError) as error:
            if "string" in str(error):
                return f"{name} holds text"
    return None
