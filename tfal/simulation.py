"""Active learning against labels that are known or can be computed: the one loop behind every learning curve."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from tfal.learner import ActiveLearner


def rounds(
    learner: "ActiveLearner",
    y_pool: Any,
    batches: Iterable[int],
    *,
    before_fit: Callable[[NDArray[np.intp]], None] | None = None,
    among: Callable[[int], Any] | None = None,
) -> Iterator[NDArray[np.intp]]:
    """Train on the labels told so far; then, for each batch size, ask, tell from ``y_pool``, and train.

    Yields the rows added, each time the model is up to date: first the initial rows, then each batch.

    Args:
        y_pool: gives the labels of the rows that index it.
        before_fit: sees each batch after it is told and before the model trains on it.
        among: gives new candidates for a number of picks. With it a label may be NaN, for one that could not be
            had: its row is released, and another is asked for.
    """
    learner.fit()
    yield learner.labelled
    for size in batches:
        if among:
            rows, labels = _until_labelled(learner, y_pool, size, among)
        else:
            rows = learner.ask(size).indices
            labels = y_pool[rows]
        learner.tell(rows, labels)
        if before_fit:
            before_fit(rows)
        learner.fit()
        yield rows


def _until_labelled(
    learner: "ActiveLearner", y_pool: Any, size: int, among: Callable[[int], Any]
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Ask until ``size`` rows have labels without NaN, and return those rows and labels."""
    rows, labels = [], []
    while size:
        asked = learner.ask(size, among(size)).indices
        found = y_pool[asked]
        failed = np.isnan(found.reshape(len(asked), -1)).any(axis=1)
        learner.release(asked[failed])
        rows.append(asked[~failed])
        labels.append(found[~failed])
        size = int(failed.sum())
    return np.concatenate(rows), np.concatenate(labels)


def errors(prediction: ArrayLike, truth: ArrayLike) -> dict[str, float]:
    """Root mean square, mean, median and maximum of the absolute error."""
    error = np.abs(np.asarray(prediction) - np.asarray(truth))
    return {
        "rmse": float(np.sqrt(np.mean(error**2))),
        "mae": float(error.mean()),
        "median_error": float(np.median(error)),
        "max_error": float(error.max()),
    }


def labels_to_reach(labels: ArrayLike, error: ArrayLike, target: float) -> float:
    """The label count at which a curve first falls to ``target``, linear between rounds; inf if it never does."""
    counts, values = np.asarray(labels, float), np.asarray(error, float)
    reached = np.flatnonzero(values <= target)
    if not reached.size:
        return np.inf
    i = reached[0]
    return float(counts[0] if i == 0 else np.interp(target, values[[i, i - 1]], counts[[i, i - 1]]))
